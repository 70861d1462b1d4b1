"""`zoo.tune`."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import optuna

from zoo.benchmarking.plan import read_datasets
from zoo.benchmarking.tasks import build_tasks
from zoo.core.device import check_device
from zoo.core.failures import ProgressReporter
from zoo.io.output import get_versions
from zoo.parallel.pool import open_worker_pool
from zoo.storage.studies import WINNER_ATTR
from zoo.tuning.config import TuningConfig
from zoo.tuning.output import prepare_output_directory, write_study_output
from zoo.tuning.proposal import require_valid_params
from zoo.tuning.reevaluation import estimate_seed_noise, reevaluate_top_trials
from zoo.tuning.results import StudyResults, summarize_study
from zoo.tuning.runner import TrialRunner
from zoo.tuning.search_space import SearchSpace
from zoo.tuning.storage import open_storage
from zoo.tuning.storage_url import format_storage_url, resolve_storage_url
from zoo.tuning.trial_queue import TrialQueue


def tune(
    model: str | None = None,
    data: Any = None,
    *,
    config: str | os.PathLike[str] | None = None,
    progress: ProgressReporter | None = None,
    **arguments: Any,
) -> optuna.Study:
    """Search a model's options on validation data.

    Args:
        model: The name of the model to tune.
        data: A dataset's name, a file or a frame.
        config: A TOML file of arguments, which the explicit ones override.
        progress: Called with a label of the current fit and the completed fraction.
        **arguments: The flags of `zoo tune`, with `options={"layers": 2}` for `--set`, and `space` for the ranges of
            a config file. Without `out` or `storage`, the study is kept in memory and nothing is written.

    Returns:
        The Optuna study. Its `user_attrs` have the `finalists` and the number of the `winner`, which is not always
        `best_trial`.
    """
    return run_study(TuningConfig.from_arguments({"model": model, "data": data, **arguments}, config), progress)[0]


def run_study(config: TuningConfig, progress: ProgressReporter | None = None) -> tuple[optuna.Study, StudyResults]:
    """Run or resume the study that `config` describes, reporting to `progress`, and write its output files."""
    deadline = time.monotonic() + (config.timeout or math.inf)
    config.validate_options()
    check_device(config.device, is_local=not config.cluster)
    output_directory, url = config.out, resolve_storage_url(config.storage, config.out)
    [dataset] = read_datasets(config)
    [validation_task] = build_tasks(dataset, config, "validation")
    [test_task] = build_tasks(dataset, config, "test") if config.split == "test" else [None]
    search_space, metric = SearchSpace.from_config(validation_task, config), config.objective_metric
    study_name = config.study or search_space.spec.name
    manifest = {
        "versions": get_versions(),
        "settings": config.model_dump(exclude={"data", "out", "storage", "cluster"}),
        "storage": url and format_storage_url(url),
        "study": study_name,
        "model": search_space.spec.name,
        "metric": metric,
        "horizon": validation_task.horizon,
        "seeds": list(config.seed_range),
        "data": {dataset.name: {"fingerprint": dataset.fingerprint, **dataset.summary()}},
    }
    with _suppress_optuna_logs(), ExitStack() as stack:
        require_valid_params(search_space)
        # SQLite needs the directory first. With a server, connect first, so that a failure creates no directory.
        uses_server = url is not None and url.drivername != "sqlite"
        if output_directory and not uses_server:
            prepare_output_directory(output_directory)
        backend, locks = stack.enter_context(open_storage(url))
        if output_directory and uses_server:
            prepare_output_directory(output_directory)
        pool = stack.enter_context(open_worker_pool(config.workers, config.cluster, config.device, config.trials))
        queue = TrialQueue.open_study(backend, locks, study_name, search_space, config, dataset.fingerprint)
        TrialRunner(queue, config.trials, metric, config.prune, deadline, progress).run_trials(pool)
        with locks.hold_lock(f"{study_name}/finals"):  # one command computes the errors; the others read them
            finalists = reevaluate_top_trials(queue, pool, metric, config.seed_range, test_task, progress)
        results = summarize_study(queue.search_space, queue.get_trials(), finalists, metric)
        seed_noise = estimate_seed_noise(finalists)
        selection = {
            "winner": queue.study.user_attrs[WINNER_ATTR],
            "seed_noise": seed_noise if math.isfinite(seed_noise) else None,
        }
    if output_directory:
        write_study_output(
            output_directory,
            {**manifest, "searched": list(queue.search_space.dimensions), **selection},
            results.encode_files(),
        )
    return queue.study, results


@contextmanager
def _suppress_optuna_logs() -> Iterator[None]:
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(level)
