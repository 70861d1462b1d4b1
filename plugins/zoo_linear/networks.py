"""Linear, NLinear and DLinear (Zeng et al. 2023), each as one matrix product."""

import torch
from torch import Tensor, nn

from zoo.nn.constants import cache_constant
from zoo.nn.decomposition import compute_moving_average
from zoo.nn.dense import linear
from zoo.nn.network import Shape
from zoo_linear.options import DLinearOptions, LinearOptions


class Linear(nn.Module):
    """Wx + b, with one W and b for all channels or one for each."""

    def __init__(self, shape: Shape, options: LinearOptions) -> None:
        super().__init__()
        sets, bound = shape.channels if options.individual else 1, shape.lookback**-0.5
        self.weight = nn.Parameter(torch.empty(sets, shape.horizon, shape.lookback).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(sets, 1, shape.horizon).uniform_(-bound, bound))

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        return _apply_affine(x, self.weight, self.bias)


class NLinear(Linear):
    """`Linear` on the differences from the newest value."""

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        return super().forward(x - x[:, -1:], calendar) + x[:, -1:]


class DLinear(nn.Module):
    """With A the moving average, Wₛ(x − Ax) + WₜAx is (Wₛ + (Wₜ − Wₛ)A)x: the windows are never split."""

    def __init__(self, shape: Shape, options: DLinearOptions) -> None:
        super().__init__()
        self.window = options.moving_average
        self.seasonal, self.trend = Linear(shape, options), Linear(shape, options)

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        seasonal, trend = self.seasonal, self.trend
        weight = seasonal.weight + (trend.weight - seasonal.weight) @ _build_averaging_matrix(
            x, x.shape[1], self.window
        )
        return _apply_affine(x, weight, seasonal.bias + trend.bias)


@cache_constant
def _build_averaging_matrix(n: int, window: int) -> Tensor:
    return compute_moving_average(torch.eye(n, dtype=torch.float64), window)


def _apply_affine(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """[B, L, C] → [B, H, C], for weights [1, H, L] or [C, H, L]."""
    if len(weight) == 1:
        return linear(x.mT.contiguous(), weight.squeeze(0), bias.flatten()).mT
    return torch.baddbmm(bias, x.permute(2, 0, 1), weight.mT).permute(1, 2, 0)
