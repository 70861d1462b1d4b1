"""`FitContext`: what a fit is told besides its training data."""

from dataclasses import dataclass, field
from time import monotonic

from zoo.core.progress import ProgressCallback, ignore_progress
from zoo.core.training_windows import Validation


@dataclass(frozen=True)
class FitContext:
    """The job that a fit is part of. A model may ignore all of it.

    Attributes:
        validation: Held-out periods. They are given only to a model whose traits have `uses_validation`.
        on_progress: To call as the fit goes on.
        start_time: When the job began, by `time.monotonic`. A time budget counts from here.
        window_count: How many windows will be forecast after the fit. None is one for each series.
        optional_window_count: How many more would calibrate or explain, unless `limit_window_count` cuts them.
        is_demand: Whether the values are sales, and not measurements.
        is_public: Whether the data may be a public benchmark, which a pretrained model could have seen.
    """

    validation: Validation | None = None
    on_progress: ProgressCallback = ignore_progress
    start_time: float = field(default_factory=monotonic)
    window_count: int | None = None
    optional_window_count: int = 0
    is_demand: bool = False
    is_public: bool = False
