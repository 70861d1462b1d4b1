"""`zoo.bench`: executes the planned runs, reusing stored results."""

import logging
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from zoo.benchmarking.config import BenchmarkConfig
from zoo.benchmarking.identity import build_run_identity
from zoo.benchmarking.output import open_output_directory, write_manifest, write_tables
from zoo.benchmarking.plan import plan_runs
from zoo.benchmarking.results import Outcomes, build_items_table, build_manifest, build_results_table
from zoo.core.failures import ProgressReporter, log_outcome
from zoo.core.progress import TrainingProgress
from zoo.modeling.factory import get_model_device
from zoo.parallel.job import Job, Outcome
from zoo.parallel.pool import open_worker_pool
from zoo.storage.benchmark_runs import get_run_filename, read_run_outcome, write_run_outcome

log = logging.getLogger("zoo")


def bench(
    models: str | Sequence[str] | None = None,
    data: Any = None,
    *,
    config: str | os.PathLike[str] | None = None,
    progress: ProgressReporter | None = None,
    **arguments: Any,
) -> pd.DataFrame:
    """Compare models under one protocol.

    Args:
        models: Model names, or "all". The protocol's baselines are always added.
        data: A dataset's name, a file or a frame, or a list of those.
        config: A TOML file of arguments, which the explicit ones override.
        progress: Called with a label of the current run and the completed fraction.
        **arguments: The flags of `zoo bench`, with `options={"patchtst.layers": 2}` for `--set`. Nothing is written
            unless `out` is given.

    Returns:
        The rows of `results.csv`. A model that fails does not raise: its row has the status "failed" and an `error`.
        Under the demand protocol, `pd.DataFrame(results.attrs["items"])` has the rows of `items.csv`.
    """
    return run_benchmark(
        BenchmarkConfig.from_arguments({"models": models, "data": data, **arguments}, config), progress
    )


def run_benchmark(config: BenchmarkConfig, progress: ProgressReporter | None = None) -> pd.DataFrame:
    """Run or resume the benchmark that `config` describes, reporting to `progress`. Returns the table of `bench`."""
    runs = plan_runs(config)
    # One local worker by default, because timings on shared cores are not comparable.
    worker_count = config.workers or (None if config.cluster else 1)
    with (
        open_worker_pool(worker_count, config.cluster, config.device, len(runs)) as pool,
        open_output_directory(config.out) as directory,
    ):
        identities = [build_run_identity(run, config, get_model_device(run.spec.name, pool.device)) for run in runs]
        outcomes: Outcomes = {}

        def update_tables() -> None:
            if directory:
                write_tables(directory, build_results_table(outcomes, runs, config), build_items_table(outcomes, runs))

        def record_outcome(index: int, outcome: Outcome) -> None:
            outcomes[index] = log_outcome(str(runs[index]), outcome)
            if directory and outcome["status"] == "ok":
                write_run_outcome(directory, identities[index], outcome)
            update_tables()

        def forward_progress(index: int, fit_progress: TrainingProgress) -> None:
            if progress:
                progress(str(runs[index]), (len(outcomes) + fit_progress.share) / len(runs))

        if directory:
            outcomes |= {
                index: outcome
                for index, identity in enumerate(identities)
                if (outcome := read_run_outcome(directory, identity))
            }
            if outcomes:
                log.info(f"Reusing {len(outcomes)} of {len(runs)} results from {config.out}")
            write_manifest(directory, build_manifest(runs, list(map(get_run_filename, identities)), config))
            update_tables()
        pool.run_jobs(
            Job(run.task, run.model_config, partial(forward_progress, index), partial(record_outcome, index))
            for index, run in enumerate(runs)
            if index not in outcomes
        )
    table = build_results_table(outcomes, runs, config)
    table.attrs["items"] = build_items_table(outcomes, runs).to_dict("list")
    return table
