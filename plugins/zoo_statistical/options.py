from typing import Annotated

from pydantic import Field, NonNegativeInt

from zoo.options.types import OptionalCount
from zoo.space import Choice, Range, Space
from zoo.spec import Options


class FilterOptions(Options):
    history: OptionalCount = None
    """Estimate from at most this many newest steps. Unset, 30 seasons or 730 steps, whichever is more."""
    season: OptionalCount = None
    """Steps in a season; 1 is none. Unset, a day of finer data, a week of daily data, or else a year."""


class ARIMAOptions(FilterOptions):
    p: NonNegativeInt = 2
    """Autoregressive lags."""
    d: Annotated[int, Field(ge=0, le=2)] = 1
    """Differences."""
    q: NonNegativeInt = 1
    """Moving-average lags."""

    @classmethod
    def space(cls) -> Space:
        return {"p": Range(0, 5), "d": Range(0, 1), "q": Range(0, 2)}


class ETSOptions(FilterOptions):
    trend: bool = False
    """Follow a slope as well as a level."""
    damped: bool = True
    """Let that slope fade."""

    @classmethod
    def space(cls) -> Space:
        return {"trend": Choice(False, True), "damped": Choice(True, False)}
