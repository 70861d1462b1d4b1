"""The non-stationary transformer (Liu et al. 2022): what normalising a window removes steers its attention."""

import torch
from torch import Tensor, nn

from zoo.nn.embedding import CircularConv
from zoo.nn.network import Shape
from zoo.nn.revin import compute_moments
from zoo_transformers.layers import LogitAdjustment
from zoo_transformers.options import NonstationaryOptions
from zoo_transformers.transformer import OnePass

_MAX_EXPONENT = 10


class DestationaryFactor(nn.Module):
    """A raw window [B, L, C] and one of its statistics [B, 1, C] → [B, outputs]."""

    def __init__(self, shape: Shape, hidden: int, outputs: int) -> None:
        super().__init__()
        self.over_channels = CircularConv(shape.lookback, 1)
        self.network = nn.Sequential(
            nn.Linear(2 * shape.channels, hidden),
            nn.ReLU(),
            nn.Linear(hidden, hidden),
            nn.ReLU(),
            nn.Linear(hidden, outputs, bias=False),
        )

    def forward(self, x: Tensor, statistic: Tensor) -> Tensor:
        summary = self.over_channels(x.permute(2, 0, 1)).squeeze(2).T  # [B, C]
        return self.network(torch.cat([summary, statistic.squeeze(1)], 1))


class Nonstationary(nn.Module):
    def __init__(self, shape: Shape, options: NonstationaryOptions) -> None:
        super().__init__()
        self.scale = (options.width // options.heads) ** -0.5
        self.log_gain = DestationaryFactor(shape, options.factor_width, 1)
        self.shift = DestationaryFactor(shape, options.factor_width, shape.lookback)
        self.transformer = OnePass(shape, options)

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        mean, variance = compute_moments(x)
        spread = variance.sqrt()  # with no epsilon, which would flatten a series that is small beside the others
        gain = self.log_gain(x, spread).clamp(-_MAX_EXPONENT, _MAX_EXPONENT).exp()  # τ
        bias = self.scale * self.shift(x, mean)[:, None, None]  # Δ/√E, by key
        return (
            self.transformer((x - mean) / (spread + (spread == 0)), calendar, LogitAdjustment(gain, bias)) * spread
            + mean
        )
