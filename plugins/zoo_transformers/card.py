"""CARD (Wang et al. 2024): attention across channels, across patches and between features, with blended heads."""

import torch
from torch import Tensor, nn

from zoo.nn.batch_norm import TokenBatchNorm
from zoo.nn.constants import cache_constant
from zoo.nn.decomposition import apply_along_time
from zoo.nn.dense import FeedForward, Linear
from zoo.nn.dropout import Dropout
from zoo.nn.network import Shape
from zoo.nn.patches import Patches
from zoo_transformers.layers import compute_attention, split_heads
from zoo_transformers.options import CARDOptions


@cache_constant
def build_smoothing_matrix(n: int, alpha: float) -> Tensor:
    """Return the [`n`, `n`] matrix of E(a)₀ = a₀, E(a)ᵢ = α·aᵢ + (1 − α)·E(a)ᵢ₋₁, with α = `alpha`."""
    steps = torch.arange(n, dtype=torch.float64)
    matrix = ((1 - alpha) ** (steps[:, None] - steps).relu()).tril()
    matrix[:, 1:] *= alpha
    return matrix.masked_fill(matrix < 1e-20, 0)  # subnormal numbers are slow


def blend_heads(x: Tensor, size: int) -> Tensor:
    """Reshape `x` [B, h, n, E] to [n, B, D], with `size` adjacent vectors from each group of `size` heads in a row."""
    batch, heads, n, features = x.shape
    return x.reshape(batch, heads // size, n, size, features).permute(2, 0, 3, 1, 4).flatten(2)


class DualAttention(nn.Module):
    """Attention along a sequence [n, B, D] and between its features. With a rank, keys and values are summarised."""

    def __init__(self, options: CARDOptions, rank: int | None = None) -> None:
        super().__init__()
        self.options, width = options, options.width
        self.query, self.key, self.value = (Linear(width, width) for _ in range(3))
        self.summaries = nn.ModuleList([nn.Linear(width // options.heads, rank) for _ in range(2)] if rank else [])
        self.drop = Dropout(options.attention_dropout)
        self.branches = nn.ModuleList(
            nn.Sequential(TokenBatchNorm(width), FeedForward(width, options.ff_width, options.dropout))
            for _ in range(2)
        )
        self.norm = TokenBatchNorm(width)

    def forward(self, z: Tensor) -> Tensor:
        q, k, v = (split_heads(part, self.options.heads) for part in (self.query(z), self.key(z), self.value(z)))
        keys, values = k, v
        if self.summaries:  # each [B, h, r, E]
            keys, values = (pick(part).softmax(3).mT @ part for pick, part in zip(self.summaries, (k, v), strict=True))
        power = 0.5 if self.options.sharp_attention else -0.5
        along = compute_attention(self._smooth(q), self._smooth(keys), values, self.drop, scale=q.shape[3] ** power)
        between = compute_attention(q.mT, k.mT, v.mT, self.drop, scale=len(z) ** power).mT
        for branch, attended in zip(self.branches, (along, between), strict=True):
            z = z + branch(blend_heads(attended, self.options.blend))
        return self.norm(z)

    def _smooth(self, x: Tensor) -> Tensor:
        matrix = build_smoothing_matrix(x, x.shape[2], self.options.smoothing)
        return apply_along_time(matrix, x.movedim(2, 0)).movedim(0, 2)


class Block(nn.Module):
    """Attention across channels and then across patches, on tokens [N + 1, C, B, D]."""

    def __init__(self, options: CARDOptions) -> None:
        super().__init__()
        self.across_channels, self.across_tokens = DualAttention(options, options.rank), DualAttention(options)
        self.out = Linear(options.width, options.width)
        self.drop = Dropout(options.dropout)
        self.norm = TokenBatchNorm(options.width)

    def forward(self, z: Tensor) -> Tensor:
        mixed = self.across_channels(z.transpose(0, 1).flatten(1, 2))  # [C, (N + 1)·B, D]
        mixed = mixed.unflatten(1, (len(z), -1)).transpose(0, 1).flatten(1, 2)  # [N + 1, C·B, D]
        return self.norm(self.drop.add(z, self.out(mixed + self.across_tokens(mixed)).view_as(z)))


class CARD(nn.Module):
    def __init__(self, shape: Shape, options: CARDOptions) -> None:
        super().__init__()
        self.patches = Patches(shape.lookback, options.patch_steps, options.patch_stride, padding=False)
        self.embed = nn.Sequential(Linear(self.patches.patch_len, options.width), Dropout(options.dropout))
        self.position = nn.Parameter(0.01 * torch.randn(self.patches.count + 1, 1, 1, options.width))
        self.blocks = nn.Sequential(*(Block(options) for _ in range(options.layers)))
        self.head = Linear(len(self.position) * options.width, shape.horizon)

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        tokens = self.embed(self.patches(x.mT).permute(2, 1, 0, 3).contiguous())  # [N, C, B, D]
        tokens = nn.functional.pad(tokens, (0, 0) * 3 + (1, 0)) + self.position  # whose first row is the extra token
        return self.head(self.blocks(tokens).permute(2, 1, 0, 3).flatten(2)).mT
