"""The plain encoder-decoder transformer, which forecasts all steps in one pass. Inside, sequences are [n, B, D]."""

from typing import Any

import torch
from torch import Tensor, nn

from zoo.nn.dense import Linear
from zoo.nn.draft import DraftStep
from zoo.nn.embedding import StepEmbedding, build_sinusoids
from zoo.nn.network import Shape
from zoo.nn.scales import get_label_length
from zoo_transformers.layers import NO_ADJUSTMENT, Attention, DecoderLayer, FullCore, Layer, LogitAdjustment
from zoo_transformers.options import TransformerOptions


class Body(nn.Module):
    """Embedded inputs [L, B, D] and [ℓ + H, B, D] → [ℓ + H, B, C], or only its newest `output_length` steps."""

    def __init__(self, shape: Shape, options: TransformerOptions) -> None:
        super().__init__()
        length = get_label_length(shape.lookback) + shape.horizon
        self.encoder = nn.ModuleList(
            Layer(options, Attention(options, self.build_core(options, shape.lookback, causal=False)))
            for _ in range(options.layers)
        )
        self.before_layer = nn.ModuleList(
            [nn.Identity(), *(self.build_between_layers(options) for _ in range(options.layers - 1))]
        )
        self.encoder_norm = nn.LayerNorm(options.width)
        self.decoder = nn.ModuleList(
            DecoderLayer(options, self.build_core(options, length, causal=True)) for _ in range(options.decoder_layers)
        )
        self.head = nn.Sequential(nn.LayerNorm(options.width), Linear(options.width, shape.channels))

    def build_core(self, options: Any, length: int, causal: bool) -> nn.Module:
        """Build the core of a self-attention over at most `length` steps, masked if `causal`."""
        return FullCore(options.attention_dropout, causal)

    def build_between_layers(self, options: Any) -> nn.Module:
        """Build the module that runs between two encoder layers."""
        return nn.Identity()

    def forward(
        self, memory: Tensor, x: Tensor, output_length: int | None = None, adjustment: LogitAdjustment = NO_ADJUSTMENT
    ) -> Tensor:
        for before, layer in zip(self.before_layer, self.encoder, strict=True):
            memory = before(memory)
            memory = layer(memory, memory, adjustment)
        memory = self.encoder_norm(memory)
        *earlier, last = self.decoder
        for layer in earlier:
            x = layer(x, memory, len(x), adjustment)
        return self.head(last(x, memory, output_length or len(x), adjustment))


class OnePass(nn.Module):
    """The decoder starts from the newest half of the look-back, followed by zeros."""

    body_class = Body

    def __init__(self, shape: Shape, options: TransformerOptions) -> None:
        super().__init__()
        self.horizon, self.width = shape.horizon, options.width
        self.embed_past = StepEmbedding(shape.channels, shape.calendar, options.width, options.dropout)
        self.embed_start = StepEmbedding(shape.channels, shape.calendar, options.width, options.dropout)
        self.body = self.body_class(shape, options)

    def forward(self, x: Tensor, calendar: Tensor, adjustment: LogitAdjustment = NO_ADJUSTMENT) -> Tensor:
        x, calendar = x.transpose(0, 1), calendar.transpose(0, 1)
        label_start = len(x) - get_label_length(len(x))
        start = torch.cat([x[label_start:], x.new_zeros(self.horizon, *x.shape[1:])])  # [ℓ + H, B, C]
        memory = self.embed_past(x, calendar[: len(x)], build_sinusoids(x, len(x), self.width, 1)[:, None])
        start = self.embed_start(start, calendar[label_start:], build_sinusoids(x, len(start), self.width, 1)[:, None])
        return self.body(memory, start, self.horizon, adjustment).transpose(0, 1)


class Transformer(OnePass):
    @classmethod
    def scale_step(cls, shape: Shape, options: TransformerOptions) -> nn.Module:
        return DraftStep(shape, options.width, options.dropout, lambda: cls.body_class(shape, options))
