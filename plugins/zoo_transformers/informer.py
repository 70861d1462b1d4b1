"""Informer (Zhou et al. 2021): the transformer with sparse self-attention, and an encoder that halves its length."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.batch_norm import TokenBatchNorm
from zoo.nn.embedding import CircularConv
from zoo_transformers.layers import build_causal_bias
from zoo_transformers.options import InformerOptions
from zoo_transformers.transformer import Body, Transformer

_MAX_DRAW = 2**30


class SparseCore(nn.Module):
    """Only the queries with the most peaked logits attend. The others get the values' mean, or running sum."""

    ranks_queries = True
    draws: Tensor

    def __init__(self, length: int, factor: int, causal: bool) -> None:
        super().__init__()
        self.factor, self.causal = factor, causal
        # Evaluation always samples the same keys, so that a forecast does not depend on those made before it.
        self.register_buffer("draws", torch.randint(_MAX_DRAW, (length, self.count_samples(length))))

    def count_samples(self, n: int) -> int:
        """Return how many of `n` queries attend, which is also how many keys rank them."""
        return max(1, min(n, self.factor * math.ceil(math.log(n))))

    def forward(self, q: Tensor, k: Tensor, v: Tensor, _: None) -> Tensor:
        n = q.shape[2]
        chosen = self._select_queries(q.detach(), k.detach())  # [B, h, u]
        rows = chosen[..., None].expand(-1, -1, -1, q.shape[3])
        bias = build_causal_bias(q, n, n)[chosen] if self.causal else None
        attended = F.scaled_dot_product_attention(q.gather(2, rows), k, v, bias)
        default_output = v.cumsum(2) if self.causal else v.mean(2, keepdim=True).expand_as(v)
        return default_output.scatter(2, rows, attended.to(default_output.dtype))

    def _select_queries(self, q: Tensor, k: Tensor) -> Tensor:
        n = q.shape[2]
        draws = self.draws[:n, : self.count_samples(n)]
        keys = (torch.randint_like(draws, _MAX_DRAW) if self.training else draws) % n
        sampled = (q @ k.mT).gather(3, keys.expand(*q.shape[:2], -1, -1))  # [B, h, n, s]
        return (sampled.amax(3) - sampled.sum(3) / n).topk(self.count_samples(n), sorted=False).indices


class Halving(nn.Module):
    """[n, B, D] → [⌈n/2⌉, B, D]."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.mix = nn.Sequential(CircularConv(width, width), TokenBatchNorm(width), nn.ELU())

    def forward(self, x: Tensor) -> Tensor:
        image = self.mix(x)[None].permute(0, 3, 1, 2)  # channels last: no copy
        return F.max_pool2d(image, (3, 1), (2, 1), (1, 0)).permute(0, 2, 3, 1).squeeze(0)


class SparseBody(Body):
    def build_core(self, options: InformerOptions, length: int, causal: bool) -> nn.Module:
        return SparseCore(length, options.factor, causal)

    def build_between_layers(self, options: InformerOptions) -> nn.Module:
        return Halving(options.width)


class Informer(Transformer):
    body_class = SparseBody
