"""What a network is built from and what it returns.

A network is `Network(shape, options)` with `forward(x, calendar)`: x is [B, L, C] and calendar is
[B, L + H, shape.calendar]. It returns the forecast [B, H, C], or one forecast per scale.

One that sets `reads_covariates = True` has `forward(x, covariates)`, and returns [B, H, C, shape.outputs].
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, runtime_checkable

from torch import Tensor, nn

from zoo.core.model import Attribution

ByScale = dict[int, Tensor]
"""Forecasts of the means over blocks of s steps, each [B, ⌈H/s⌉, C], coarse to fine. Key 1 is the forecast."""


@dataclass(frozen=True)
class Shape:
    """The sizes of a network's inputs and outputs: `lookback` and `horizon` in steps, and `channels` of the target."""

    lookback: int
    horizon: int
    channels: int
    calendar: int = 0
    """The number of calendar features."""
    past: int = 0
    """The number of past covariates."""
    future: tuple[int, ...] = ()
    """For each future covariate, its number of categories, or 0 for a number."""
    static: tuple[int, ...] = ()
    """The same for each static covariate."""
    outputs: int = 1
    """The number of quantiles, or 1 for a point."""

    @property
    def has_covariates(self) -> bool:
        return bool(self.past or self.future or self.static)


class Covariates(NamedTuple):
    """Numbers are standardised, and categories are codes from 0."""

    past: Tensor
    """[B, L, P]"""
    future: Tensor
    """[B, L + H, F]"""
    static: Tensor
    """[B, K]"""
    calendar: Tensor
    """[B, L + H, shape.calendar]"""


@runtime_checkable
class CovariateNetwork(Protocol):
    """A network that can handle covariates and quantiles itself."""

    reads_covariates: bool
    """If true, `forward` takes `Covariates` instead of the calendar, and returns [B, H, C, shape.outputs]."""


@runtime_checkable
class TeacherForcedNetwork(Protocol):
    """A network that can learn each step from the actual values before it."""

    reads_actuals: bool
    """If true, x is [B, L + H, C] in training: the look-back followed by the targets."""


@runtime_checkable
class MultiscaleBackbone(Protocol):
    """A network class that can forecast at several time scales with one set of weights."""

    scale_step: Callable[[Shape, Any], nn.Module]
    """Builds, from a shape and options, a module that maps a `zoo.nn.scales.ScaleInput` to a forecast."""


@runtime_checkable
class ExplainableNetwork(Protocol):
    """A network that can report how it uses its inputs."""

    def explain_inputs(self, run_forecast: Callable[[], Tensor]) -> Attribution:
        """Explain one batch.

        Args:
            run_forecast: Runs the model around this network on the batch, in evaluation mode, and returns the point
                forecast [B, H, C]. It may be called several times, with or without gradients.
        """


def reads_covariates(network: object) -> bool:
    """Return whether `network`, a class or an instance, takes `Covariates` and returns its own quantiles."""
    return isinstance(network, CovariateNetwork) and network.reads_covariates


def reads_actuals(network: object) -> bool:
    """Return whether the instance `network` expects the targets after the look-back in training."""
    return isinstance(network, TeacherForcedNetwork) and network.reads_actuals


def index_by_scale(output: Tensor | ByScale) -> ByScale:
    """Return a network's `output` as forecasts by scale; a plain tensor has scale 1."""
    return output if isinstance(output, dict) else {1: output}


class PerChannel(nn.Module):
    """Runs the one-channel `network` on every channel, as one batch."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor, side_inputs: Tensor | Covariates) -> ByScale:
        batch, lookback, channels = x.shape
        if isinstance(side_inputs, Covariates):
            side_inputs = Covariates(*(part.repeat_interleave(channels, 0) for part in side_inputs))
        else:
            side_inputs = side_inputs.repeat_interleave(channels, 0)
        outputs = index_by_scale(self.network(x.mT.reshape(-1, lookback, 1), side_inputs))
        return {scale: y.squeeze(2).unflatten(0, (batch, channels)).transpose(1, 2) for scale, y in outputs.items()}


class _WithoutCovariates(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        return index_by_scale(self.network(x, Covariates(x[..., :0], calendar[..., :0], x[:, 0, :0], calendar)))[1][
            ..., 0
        ]


def build_point_network(network: type, options: Any, shape: Shape) -> nn.Module:
    """Build the class `network` from `options` and `shape` as a map `forward(x, calendar)` → [B, H, C].

    This is for a wrapper that handles covariates and quantiles itself.
    """
    if not reads_covariates(network):
        return network(shape, options)
    plain = replace(shape, past=0, future=(), static=(), outputs=1)
    return _WithoutCovariates(network(plain, options.model_copy(update={"quantiles": ()})))
