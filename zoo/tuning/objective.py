"""`zoo.objective`: the objective function, for users who run their own Optuna study."""

import math
import os
from dataclasses import dataclass
from itertools import count
from typing import Any

from optuna import Trial, TrialPruned

from zoo.benchmarking.plan import read_datasets
from zoo.benchmarking.tasks import build_tasks
from zoo.core.device import check_device
from zoo.core.progress import FitCancelled, ProgressCallback, TrainingProgress
from zoo.errors import InputError
from zoo.parallel.job import Outcome, evaluate_task
from zoo.tuning.config import TuningConfig
from zoo.tuning.search_space import Params, SearchSpace

_STUDY_ONLY_ARGUMENTS = {
    "trials",
    "timeout",
    "prune",
    "seeds",
    "storage",
    "study",
    "workers",
    "cluster",
    "out",
    "split",
}


@dataclass(frozen=True)
class Objective:
    """A callable for `study.optimize`.

    Attributes:
        search_space: The searched dimensions and the validation task.
        metric: The error to return.
        device: auto, cpu or cuda.
    """

    search_space: SearchSpace
    metric: str
    device: str

    @property
    def default(self) -> Params:
        """The default parameter values, for `study.enqueue_trial`."""
        return dict(self.search_space.default_params)

    def __call__(self, trial: Trial) -> float:
        """Return the validation error of `trial`. A failed fit returns NaN, which fails only that trial."""
        params = self.search_space.suggest_params(trial)
        if validation_error := self.search_space.find_validation_error(params):
            trial.set_user_attr("error", validation_error)
            raise TrialPruned(validation_error)
        outcome = evaluate_task(
            self.search_space.task,
            self.search_space.build_model_config(params),
            self.device,
            build_pruning_callback(trial),
        )
        value = record_outcome(trial, outcome, self.metric)
        if outcome["status"] == "cancelled":
            raise TrialPruned
        return value


def objective(
    model: str | None = None, data: Any = None, *, config: str | os.PathLike[str] | None = None, **arguments: Any
) -> Objective:
    """Build an objective function for `study.optimize`.

    Args:
        model: The name of the model to tune.
        data: A dataset's name, a file or a frame.
        config: A TOML file of arguments, which the explicit ones override.
        **arguments: Those of `zoo.tune` that define the search space and the scoring.
    """
    for name in _STUDY_ONLY_ARGUMENTS & arguments.keys():
        raise InputError(f"{name} is a setting of zoo.tune. With zoo.objective, the study is yours to run.")
    tuning_config = TuningConfig.from_arguments({"model": model, "data": data, **arguments}, config)
    tuning_config.validate_options()
    check_device(tuning_config.device)
    [dataset] = read_datasets(tuning_config)
    [task] = build_tasks(dataset, tuning_config, "validation")
    return Objective(SearchSpace.from_config(task, tuning_config), tuning_config.objective_metric, tuning_config.device)


def build_pruning_callback(trial: Trial, reported_step_count: int = 0, may_prune: bool = True) -> ProgressCallback:
    """Return a callback that reports each validation error as a step, and raises `FitCancelled` to prune.

    Args:
        trial: The trial to report to.
        reported_step_count: Steps to skip, because an earlier attempt of the trial reported them.
        may_prune: If false, the callback only reports.
    """
    steps = count()

    def report_validation(progress: TrainingProgress) -> None:
        error = progress.error if progress.kept is None else progress.kept
        if error is None or (step := next(steps)) < reported_step_count or not math.isfinite(error):
            return
        trial.report(error, step)
        if may_prune and progress.share < 1 and trial.should_prune():  # pruning a finished fit saves nothing
            raise FitCancelled

    return report_validation


def record_outcome(trial: Trial, outcome: Outcome, metric: str) -> float:
    """Store the cost or the error of `outcome` in `trial`, and return its `metric`, or NaN if it has none."""
    value = float(outcome.get(metric, math.nan))
    if outcome["status"] == "ok" and not math.isfinite(value):
        outcome, value = {**outcome, "error": f"The validation data gives no {metric}."}, math.nan
    for name in ("seconds", "parameters", "device", "error"):
        if outcome.get(name) is not None:
            trial.set_user_attr(name, outcome[name])
    return value
