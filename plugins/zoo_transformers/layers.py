"""The attention and the layers that most transformers are made of. Sequences are [n, B, D]."""

from typing import NamedTuple, Protocol

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.constants import cache_constant
from zoo.nn.dense import FeedForward, Linear
from zoo.nn.dropout import Dropout


class Sizes(Protocol):
    """The options that these layers read."""

    @property
    def width(self) -> int: ...
    @property
    def heads(self) -> int: ...
    @property
    def ff_width(self) -> int: ...
    @property
    def dropout(self) -> float: ...
    @property
    def attention_dropout(self) -> float: ...


class LogitAdjustment(NamedTuple):
    """Turns the logits QKᵀ/√E into gain·QKᵀ/√E + bias."""

    gain: Tensor | None = None
    """[B, 1]"""
    bias: Tensor | None = None
    """Broadcasts to [B, h, queries, keys]."""


NO_ADJUSTMENT = LogitAdjustment()


def split_heads(x: Tensor, heads: int) -> Tensor:
    """Reshape `x` [n, B, D] to [B, `heads`, n, E]."""
    return x.unflatten(2, (heads, -1)).permute(1, 2, 0, 3)


def join_heads(x: Tensor) -> Tensor:
    """Reshape `x` [B, h, n, E] to [n, B, D]."""
    return x.permute(2, 0, 1, 3).flatten(2)


@cache_constant
def build_causal_bias(queries: int, keys: int) -> Tensor:
    """Return a bias [`queries`, `keys`] that hides later keys. The queries are the newest steps."""
    return torch.full((queries, keys), -torch.inf).triu(keys - queries + 1)


def compute_attention(
    q: Tensor, k: Tensor, v: Tensor, drop: Dropout, bias: Tensor | None = None, scale: float | None = None
) -> Tensor:
    """Return drop(softmax(`scale`·QKᵀ + `bias`))·V for `q`, `k` and `v` [B, h, n, E]. The default scale is 1/√E."""
    rate = drop.rate if drop.training else 0
    if not (rate and q.is_cpu):
        return F.scaled_dot_product_attention(q, k, v, bias, rate, scale=scale)
    # With dropout, torch's CPU kernel is not fused, and draws its masks slowly.
    logits = (q * (scale or q.shape[3] ** -0.5)) @ k.mT
    weights, gain = drop.apply_mask((logits if bias is None else logits + bias).softmax(3))
    return weights @ (v * gain)


class FullCore(nn.Module):
    """Every query attends to every key. A core maps Q, K and V, split into heads, to what is attended."""

    ranks_queries = False
    """Whether one query's result depends on the others."""

    def __init__(self, dropout: float, causal: bool = False) -> None:
        super().__init__()
        self.drop, self.causal = Dropout(dropout), causal

    def forward(self, q: Tensor, k: Tensor, v: Tensor, bias: Tensor | None) -> Tensor:
        if self.causal:
            mask = build_causal_bias(q, q.shape[2], k.shape[2])
            bias = mask if bias is None else mask + bias
        return compute_attention(q, k, v, self.drop, bias)


class Attention(nn.Module):
    """Four projections around a core."""

    def __init__(self, sizes: Sizes, core: nn.Module | None = None, inner: int | None = None, bias: bool = True):
        """Build the projections.

        Args:
            sizes: The width and the number of heads.
            core: Maps Q, K and V, split into heads, to the attended values; None is full attention.
            inner: The width of all heads together; None is `sizes.width`.
            bias: Whether Q, K and V have a bias.
        """
        super().__init__()
        self.heads, inner = sizes.heads, inner or sizes.width
        self.query, self.key, self.value = (Linear(sizes.width, inner, bias) for _ in range(3))
        self.core = core or FullCore(sizes.attention_dropout)
        self.out = Linear(inner, sizes.width)

    def forward(self, x: Tensor, memory: Tensor, adjustment: LogitAdjustment = NO_ADJUSTMENT) -> Tensor:
        """If x has the smaller batch, each of its sequences serves as many consecutive ones of the memory."""
        q = self.query(x) if adjustment.gain is None else self.query(x) * adjustment.gain
        if q.shape[1] != memory.shape[1]:
            q = q[:, :, None].expand(-1, -1, memory.shape[1] // q.shape[1], -1).flatten(1, 2)
        split = (split_heads(part, self.heads) for part in (q, self.key(memory), self.value(memory)))
        return self.out(join_heads(self.core(*split, adjustment.bias)))


class AddNorm(nn.LayerNorm):
    """LN(x + drop(change))."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__(width)
        self.drop = Dropout(dropout)

    def add(self, x: Tensor, change: Tensor) -> Tensor:
        """Return LN(`x` + drop(`change`))."""
        return self(self.drop.add(x, change))


class Layer(nn.Module):
    """Attention and then a feed-forward block, each added to its input and normalised."""

    def __init__(self, sizes: Sizes, attention: Attention | None = None, inner_dropout: bool = True) -> None:
        super().__init__()
        self.attention = attention or Attention(sizes)
        self.attention_norm = AddNorm(sizes.width, sizes.dropout)
        self.feed_forward = FeedForward(sizes.width, sizes.ff_width, sizes.dropout if inner_dropout else 0)
        self.norm = AddNorm(sizes.width, sizes.dropout)

    def forward(self, x: Tensor, memory: Tensor, adjustment: LogitAdjustment = NO_ADJUSTMENT) -> Tensor:
        """For self-attention the memory is x, or the sequence of which x is the part that is needed."""
        x = self.attention_norm.add(x, self.attention(x, memory, adjustment))
        return self.norm.add(x, self.feed_forward(x))


class DecoderLayer(nn.Module):
    """Self-attention through a causal core, and then a `Layer` that attends to the memory."""

    def __init__(self, sizes: Sizes, core: nn.Module) -> None:
        super().__init__()
        self.attention = Attention(sizes, core)
        self.norm = AddNorm(sizes.width, sizes.dropout)
        self.across = Layer(sizes)

    def forward(
        self, x: Tensor, memory: Tensor, output_length: int, adjustment: LogitAdjustment = NO_ADJUSTMENT
    ) -> Tensor:
        """Compute the newest `output_length` steps of `x`. The bias of `adjustment` applies to `memory` alone."""
        queries = x if self.attention.core.ranks_queries else x[-output_length:]
        attended = self.attention(queries, x, LogitAdjustment(adjustment.gain))[-output_length:]
        return self.across(self.norm.add(x[-output_length:], attended), memory, adjustment)
