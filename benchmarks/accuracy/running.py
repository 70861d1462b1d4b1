"""Executes runs through `zoo.bench`, one at a time."""

import json
from importlib.metadata import version

import zoo
from benchmarks.accuracy.data import load_dataset


def execute_missing_runs(runs, store, device, overwrite):
    """Execute on `device` the `runs` that `store` lacks, or all of them if `overwrite`.

    Returns:
        Whether all succeeded. A failed run is not stored, so the next command retries it.
    """
    succeeded = True
    for run in runs:
        with store.lock_run(run.key) as is_acquired:
            if is_acquired and (overwrite or not store.has_result(run.key)):
                outcome = _execute_run(run, device)
                if outcome.pop("status") == "ok":
                    store.save_result(run.key, outcome)
                else:
                    succeeded = False
    return succeeded


def _execute_run(run, device):
    model, options = run.row.spec.name, {**run.row.build_options(), **run.overrides}
    results = zoo.bench(
        model,
        load_dataset(run),
        **{**run.task.bench_keywords, **({"folds": 1} if run.row.refitted else {})},
        horizons=run.task.horizon,
        preset=run.row.preset,
        options={f"{model}.{name}": value for name, value in options.items()},
        seed=run.seed,
        split=run.split,
        device=device,
    )
    outcome = results[results["model"] == model].iloc[0].drop(["published_mse", "published_source"], errors="ignore")
    metadata = {"options": json.dumps(options), "threads": _get_thread_count(), "version": version("darts-zoo")}
    return {**outcome.dropna().to_dict(), **metadata}


def _get_thread_count():
    import torch

    return torch.get_num_threads()
