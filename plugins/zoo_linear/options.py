from typing import Annotated, Any, Self

from pydantic import PositiveFloat, PositiveInt, model_validator

from zoo.options.covariates import TabularOptions
from zoo.options.training import PAPER_HALVING, NeuralOptions
from zoo.options.types import NoneByName, Rate, defaults
from zoo.space import Choice, Lookback, Range, Space
from zoo.spec import Options

_PAPER_RATES: dict[str | None, float] = {"ili": 0.01, "exchange": 0.0005}


@defaults(lr=1e-2)
class LinearOptions(NeuralOptions):
    individual: bool = False
    """Give every channel its own weights."""

    @model_validator(mode="after")
    def _channels_keep_their_identity(self) -> Self:
        if self.per_channel and self.individual:
            raise ValueError("individual learns weights for each channel, so per_channel must be off")
        return self

    @property
    def treats_channels_alike(self) -> bool:
        return not self.individual

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        training = {"lr": _PAPER_RATES.get(dataset, 0.005), "batch_size": 8 if dataset == "exchange" else 32}
        return {**super().paper(dataset), **PAPER_HALVING, **training}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 104 if dataset == "ili" else 336


class DLinearOptions(LinearOptions):
    moving_average: PositiveInt = 25
    """The window of the trend."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "moving_average": Range(5, 49, step=4)}


@defaults(calendar=True, loss="frequency", epochs=24, patience=8, burn_in=100)
class MLPOptions(NeuralOptions):
    width: PositiveInt = 256
    """Hidden features."""
    dropout: Rate = 0.2
    """Dropout rate on them."""
    yearly: bool = False
    """Read the time of year too. With under three years of history, the network only learns dates by heart."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "width": Choice(64, 128, 256, 512), "dropout": Range(0, 0.6, step=0.1)}


class RidgeOptions(Options):
    penalty: Annotated[PositiveFloat | None, NoneByName] = None
    """The ridge penalty, in units of a feature's mean sum of squares. Unset, validation chooses it."""
    individual: Annotated[bool | None, NoneByName] = None
    """Give every channel its own weights. Unset, validation chooses."""

    @classmethod
    def space(cls) -> Space:
        return {"lookback": Lookback(), "penalty": Range(1e-4, 10.0, log=True)}


class LinearRegressionOptions(TabularOptions):
    penalty: PositiveFloat = 0.03
    """The least ridge penalty, per window. A short history may get more."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "penalty": Range(1e-3, 3, log=True)}
