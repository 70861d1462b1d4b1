"""How a check is declared, and how it fails."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any

import numpy as np
from darts import TimeSeries

from zoo.modeling.factory import get_model_class
from zoo.testing.subject import Subject

Check = Callable[..., bool]
"""Takes a subject, and says whether the check applied to it. Raises `AssertionError` if the model fails."""


def declare_check(remedy: str, applies: Callable[[Subject], object] = lambda subject: True) -> Callable[[Any], Check]:
    """A decorator. A failure is reported with the `remedy`. A subject is checked only if `applies` holds."""

    def decorate(function: Callable[..., None]) -> Check:
        @wraps(function)
        def run_check(subject: Subject, *others: Subject) -> bool:
            try:
                if not applies(subject):
                    return False
                with _suppress_output(subject):
                    function(subject, *others)
            except Exception as error:
                cause = str(error) if isinstance(error, AssertionError) else f"{type(error).__name__}: {error}"
                raise AssertionError(f"{cause.strip()}\nTo fix it: {remedy}") from error
            return True

        return run_check

    return decorate


def _suppress_output(subject: Subject) -> AbstractContextManager[None]:
    if not get_model_class(subject.name).traits.trains_iteratively:
        return nullcontext()
    from zoo.modeling.neural.runtime import suppress_lightning_output  # imports torch

    return suppress_lightning_output()


def assert_true(condition: object, rule: str) -> None:
    """Fail with the `rule` unless the `condition` holds, under `python -O` too."""
    if not condition:
        raise AssertionError(rule)


def assert_same(
    actual: TimeSeries | np.ndarray, expected: TimeSeries | np.ndarray, rule: str, tolerance: float = 1e-4
) -> None:
    """Fail with the `rule` unless `actual` is within `tolerance` of `expected`, at the same times."""
    if isinstance(actual, TimeSeries) and isinstance(expected, TimeSeries):
        assert_true(actual.time_index.equals(expected.time_index), f"{rule}: the times differ")
    first, second = (part if isinstance(part, np.ndarray) else part.values() for part in (actual, expected))
    assert_true(first.shape == second.shape, f"{rule}: the shapes are {first.shape} and {second.shape}")
    gap = np.abs(first - second).max()
    assert_true(gap <= tolerance, f"{rule}: the values differ by {gap:.3g}")


def assert_continues(forecast: TimeSeries, series: TimeSeries, n: int) -> None:
    """Fail unless `forecast` is `n` finite steps that follow `series`."""
    assert_true(len(forecast) == n, f"predict({n}) must give {n} steps, not {len(forecast)}")
    assert_true(forecast.start_time() == series.end_time() + series.freq, "a forecast must start after its series")
    assert_true(forecast.components.equals(series.components), "a forecast must keep the series' components")
    assert_true(np.isfinite(forecast.values()).all(), "a forecast must be finite")
