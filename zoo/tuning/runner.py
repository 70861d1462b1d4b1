"""Runs a study's trials, possibly alongside other processes, until the study has the requested number."""

import logging
import math
import time
from dataclasses import dataclass
from functools import partial

from optuna.trial import TrialState

from zoo.core.failures import ProgressReporter
from zoo.core.progress import ProgressCallback, TrainingProgress
from zoo.parallel.job import Job, Outcome
from zoo.parallel.pool import WorkerPool
from zoo.tuning.objective import build_pruning_callback, record_outcome
from zoo.tuning.search_space import format_params
from zoo.tuning.trial_queue import ReservedTrial, TrialQueue

log = logging.getLogger("zoo")
_FINISHED_STATES = TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL


@dataclass
class TrialRunner:
    """Feeds trials from a queue to a worker pool, and records their outcomes.

    Attributes:
        queue: The study's trials.
        max_trials: The study's total, including the trials of other commands.
        metric: The error to minimise.
        prune: Whether to stop unpromising trials early.
        deadline: A `time.monotonic` value after which no trial but the default starts.
        report_progress: Called during each fit.
        finished_count: The number of finished trials in the study.
    """

    queue: TrialQueue
    max_trials: int
    metric: str
    prune: bool
    deadline: float
    report_progress: ProgressReporter | None
    finished_count: int = 0

    def run_trials(self, pool: WorkerPool) -> None:
        """Run trials in `pool` until all have finished, the space is exhausted, or the deadline has passed."""
        self.finished_count = len(self.queue.get_trials(*_FINISHED_STATES))
        if self.finished_count:
            log.info(
                f"Resuming the study {self.queue.study.study_name!r}, which has {self.finished_count} finished trials"
            )
        try:
            pool.run_queue(self._reserve_next_job)
            while (
                self.queue.has_unfinished_trials() and not self._is_past_deadline()
            ):  # another process's trial may become stale
                time.sleep(0.5)
                pool.run_queue(self._reserve_next_job)
        except (KeyboardInterrupt, SystemExit):
            self.queue.requeue_running_trials()
            raise
        if self.queue.exhausted:
            log.info(f"The space has no more valid settings than the {len(self.queue.get_trials())} that were tried.")

    def _is_past_deadline(self) -> bool:
        return time.monotonic() > self.deadline and bool(
            self.queue.running_numbers or self.queue.get_trials(*_FINISHED_STATES)
        )

    def _reserve_next_job(self) -> Job | None:
        search_space = self.queue.search_space
        while not self._is_past_deadline() and (reserved := self.queue.reserve_trial(self.max_trials)):
            trial, params, reported_step_count = reserved
            if validation_error := search_space.find_validation_error(params):  # possible only if the user enqueued it
                self._record_trial(reserved, {"status": "failed", "error": validation_error})
                continue
            # The default trial is never pruned, because it is the baseline.
            on_progress = partial(
                self._forward_progress,
                trial.number,
                build_pruning_callback(trial, reported_step_count, may_prune=self.prune and trial.number > 0),
            )
            return Job(
                search_space.task,
                search_space.build_trial_model_config(trial),
                on_progress,
                partial(self._record_trial, reserved),
            )
        return None

    def _forward_progress(self, number: int, pruning_callback: ProgressCallback, progress: TrainingProgress) -> None:
        if self.report_progress:
            self.report_progress(f"trial {number}", min(1, (self.finished_count + progress.share) / self.max_trials))
        pruning_callback(progress)

    def _record_trial(self, reserved: ReservedTrial, outcome: Outcome) -> None:
        trial, params, _ = reserved
        if outcome["status"] == "lost":
            self.queue.release_trial(trial.number)
            return
        value = record_outcome(trial, outcome, self.metric)
        label = f"trial {trial.number} ({format_params(params) if trial.number else 'the default'})"
        if outcome["status"] == "cancelled":
            self.queue.finish_trial(trial, TrialState.PRUNED)
            log.info(f"{label}: pruned after {outcome['seconds']:.1f} s")
        elif math.isnan(value):
            self.queue.finish_trial(trial, TrialState.FAIL)
            log.warning(f"{label} failed: {trial.user_attrs['error']}")
        else:
            self.queue.finish_trial(trial, TrialState.COMPLETE, value)
            log.info(f"{label}: {self.metric.upper()} {value:.4f} in {outcome['seconds']:.1f} s")
        self.finished_count = len(self.queue.get_trials(*_FINISHED_STATES))
