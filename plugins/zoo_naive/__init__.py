"""The baselines that a trained model has to beat."""

from collections.abc import Iterable

from pydantic import PositiveInt

from zoo.options.types import OptionalCount
from zoo.space import Range, Space
from zoo.spec import ModelSpec, Options, Published, hookimpl

_ZENG = "Zeng et al. 2023; the last test batch was probably dropped"


class NaiveOptions(Options):
    mean_of: PositiveInt = 1
    """Repeat the mean of this many newest values."""

    @classmethod
    def space(cls) -> Space:
        return {"mean_of": Range(1, 28, log=True)}


class SeasonalNaiveOptions(Options):
    season: OptionalCount = None
    """Steps in a season. Unset, a day of finer data, a week of daily data, or else a year."""
    seasons: PositiveInt = 1
    """Repeat the mean of this many newest seasons."""

    @classmethod
    def space(cls) -> Space:
        return {"seasons": Range(1, 8)}


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        name="naive",
        summary="Repeats the last value.",
        model="zoo_naive.models:Naive",
        options=NaiveOptions,
        published={
            ("exchange", horizon): Published(mse, _ZENG)
            for horizon, mse in {96: 0.081, 192: 0.167, 336: 0.305, 720: 0.823}.items()
        },
        baseline_of=("long-horizon", "demand"),
    )
    yield ModelSpec(
        name="seasonal-naive",
        summary="Repeats the last season.",
        model="zoo_naive.models:SeasonalNaive",
        options=SeasonalNaiveOptions,
        baseline_of=("demand",),
    )
