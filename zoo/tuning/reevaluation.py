"""Selects the winner. A single validation error is noisy, so the top trials are re-evaluated with more seeds."""

import logging
import math
from functools import partial

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState

from zoo.benchmarking.tasks import Task
from zoo.core.failures import ProgressReporter
from zoo.core.progress import TrainingProgress
from zoo.errors import ZooError
from zoo.parallel.job import Job, Outcome
from zoo.parallel.pool import WorkerPool
from zoo.storage.studies import FINALISTS_ATTR, REEVALUATIONS_ATTR, WINNER_ATTR, format_reevaluation_key
from zoo.tuning.trial_queue import TrialQueue

log = logging.getLogger("zoo")
_MAX_FINALISTS = 3


def reevaluate_top_trials(
    queue: TrialQueue,
    pool: WorkerPool,
    metric: str,
    seeds: range,
    test_task: Task | None,
    report_progress: ProgressReporter | None,
) -> pd.DataFrame:
    """Rank the default and the best trials that beat it by mean validation error, and store the ranking in the study.

    Args:
        queue: The study, whose trials have finished.
        pool: Runs the fits.
        metric: The error to rank by.
        seeds: The first is the seed that the trials have already run with.
        test_task: Scores the winner and the default only. None skips the test.
        report_progress: Called during each fit.

    Returns:
        The rows of `finalists.csv`, the winner first.
    """
    study, complete = queue.study, queue.get_trials(TrialState.COMPLETE)
    if not complete:
        errors = [trial.user_attrs["error"] for trial in queue.get_trials() if "error" in trial.user_attrs]
        raise ZooError(f"No trial has succeeded. {errors[0] if errors else ''}".strip())
    default_trials = [trial for trial in complete if trial.number == 0]
    ranked = sorted(complete, key=lambda trial: (trial.values, trial.number))
    finalists = [
        *default_trials,
        *ranked[: ranked.index(default_trials[0]) if default_trials else None][:_MAX_FINALISTS],
    ]

    evaluate = partial(_evaluate_trials, queue, pool, metric, report_progress)
    extra_errors = evaluate("validation", queue.search_space.task, finalists, seeds[1:])
    values = np.array([[trial.value, *row] for trial, row in zip(finalists, extra_errors, strict=True)], float)
    table = pd.DataFrame(
        {
            "number": [trial.number for trial in finalists],
            "role": ["finalist" if trial.number else "default" for trial in finalists],
            "validation": values.mean(1),  # NaN, which sorts last, if any seed failed
            "validation_std": pd.DataFrame(values).std(axis=1, skipna=False),
            "seeds": len(seeds),
            "test": math.nan,
        }
    ).sort_values("validation", kind="stable")
    winner = finalists[table.index[0]]
    table.loc[table.index[0], "role"] = "winner" if winner.number else "default and winner"
    if test_task is not None:
        tested = list({trial.number: trial for trial in [winner, *default_trials]}.values())
        for trial, [value] in zip(tested, evaluate("test", test_task, tested, seeds[:1]), strict=True):
            table.loc[table["number"] == trial.number, "test"] = value
    study.set_user_attr(WINNER_ATTR, winner.number)
    study.set_user_attr(FINALISTS_ATTR, table.astype(object).where(table.notna(), None).to_dict("records"))
    return table.reset_index(drop=True)


def _evaluate_trials(
    queue: TrialQueue,
    pool: WorkerPool,
    metric: str,
    report_progress: ProgressReporter | None,
    split: str,
    task: Task,
    trials: list[FrozenTrial],
    seeds: range,
) -> list[list[float]]:
    """Return the errors by trial and seed, NaN for failures. Each is cached in the study as soon as it is known."""
    study, jobs = queue.study, []
    stored_errors = study.user_attrs.get(REEVALUATIONS_ATTR, {})
    labels = [[format_reevaluation_key(trial.number, seed, split) for seed in seeds] for trial in trials]

    def store_error(label: str, outcome: Outcome) -> None:
        if math.isfinite(value := outcome.get(metric, math.nan)):
            stored_errors[label] = value
            study.set_user_attr(REEVALUATIONS_ATTR, stored_errors)
            log.info(f"{label}: {metric.upper()} {value:.4f} in {outcome['seconds']:.1f} s")
        else:
            log.warning(f"{label} failed: {outcome.get('error', f'the data gives no {metric}.')}")

    def forward_progress(label: str, progress: TrainingProgress) -> None:
        if report_progress:
            report_progress(label, progress.share)

    for trial, row in zip(trials, labels, strict=True):
        for seed, label in zip(seeds, row, strict=True):
            if label not in stored_errors:
                model_config = queue.search_space.build_trial_model_config(trial, task, seed)
                jobs.append(Job(task, model_config, partial(forward_progress, label), partial(store_error, label)))
    pool.run_jobs(jobs)
    return [[stored_errors.get(label, math.nan) for label in row] for row in labels]


def estimate_seed_noise(finalists: pd.DataFrame) -> float:
    """Return the standard deviation of the validation error between seeds, pooled over the `finalists` table."""
    return math.sqrt((finalists["validation_std"] ** 2).mean())
