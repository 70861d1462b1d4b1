"""Quantiles around a point forecast, and their loss."""

from statistics import NormalDist

import torch
from torch import Tensor, nn

from zoo.core.quantiles import compute_pinball_loss
from zoo.nn.constants import cache_constant

_LEARNING_RATE_GAIN = 8  # at a network's learning rate, the gaps could otherwise not even halve in a short training


class QuantileHead(nn.Module):
    """Maps a point forecast [B, H, C] to ordered quantiles [B, H, C, Q], with the point as the median.

    The gaps between quantiles start as a normal distribution's, and learn to follow lead time and level.

    Args:
        horizon: H.
        levels: The Q quantile levels in order, including 0.5.
    """

    def __init__(self, horizon: int, levels: tuple[float, ...]) -> None:
        super().__init__()
        self.median = levels.index(0.5)
        gaps = torch.tensor([NormalDist(sigma=0.7).inv_cdf(level) for level in levels]).diff()
        self.log_gap = nn.Parameter(gaps.log() / _LEARNING_RATE_GAIN)
        self.by_lead = nn.Parameter(torch.zeros(horizon, 1, 1))
        self.by_level = nn.Parameter(torch.zeros(len(gaps)))

    def forward(self, point: Tensor) -> Tensor:
        level = point.detach().clamp(-3, 3)[..., None]
        gaps = (_LEARNING_RATE_GAIN * (self.log_gap + self.by_lead + self.by_level * level)).exp()
        offsets = nn.functional.pad(gaps.cumsum(3), (1, 0))
        return point[..., None] + (offsets - offsets[..., self.median, None])


def compute_quantile_loss(quantiles: Tensor, target: Tensor, levels: tuple[float, ...]) -> Tensor:
    """`compute_pinball_loss` of `quantiles` [..., Q] at `levels`, against `target` [...]."""
    return compute_pinball_loss(target[..., None] - quantiles, _build_levels(quantiles, levels))


@cache_constant
def _build_levels(levels: tuple[float, ...]) -> Tensor:
    return torch.tensor(levels, dtype=torch.float64)
