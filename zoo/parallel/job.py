"""The unit of work: fit one model on one task, and score it."""

import gc
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, Protocol

from zoo.config.model import ModelConfig
from zoo.core.failures import capture_outcome
from zoo.core.progress import FitCancelled, ProgressCallback
from zoo.modeling.factory import get_model_device

Outcome = dict[str, Any]
"""The scores, `seconds`, and a `status`: ok, failed (with an `error`), cancelled, or lost (its worker died)."""

MAX_WORKER_LOSSES = 3
"""A job whose worker has died this many times is assumed to be the cause, and fails."""
WORKER_LOST_ERROR = f"Its process died {MAX_WORKER_LOSSES} times, probably because it ran out of memory."
_MIN_SECONDS_FOR_COLLECTION = 10


class EvaluationTask(Protocol):
    """Data and a protocol on which models are scored. It must be picklable."""

    def evaluate(self, model_config: ModelConfig, device: str, on_progress: ProgressCallback, /) -> Outcome:
        """Fit `model_config` on `device`, calling `on_progress` during the fit, and return its scores."""


@dataclass(frozen=True)
class Job:
    """One evaluation, with callbacks that run in the main process.

    Attributes:
        task: Sent to the worker.
        model_config: Sent to the worker.
        on_progress: Called during the fit. It may raise `FitCancelled`.
        on_finish: Called once with the outcome.
    """

    task: EvaluationTask
    model_config: ModelConfig
    on_progress: ProgressCallback
    on_finish: Callable[[Outcome], None]


def evaluate_task(
    task: EvaluationTask, model_config: ModelConfig, device: str, on_progress: ProgressCallback
) -> Outcome:
    """Evaluate `model_config` on `task` and `device` in this process, calling `on_progress` during the fit.

    Returns:
        The outcome. A failure or a cancellation is reported in its `status`, not raised.
    """
    device, start_time = get_model_device(model_config.model, device), perf_counter()
    try:
        outcome = capture_outcome(device, partial(task.evaluate, model_config, device, on_progress))
    except FitCancelled:
        outcome = {"device": device, "status": "cancelled"}
    if (seconds := perf_counter() - start_time) > _MIN_SECONDS_FOR_COLLECTION:
        gc.collect()  # a network and its trainer form a reference cycle, and would hold memory during the next fit
    return {**outcome, "seconds": seconds}
