"""How a fit reports its progress, and how its caller ends it early. Imports nothing heavy."""

from collections.abc import Callable
from typing import NamedTuple


class TrainingProgress(NamedTuple):
    """One report of a running fit.

    Attributes:
        share: The fraction of the planned work that is done.
        error: The validation error, if it has just been measured.
        loss: With `error`, the mean training loss since the last validation, if the model has one.
        kept: With `error`, the error of the weights that the fit would keep if it ended now.
    """

    share: float
    error: float | None = None
    loss: float | None = None
    kept: float | None = None


ProgressCallback = Callable[[TrainingProgress], None]
"""May raise `FitCancelled` or `StopTraining`."""


class FitCancelled(Exception):
    """Raised by a progress callback to discard the fit, as when a trial is pruned."""


class StopTraining(Exception):
    """Raised by a progress callback when time is up. A model that trains iteratively keeps its best weights."""


def ignore_progress(progress: TrainingProgress) -> None:
    """The callback that does nothing with `progress`."""
