"""The worker side of the protocol."""

import threading
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from zoo.config.model import ModelConfig
from zoo.core.progress import FitCancelled, TrainingProgress
from zoo.io.output import get_versions
from zoo.parallel.gpu_memory import collect_peak_memory
from zoo.parallel.job import EvaluationTask, Outcome, evaluate_task
from zoo.registry import register
from zoo.spec import ModelSpec

_PROGRESS_INTERVAL_SECONDS = 0.5

Response = TrainingProgress | Outcome | None
"""None means that the job is still running."""


class WorkerServer:
    """Runs one job at a time in a thread. The job blocks at each progress report until `resume_job` is called."""

    def __init__(self) -> None:
        self.task: Any = None
        self.responses: SimpleQueue[Response] = SimpleQueue()
        self.continue_decisions: SimpleQueue[bool] = SimpleQueue()
        self.last_progress_time = 0.0

    def initialize(self, registered_specs: list[ModelSpec]) -> str:
        """Register `registered_specs`, the models that no plugin provides, and return the darts-zoo version."""
        for spec in registered_specs:
            register(spec)
        return get_versions()["darts-zoo"]

    def start_job(self, task: EvaluationTask | None, model_config: ModelConfig, device: str) -> Response:
        """Start an evaluation, and return its first response.

        Args:
            task: None reuses the previous task, so that its data is not sent again.
            model_config: The model to evaluate.
            device: auto, cpu or cuda.
        """
        self.task = task or self.task

        def run_job() -> None:
            outcome = {"device": device, "status": "failed", "error": "The model made its worker exit."}
            try:
                outcome = evaluate_task(self.task, model_config, device, self._report_progress)
                outcome |= collect_peak_memory()
            finally:
                self.responses.put(outcome)

        threading.Thread(target=run_job, daemon=True).start()
        return self.poll_job()

    def resume_job(self, should_continue: bool) -> Response:
        """Unblock the job, cancelling it unless `should_continue`, and return its next response."""
        self.continue_decisions.put(should_continue)
        return self.poll_job()

    def poll_job(self) -> Response:
        """Wait briefly for the job's next progress report or its outcome."""
        try:
            return self.responses.get(timeout=1)  # short, so that the exit of the main process is detected
        except Empty:
            return None

    def _report_progress(self, progress: TrainingProgress) -> None:
        if progress.error is None and monotonic() < self.last_progress_time + _PROGRESS_INTERVAL_SECONDS:
            return
        self.responses.put(progress)
        if not self.continue_decisions.get():
            raise FitCancelled
        self.last_progress_time = monotonic()
