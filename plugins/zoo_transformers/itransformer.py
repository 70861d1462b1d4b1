"""iTransformer (Liu et al. 2024): each channel's whole window is one token."""

import torch
from torch import Tensor, nn

from zoo.nn.dense import Linear
from zoo.nn.dropout import Dropout
from zoo.nn.network import Shape
from zoo_transformers.layers import Layer
from zoo_transformers.options import ITransformerOptions


class ITransformer(nn.Module):
    def __init__(self, shape: Shape, options: ITransformerOptions) -> None:
        super().__init__()
        self.embed = nn.Sequential(Linear(shape.lookback, options.width), Dropout(options.dropout))
        self.layers = nn.ModuleList(Layer(options) for _ in range(options.layers))
        self.head = nn.Sequential(nn.LayerNorm(options.width), Linear(options.width, shape.horizon))

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        _, lookback, channels = x.shape
        tokens = self.embed(torch.cat([x.permute(2, 0, 1), calendar[:, :lookback].permute(2, 0, 1)]))  # [C + K, B, D]
        *earlier, last = self.layers
        for layer in earlier:
            tokens = layer(tokens, tokens)
        return self.head(last(tokens[:channels], tokens)).permute(1, 2, 0)  # the calendar is not forecast
