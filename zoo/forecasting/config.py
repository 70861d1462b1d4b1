"""The config of a forecast."""

from typing import Annotated

from pydantic import Field

from zoo.config.base import Names
from zoo.config.flag import Flag
from zoo.config.training import TrainingConfig
from zoo.errors import InputError
from zoo.options.types import Levels
from zoo.registry import models, registry
from zoo.spec import ModelSpec

MAX_HORIZON = 10_000


class ForecastConfig(TrainingConfig):
    """The arguments of `zoo forecast` and `zoo.forecast`."""

    model: Annotated[Names, Flag("A[,B]")] = ()
    """The model. Default: one that combines others. Of several, the one that backtests best."""
    horizon: Annotated[int | None, Field(ge=1, le=MAX_HORIZON), Flag("N")] = None
    """Periods to forecast. Default: 31 days, 13 weeks, or else a season."""
    quantiles: Annotated[Levels, Field(min_length=1, max_length=100), Flag("0.1,0.5,0.9")] = (0.1, 0.5, 0.9)
    """The quantiles to give, beside the median."""

    def get_specs(self) -> list[ModelSpec]:
        """Return the specs of the candidate models. Raises `InputError` if all of them ignore a covariate flag."""
        default_specs = [spec for spec in models() if spec.default_forecaster][:1]
        specs = [registry().get(name) for name in dict.fromkeys(self.model)] or default_specs
        if not specs:
            raise InputError(f"Name a model with --model: {', '.join(spec.name for spec in models())}.")
        covariate_flags = [f"--{name}" for name in ("static", "past", "future", "holidays") if getattr(self, name)]
        if covariate_flags and not any(spec.takes_covariates for spec in specs):
            supported = ", ".join(spec.name for spec in models() if spec.takes_covariates)
            raise InputError(
                f"{specs[0].name} would ignore {' and '.join(covariate_flags)}. "
                f"These models take covariates: {supported}."
            )
        return specs
