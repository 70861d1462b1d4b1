"""One hidden layer from each channel's normalised window to its horizon, told what normalising hides."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.dense import Linear
from zoo.nn.dropout import Dropout
from zoo.nn.network import Shape
from zoo.nn.revin import compute_moments
from zoo_linear.options import MLPOptions

_LEARNING_RATE_GAIN = 4  # what starts at zero must get somewhere in a short training
_HARMONICS = 3
_CYCLE_SPANS = (23 / 24, 6 / 7, 30 / 31, 365 / 366)  # of a cycle, from a calendar feature's lowest value to its highest
_HOUR, _WEEKDAY, _DAY_OF_YEAR = 0, 1, 3


class MLP(nn.Module):
    """With `instance_norm` off it also learns from a window's level and spread, and so can return to the mean."""

    cycle_columns: Tensor
    cycle_spans: Tensor

    def __init__(self, shape: Shape, options: MLPOptions) -> None:
        super().__init__()
        cycles = [_HOUR, _WEEKDAY, *[_DAY_OF_YEAR] * options.yearly] if shape.calendar else []
        self.register_buffer("cycle_columns", torch.tensor(cycles, dtype=torch.long), persistent=False)
        self.register_buffer("cycle_spans", torch.tensor([_CYCLE_SPANS[cycle] for cycle in cycles]), persistent=False)
        self.window = Linear(shape.lookback, options.width)
        self.size = Linear(2, options.width, bias=False)
        self.channel = nn.Parameter(torch.zeros(shape.channels, options.width))
        self.phase = nn.Parameter(torch.zeros(2 * _HARMONICS * len(cycles), options.width))
        self.drop = Dropout(options.dropout)
        self.head = Linear(options.width, shape.horizon)

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        level, variance = (part.mT for part in compute_moments(x))  # [B, C, 1]
        spread = (variance + 1e-10).sqrt()
        size = torch.cat([level.clamp(-4, 4), spread.clamp(0.02, 20).log()], 2)
        context = self.channel + (self._encode_phases(calendar[:, x.shape[1]]) @ self.phase)[:, None]  # [B, C, D]
        hidden = self.window((x.mT.contiguous() - level) / spread) + self.size(size) + _LEARNING_RATE_GAIN * context
        return (self.head(self.drop(F.gelu(hidden))) * spread + level).mT

    def _encode_phases(self, first_step: Tensor) -> Tensor:
        """Where the first step of the horizon lies in each cycle: [B, K] → [B, 2·harmonics·cycles]."""
        phases = first_step.index_select(1, self.cycle_columns) * self.cycle_spans
        angles = 2 * math.pi * phases[..., None] * torch.arange(1, _HARMONICS + 1, device=first_step.device)
        return torch.cat([angles.sin(), angles.cos()], 2).flatten(1) / _HARMONICS
