"""An encoder-decoder that removes a trend after every block. The model supplies the layers that mix time steps.

Sequences are [n, B, D]: with time first, moving averages and DFTs are single matrix products.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from zoo.nn.decomposition import Decomposition, SeasonalNorm
from zoo.nn.dense import FeedForward, Linear
from zoo.nn.dropout import Dropout
from zoo.nn.embedding import CircularConv, StepEmbedding
from zoo.nn.forward_cache import open_forward_cache
from zoo.nn.network import Shape
from zoo.nn.scales import get_label_length


class Layout(Protocol):
    """The options that these layers read."""

    @property
    def width(self) -> int: ...
    @property
    def ff_width(self) -> int: ...
    @property
    def dropout(self) -> float: ...
    @property
    def layers(self) -> int: ...
    @property
    def decoder_layers(self) -> int: ...
    @property
    def moving_average(self) -> tuple[int, ...]: ...
    @property
    def level_window(self) -> int | None: ...


class Mixers(NamedTuple):
    """Factories of the modules that mix time steps. Layers share a mixer, and each passes in its own projections."""

    build_self_mixer: Callable[[int, Any], nn.Module]
    """Built from a length and the layout; called with x and its projections."""
    build_cross_mixer: Callable[[int, int, Any], nn.Module]
    """Built from two lengths and the layout; called with x, the memory and its projections."""
    projection_counts: tuple[int, int]
    """How many projections the self mixer and the cross mixer take."""


def _build_projections(count: int, width: int) -> nn.ModuleList:
    return nn.ModuleList(Linear(width, width) for _ in range(count))


class EncoderLayer(nn.Module):
    """Self-mixing and a feed-forward block, sized by `layout`, with the projections that `mixers` need."""

    def __init__(self, layout: Layout, mixers: Mixers) -> None:
        super().__init__()
        self.around_self = _build_projections(mixers.projection_counts[0], layout.width)
        self.feed_forward = FeedForward(layout.width, layout.ff_width, layout.dropout, bias=False)
        self.drop = Dropout(layout.dropout)
        self.split = nn.ModuleList(Decomposition(layout.moving_average) for _ in range(2))

    def forward(self, x: Tensor, core: nn.Module) -> Tensor:
        """Return the seasonal part [n, B, D] of `x` after the shared mixer `core` and the feed-forward block."""
        x, _ = self.split[0](self.drop.add(x, core(x, *self.around_self)))
        x, _ = self.split[1](self.drop.add(x, self.feed_forward(x)))
        return x


class DecoderLayer(nn.Module):
    """An `EncoderLayer` that also mixes with the memory, and projects the removed trends to `channels`."""

    def __init__(self, channels: int, layout: Layout, mixers: Mixers) -> None:
        super().__init__()
        self.around_self = _build_projections(mixers.projection_counts[0], layout.width)
        self.around_cross = _build_projections(mixers.projection_counts[1], layout.width)
        self.feed_forward = FeedForward(layout.width, layout.ff_width, layout.dropout, bias=False)
        self.drop = Dropout(layout.dropout)
        self.split = nn.ModuleList(Decomposition(layout.moving_average) for _ in range(3))
        self.to_trend = CircularConv(layout.width, channels)

    def forward(self, x: Tensor, memory: Tensor, core: nn.Module, cross: nn.Module) -> tuple[Tensor, Tensor]:
        """Return the seasonal part [n, B, D] and the trend [n, B, C], by the shared mixers `core` and `cross`."""
        x, first = self.split[0](self.drop.add(x, core(x, *self.around_self)))
        x, second = self.split[1](self.drop.add(x, cross(x, memory, *self.around_cross)))
        x, third = self.split[2](self.drop.add(x, self.feed_forward(x)))
        return x, self.to_trend(first + second + third)


class EncoderDecoder(nn.Module):
    """Maps embedded inputs [L, B, D] and [ℓ + H, B, D] to the seasonal part plus the added trend, [ℓ + H, B, C].

    Args:
        shape: The lengths, and the numbers of channels and covariates.
        layout: The layer sizes.
        mixers: Builds the modules that mix time steps.
    """

    def __init__(self, shape: Shape, layout: Layout, mixers: Mixers) -> None:
        super().__init__()
        length = get_label_length(shape.lookback) + shape.horizon
        self.encoder_core = mixers.build_self_mixer(shape.lookback, layout)
        self.encoder = nn.ModuleList(EncoderLayer(layout, mixers) for _ in range(layout.layers))
        self.encoder_norm = SeasonalNorm(layout.width)
        self.decoder_core = mixers.build_self_mixer(length, layout)
        self.cross_core = mixers.build_cross_mixer(length, shape.lookback, layout)
        self.decoder = nn.ModuleList(DecoderLayer(shape.channels, layout, mixers) for _ in range(layout.decoder_layers))
        self.decoder_norm = SeasonalNorm(layout.width)
        self.to_seasonal = Linear(layout.width, shape.channels)

    @open_forward_cache()
    def forward(self, memory: Tensor, x: Tensor) -> Tensor:
        for layer in self.encoder:
            memory = layer(memory, self.encoder_core)
        memory = self.encoder_norm(memory)
        trends = []
        for layer in self.decoder:
            x, trend = layer(x, memory, self.decoder_core, self.cross_core)
            trends.append(trend)
        return sum(trends, self.to_seasonal(self.decoder_norm(x)))


class DecomposingNetwork(nn.Module):
    """Maps [B, L, C] to [B, H, C] by embeddings and an `EncoderDecoder` of the same `shape`, `layout` and `mixers`."""

    def __init__(self, shape: Shape, layout: Layout, mixers: Mixers) -> None:
        super().__init__()
        self.horizon = shape.horizon
        self.level_window = layout.level_window or shape.lookback
        self.split = Decomposition(layout.moving_average)
        self.embed_past = StepEmbedding(shape.channels, shape.calendar, layout.width, layout.dropout)
        self.embed_start = StepEmbedding(shape.channels, shape.calendar, layout.width, layout.dropout)
        self.body = EncoderDecoder(shape, layout, mixers)

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        x, calendar = x.transpose(0, 1).contiguous(), calendar.transpose(0, 1)
        seasonal, _ = self.split(x)
        label_start = len(x) - get_label_length(len(x))
        start = torch.cat([seasonal[label_start:], x.new_zeros(self.horizon, *x.shape[1:])])  # [ℓ + H, B, C]
        memory = self.embed_past(x, calendar[: len(x)])  # [L, B, D]
        decoded = self.body(memory, self.embed_start(start, calendar[label_start:]))  # [ℓ + H, B, C]
        return (decoded[-self.horizon :] + x[-self.level_window :].mean(0)).transpose(0, 1)
