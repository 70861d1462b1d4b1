"""A seasonal Gaussian process: the robust statistical model of demand."""

from collections.abc import Iterable
from typing import Annotated

from pydantic import Field

from zoo.options.types import Levels, NoneByName
from zoo.space import Range, Space
from zoo.spec import ModelSpec, Options, hookimpl


class GPOptions(Options):
    """The options of `gp`."""

    history: Annotated[Annotated[int, Field(ge=2, le=4000)] | None, NoneByName] = None
    """Read at most this many newest steps. Unset, six years (six weeks of data finer than days), up to 1,100."""
    pooling: Annotated[float, Field(ge=0, le=1)] = 1
    """How far each series is expected to follow the year that all training series share."""
    quantiles: Levels = ()
    """Levels to forecast, such as 0.1,0.5,0.9. The point forecast is the median."""

    @classmethod
    def space(cls) -> Space:
        """What `zoo tune` searches."""
        return {"history": Range(50, 1500, log=True), "pooling": Range(0, 1, step=0.2)}


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    """Register `gp`."""
    yield ModelSpec(
        "gp",
        "A Gaussian process of level, week and year, with empirical quantiles.",
        "zoo_gp.model:GaussianProcessModel",
        GPOptions,
        pickle_migration="zoo_gp.model:extract_pickled_state",
    )
