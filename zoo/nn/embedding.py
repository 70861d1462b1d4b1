"""Embeddings of time steps. Time is the first axis."""

import torch
from torch import Tensor, nn

from zoo.nn.constants import cache_constant
from zoo.nn.dense import Linear, linear
from zoo.nn.dropout import Dropout


class CircularConv(nn.Module):
    """A circular convolution over three steps with no bias, from [n, B, `inputs`] to [n, B, `outputs`]."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        bound = (3 * inputs) ** -0.5
        self.weight = nn.Parameter(torch.empty(outputs, 3, inputs).uniform_(-bound, bound))

    def forward(self, x: Tensor) -> Tensor:
        outputs, _, inputs = self.weight.shape
        if inputs <= outputs:  # shift whichever side is narrower
            return linear(torch.cat([x.roll(1, 0), x, x.roll(-1, 0)], 2), self.weight.flatten(1))
        previous, current, following = linear(x, self.weight.flatten(0, 1)).unflatten(2, (outputs, 3)).unbind(3)
        return previous.roll(1, 0) + current + following.roll(-1, 0)


class StepEmbedding(nn.Module):
    """Embeds each time step.

    Args:
        channels: Values per step.
        calendar: Calendar features per step; may be 0.
        width: Output features.
        dropout: Dropout rate on the output.
    """

    def __init__(self, channels: int, calendar: int, width: int, dropout: float) -> None:
        super().__init__()
        self.values = CircularConv(channels, width)
        nn.init.normal_(self.values.weight, std=(2 / (3 * channels)) ** 0.5)
        self.calendar = Linear(calendar, width, bias=False) if calendar else None
        self.drop = Dropout(dropout)

    def forward(self, x: Tensor, calendar: Tensor, position: Tensor | None = None) -> Tensor:
        """Map `x` [n, B, C] and `calendar` [n, B, K] to [n, B, D], adding `position` [n, 1, D] if provided."""
        embedded = self.values(x) if self.calendar is None else self.values(x) + self.calendar(calendar)
        return self.drop(embedded if position is None else embedded + position)


class ScaleEmbedding(nn.Module):
    """A `StepEmbedding`, with the same arguments, that also encodes position and time scale."""

    def __init__(self, channels: int, calendar: int, width: int, dropout: float) -> None:
        super().__init__()
        self.width = width
        self.steps = StepEmbedding(channels, calendar + 1, width, dropout)

    def forward(self, x: Tensor, calendar: Tensor, scale: int) -> Tensor:
        """Map `x` [n, B, C] and `calendar` [n, B, K], whose steps span `scale` original ones, to [n, B, D]."""
        with_scale = nn.functional.pad(calendar, (0, 1), value=1 / scale - 0.5)
        return self.steps(x, with_scale, build_sinusoids(x, len(x), self.width, scale)[:, None])


@cache_constant
def build_sinusoids(n: int, width: int, scale: int) -> Tensor:
    """Return the positional encoding [`n`, `width`] of the positions `scale`, 2·`scale`, …"""
    rates = 10000 ** (-torch.arange(0, width, 2, dtype=torch.float64) / width)
    angle = scale * torch.arange(1, n + 1)[:, None] * rates
    return torch.stack([angle.sin(), angle.cos()], 2).flatten(1)[:, :width]
