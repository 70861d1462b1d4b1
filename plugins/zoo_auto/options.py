"""The options of `auto`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, model_validator

from zoo.options.composite import ModelNames, Seconds
from zoo.options.covariates import CovariateOptions
from zoo.options.types import Levels, NoneByName, OptionalCount
from zoo.registry import registry
from zoo.space import Choice, Lookback, Range, Space


class AutoOptions(CovariateOptions):
    """Which members are tried, for how long, and how they are weighted."""

    budget: Seconds = 300
    """The most seconds for the whole job, also spelt 90s or 5m."""
    models: ModelNames = ()
    """Try only these models, in place of the portfolio."""
    also: ModelNames = ()
    """Try these models too, ahead of the portfolio."""
    pretrained: Annotated[bool | None, NoneByName] = None
    """Let the portfolio hold pretrained models. Unset, it does, except under the long-horizon protocol."""
    kind: Annotated[Literal["demand", "measurement"] | None, NoneByName] = None
    """Which portfolio to use. Unset, the file's kind, and measurement for a Darts series."""
    refit: bool = True
    """Once the weights are chosen, learn from the periods that were held out too."""
    shrinkage: NonNegativeFloat = 1
    """How strongly the weights are drawn toward the portfolio's own. At 0, validation alone decides."""
    quantiles: Levels = ()
    """Levels to forecast, such as 0.1,0.5,0.9. The point forecast is then the median."""
    epochs: OptionalCount = None
    """For every network, in place of its own."""
    epoch_batches: OptionalCount = None
    """For every network, in place of its own."""
    member_options: dict[str, dict[str, Any]] = Field({})
    """By model name. --set ridge.penalty=0.1 fills it in."""

    @model_validator(mode="after")
    def _validate_members(self) -> Self:
        for name in (*self.models, *self.also, *self.member_options):
            spec = registry().get(name)
            if issubclass(spec.options, AutoOptions):
                raise ValueError(f"{name} cannot be its own member")
            spec.configure(self.member_options.get(name, {}))
        return self

    @classmethod
    def usual_lookback(cls, usual: int) -> int:
        """Twice the `usual` one, as this is the maximum: some members still use the default."""
        return 2 * usual

    @classmethod
    def space(cls) -> Space:
        """What `zoo tune` searches."""
        return {"lookback": Lookback(), "shrinkage": Range(0.1, 10.0, log=True), "refit": Choice(True, False)}

    def files(self) -> list[Path]:
        """Those that the members' options name."""
        configured = (registry().get(name).configure(values) for name, values in self.member_options.items())
        return [file for options in configured for file in options.files()]
