"""Multi-head self-attention that hands its scores on to the next layer."""

from torch import Tensor, nn

from zoo.nn.dense import Linear
from zoo_patchtst.chunked_attention import attend_in_chunks

_MIN_CHUNKED_SCORES = 2**17  # with fewer, the fast path's additional operations cost more than they save


class ResidualAttention(nn.Module):
    """Self-attention over `width` features in `heads` heads."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.qkv = Linear(width, 3 * width)
        self.out = Linear(width, width)

    def forward(self, tokens: Tensor, previous_scores: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the attended `tokens` [B, n, D], and the scores [B·h, n, n] including any `previous_scores`.

        The scores are only for the next layer: their order and scale depend on the path, and it may overwrite them.
        """
        batch, n, width = tokens.shape
        if tokens.is_cpu and batch * self.heads * n * n >= _MIN_CHUNKED_SCORES:
            return attend_in_chunks(tokens, previous_scores, self.qkv, self.out, self.heads)
        q, k, v = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4).flatten(1, 2)  # [B·h, n, E]
        scale = q.shape[2] ** -0.5
        scores = (q * scale) @ k.mT if previous_scores is None else previous_scores.baddbmm(q, k.mT, alpha=scale)
        mixed = scores.softmax(2) @ v
        return self.out(mixed.unflatten(0, (batch, self.heads)).transpose(1, 2).reshape(batch, n, width)), scores
