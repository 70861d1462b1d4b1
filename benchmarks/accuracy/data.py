"""The datasets of the tables. The long-horizon ones are found as `zoo bench` finds them."""

import os
from functools import cache
from pathlib import Path

import zoo

DEMAND_DIRECTORY_VARIABLE = "ZOO_TEST_DEMAND_DIR"
DEMAND_FILES = {
    "pharmacy": ("pharma_salesdaily.csv", {}),
    "bakery": ("french_bakery_transactions.csv.gz", {}),
    "retail": ("online_retail_ii_transactions.csv.gz", {}),
    "m5": ("m5_small_daily.csv", {"time": "ds", "id": "unique_id", "value": "y"}),
}
SYNTHETIC, SYNTHETIC_SEEDS = "synthetic", range(10, 16)


def load_dataset(run):
    """Return the dataset of `run`: a synthetic sample, a file, or a file up to the end of one fold."""
    if run.task.data == SYNTHETIC:
        return zoo.read(zoo.sample(60, seed=SYNTHETIC_SEEDS[run.part]), id="product_no", value="quantity")
    dataset = _read_dataset(run.task.data)
    return _truncate_to_fold(dataset, run) if run.row.refitted else dataset


@cache
def _read_dataset(name):
    if name not in DEMAND_FILES:
        return zoo.read(name)
    file, read_options = DEMAND_FILES[name]
    if DEMAND_DIRECTORY_VARIABLE not in os.environ:
        raise zoo.InputError(f"Set {DEMAND_DIRECTORY_VARIABLE} to the directory that holds {file}.")
    return zoo.read(Path(os.environ[DEMAND_DIRECTORY_VARIABLE], file), kind="demand", **read_options)


def _truncate_to_fold(dataset, run):
    """Keep the series and windows of a single fit over all folds. Validation folds precede the test folds."""
    horizon, fold_count = run.task.horizon, run.task.bench_keywords["folds"]
    is_validation = run.split == "validation"
    first_origin = len(dataset.frame) - fold_count * horizon * (1 + is_validation)
    top_series = dataset.select_largest(run.task.bench_keywords["top"], before=first_origin - horizon)
    return top_series.truncate_history(first_origin + (run.part + 1 + is_validation) * horizon)
