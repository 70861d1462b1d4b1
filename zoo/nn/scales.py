"""Moving sequences [B, n, C] between time scales. Blocks are anchored at the forecast origin."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.nn.constants import cache_constant


class ScaleInput(NamedTuple):
    """What a backbone gets at one scale, centred. It returns [B, ℓ_s + H_s, C] or [B, H_s, C]."""

    x: Tensor
    """[B, L_s, C]"""
    label: Tensor
    """[B, ℓ_s, C]"""
    draft: Tensor
    """[B, H_s, C]"""
    calendar: Tensor
    """[B, L_s + H_s, K]"""
    scale: int
    first: bool


def get_label_length(lookback: int) -> int:
    """Return how many of the newest of `lookback` steps a decoder starts from."""
    return lookback // 2


def count_blocks(n: int, scale: int) -> int:
    """Return how many blocks of `scale` steps cover `n` steps."""
    return -(-n // scale)


def pool_future(y: Tensor, scale: int) -> Tensor:
    """Average `y` over blocks of `scale` steps. The last block may be partial."""
    if scale == 1:
        return y
    if y.shape[1] % scale == 0:  # several times faster than torch's pooling
        return y.unflatten(1, (-1, scale)).mean(2)
    return F.avg_pool1d(y.mT, min(scale, y.shape[1]), ceil_mode=True).mT


def pool_past(x: Tensor, scale: int) -> Tensor:
    """Average `x` over blocks of `scale` steps. The oldest block may be partial."""
    return pool_future(x, scale) if x.shape[1] % scale == 0 else pool_future(x.flip(1), scale).flip(1)


def sample_calendar(calendar: Tensor, lookback: int, scale: int) -> Tensor:
    """Return the middle row, or the nearest that exists, of each block of `calendar` [B, `lookback` + H, K] at
    `scale`.
    """
    length = calendar.shape[1]
    first = lookback - count_blocks(lookback, scale) * scale
    middles = torch.arange(first, length, scale, device=calendar.device) + scale // 2
    return calendar[:, middles.clamp(0, length - 1)]


def upsample_linearly(y: Tensor, factor: int) -> Tensor:
    """Interpolate `y` to `factor` times its length, with half-sample alignment."""
    padded = torch.cat([y[:, :1], y, y[:, -1:]], 1)
    neighbours = torch.stack([padded[:, :-2], y, padded[:, 2:]], 3)  # [B, n, C, 3]
    return (neighbours @ _build_interpolation_weights(y, factor)).mT.flatten(1, 2)


@cache_constant
def _build_interpolation_weights(factor: int) -> Tensor:
    offset = (torch.arange(factor, dtype=torch.float64) + 0.5) / factor - 0.5
    return torch.stack([(-offset).relu(), 1 - offset.abs(), offset.relu()])
