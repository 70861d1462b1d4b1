"""Enforces the time budget: a member that reports its progress is asked to stop, and any other is interrupted."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from time import monotonic

from zoo.core.context import FitContext
from zoo.core.progress import StopTraining, TrainingProgress
from zoo_auto.timeout import TimeLimitExceeded, raise_on_timeout

_RESERVED_FRACTION = 0.1  # for what the caller does after the fit
_MIN_SECONDS = 2  # enough for the cheap members, even if start-up took the whole budget


class TimeBudget:
    """The time that a fit, its refit and their forecasts share.

    Args:
        start_time: When the job began, by `time.monotonic`.
        total_seconds: The `budget` option.

    Attributes:
        stop_requested: Whether training was asked to stop within the latest `limit_time`.
    """

    def __init__(self, start_time: float, total_seconds: float) -> None:
        self.start_time, self.total_seconds = start_time, total_seconds
        now = monotonic()
        # Writing the forecasts of many series takes about as long as reading and preparing them did.
        planned_deadline = start_time + total_seconds - max(_RESERVED_FRACTION * total_seconds, now - start_time)
        self._deadline = max(planned_deadline, now + min(_MIN_SECONDS, (1 - _RESERVED_FRACTION) * total_seconds))
        self._training_deadline, self.stop_requested = math.inf, False
        self._stage_index, self._stage_count = 0, 1

    @property
    def available_seconds(self) -> float:
        return self._deadline - monotonic()

    def start_stage(self, index: int, count: int) -> None:
        """Report the members' progress from now on as that of stage `index`, from 0, out of `count`."""
        self._stage_index, self._stage_count = index, count

    def build_member_context(self, context: FitContext) -> FitContext:
        """The ensemble's `context` for a member: without validation, and with a callback that enforces the budget."""

        def on_progress(progress: TrainingProgress) -> None:
            work_fraction = (self._stage_index + progress.share) / self._stage_count
            time_fraction = (monotonic() - self.start_time) / self.total_seconds
            context.on_progress(TrainingProgress(min(max(work_fraction, time_fraction), 1)))
            if monotonic() > self._training_deadline:
                self.stop_requested = True
                raise StopTraining

        return replace(context, validation=None, on_progress=on_progress)

    @contextmanager
    def limit_time(self, training_seconds: float, max_seconds: float) -> Iterator[None]:
        """Ask training to stop after `training_seconds`, and raise `TimeLimitExceeded` after `max_seconds`."""
        self._training_deadline, self.stop_requested = monotonic() + training_seconds, False
        try:
            with raise_on_timeout(max_seconds):
                yield
        except StopTraining:  # from a model that has no usable partial fit
            raise TimeLimitExceeded from None
        finally:
            self._training_deadline = math.inf
