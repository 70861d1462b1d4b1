"""Reversible instance normalisation."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def compute_moments(x: Tensor) -> tuple[Tensor, Tensor]:
    """Return the detached mean and population variance [B, 1, C] over time of `x` [B, L, C]."""
    x = x.detach()
    mean = x.mean(1, keepdim=True)
    return mean, (x - mean).square().mean(1, keepdim=True)


class RevIN(nn.Module):
    """Runs a forecaster on windows scaled by their own statistics, and scales its forecast back.

    Args:
        channels: C.
        affine: Whether to learn a gain and a shift per channel.
        subtract_last: Whether to centre on the newest value instead of the mean.
    """

    def __init__(self, channels: int, affine: bool = False, subtract_last: bool = False) -> None:
        super().__init__()
        self.subtract_last = subtract_last
        self.gain = nn.Parameter(torch.ones(channels)) if affine else None
        self.shift = nn.Parameter(torch.zeros(channels)) if affine else None

    def forward(self, x: Tensor, forecaster: Callable[[Tensor], Tensor]) -> Tensor:
        mean, variance = compute_moments(x)
        centre = x[:, -1:].detach() if self.subtract_last else mean
        spread = (variance + 1e-5).sqrt()
        z = (x - centre) / spread
        if self.gain is None or self.shift is None:
            return forecaster(z) * spread + centre
        return (forecaster(z * self.gain + self.shift) - self.shift) / (self.gain + 1e-10) * spread + centre
