"""Seasonal and trend parts of a sequence. Time is the first axis."""

import torch
from torch import Tensor, nn

from zoo.nn.constants import cache_constant
from zoo.nn.dense import linear

_MAX_MATRIX_LENGTH = 256


def apply_along_time(matrix: Tensor, x: Tensor) -> Tensor:
    """Multiply `x` [n, …] by `matrix` [m, n] along time, as one product."""
    return linear(matrix, x.flatten(1).T).unflatten(1, x.shape[1:])


def compute_moving_average(x: Tensor, window: int) -> Tensor:
    """Return the centred mean of `x` [n, …] over `window` steps, with the end rows repeated to keep the length."""
    if len(x) <= _MAX_MATRIX_LENGTH:
        return apply_along_time(_build_averaging_matrix(x, len(x), window), x)
    return _average_by_cumsum(x, window)


def _average_by_cumsum(x: Tensor, window: int) -> Tensor:
    level = x.detach().mean(0)  # the sums stay small, and so precise
    x = x - level
    rest = x.shape[1:]
    sums = torch.cat([x[:1].expand(window // 2 + 1, *rest), x, x[-1:].expand((window - 1) // 2, *rest)]).cumsum(0)
    return torch.add(level, sums[window:] - sums[:-window], alpha=1 / window)


@cache_constant
def _build_averaging_matrix(n: int, window: int) -> Tensor:
    return _average_by_cumsum(torch.eye(n, dtype=torch.float64), window)


class Decomposition(nn.Module):
    """Splits x into (seasonal, trend) by moving averages. Several `windows` are mixed by a learnt gate."""

    def __init__(self, windows: tuple[int, ...]) -> None:
        super().__init__()
        self.windows = windows
        self.gate = nn.Linear(1, len(windows)) if len(windows) > 1 else None

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        trends = [compute_moving_average(x, window) for window in self.windows]
        if self.gate is None:
            trend = trends[0]
        else:
            trend = (torch.stack(trends, -1) * self.gate(x[..., None]).softmax(-1)).sum(-1)
        return x - trend, trend


class SeasonalNorm(nn.LayerNorm):
    """LayerNorm, less its own mean over time."""

    def forward(self, x: Tensor) -> Tensor:
        normed = super().forward(x)
        return normed - normed.mean(0)
