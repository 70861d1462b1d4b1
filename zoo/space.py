"""Search dimensions. A model's `Options.space` maps option names to these. Imports nothing heavy.

Studies store the `str` of each dimension, so that text is part of the format in `zoo.storage.studies`.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Range:
    """An interval of numbers. They are integers if `low`, `high` and `step` all are.

    Attributes:
        low: The inclusive lower bound.
        high: The inclusive upper bound.
        log: Whether to sample on a logarithmic scale.
        step: The spacing of the values, from `low`. None means 1 for integers, and continuous for floats.
        at_most: The name of another option, or `lookback`, whose value is a further upper bound.
        least_share: A further lower bound, as a fraction of the look-back.
    """

    low: float
    high: float
    log: bool = False
    step: float | None = None
    at_most: str | None = None
    least_share: float = 0

    def __post_init__(self) -> None:
        if self.low > self.high:
            raise ValueError(f"low={self.low} is above high={self.high}")
        if self.log and (self.low <= 0 or self.step):
            raise ValueError("a log range needs a low above 0, and no step")
        if self.step is not None and self.step <= 0:
            raise ValueError(f"step={self.step} must be above 0")

    @property
    def is_integer(self) -> bool:
        return all(isinstance(number, int) for number in (self.low, self.high, self.step or 1))

    def __str__(self) -> str:
        notes = [*["log"] * self.log, *([f"step {self.step}"] if self.step else [])]
        notes += [f"at most {self.at_most}"] if self.at_most else []
        notes += [f"at least lookback/{1 / self.least_share:g}"] if self.least_share else []
        return ", ".join([f"{self.low:g} to {self.high:g}", *notes])


@dataclass(frozen=True, init=False)
class Choice:
    """A categorical dimension. `values` are numbers, strings or booleans; duplicates are dropped."""

    values: tuple[Any, ...]

    def __init__(self, *values: bool | int | float | str) -> None:
        if not values or not all(isinstance(value, int | float | str) for value in values):
            raise ValueError("a choice needs one or more numbers, strings or booleans")
        object.__setattr__(self, "values", tuple(dict.fromkeys(values)))

    def __str__(self) -> str:
        return " | ".join(map(str, self.values))


@dataclass(frozen=True)
class Lookback:
    """A range of look-backs relative to the default look-back, limited by the length of the history.

    Attributes:
        least: The lower bound, as a multiple of the default.
        most: The upper bound, as a multiple of the default.
    """

    least: float = 0.5
    most: float = 2

    def __str__(self) -> str:
        return f"{self.least:g} to {self.most:g} times the usual"


Space = dict[str, Range | Choice | Lookback]
