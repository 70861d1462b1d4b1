"""The tables and the manifest of a benchmark."""

from typing import Any

import pandas as pd

from zoo.benchmarking.config import BenchmarkConfig
from zoo.benchmarking.plan import Run
from zoo.forecasting.evaluation import METRICS
from zoo.io.output import get_versions

Outcomes = dict[int, dict[str, Any]]
"""By the index of the run."""

_LEADING_COLUMNS = [
    *("data", "model", "horizon", "lookback", "seed", "windows", "mse", "mae"),
    *("fit_seconds", "predict_seconds", "parameters", "device", "status"),
]
_PROTOCOL_COLUMNS = {
    "long-horizon": ["setting", "published_mse", "published_source"],
    "demand": [*METRICS, "mase_left_out", "fallbacks"],
}
_INTEGER_COLUMNS = ("windows", "parameters", "mase_left_out", "fallbacks")


def _get_key_columns(run: Run) -> dict[str, Any]:
    return {
        "data": run.dataset.name,
        "model": run.spec.name,
        "horizon": run.model_config.horizon,
        "lookback": run.model_config.lookback,
        "seed": run.model_config.seed,
    }


def build_results_table(outcomes: Outcomes, runs: list[Run], config: BenchmarkConfig) -> pd.DataFrame:
    """Return the rows of `results.csv`: one for each of `runs` in `outcomes`, with the columns of `config.protocol`."""
    common, rows = {"setting": config.setting, "split": config.split, "preset": config.preset}, []
    for index, outcome in sorted(outcomes.items()):
        published = runs[index].published
        published_columns = {"published_mse": published.mse, "published_source": published.source} if published else {}
        rows.append({**_get_key_columns(runs[index]), **outcome, **common, **published_columns})
    results = pd.DataFrame(
        rows, columns=[*_LEADING_COLUMNS, *_PROTOCOL_COLUMNS[config.protocol], "split", "preset", "error"]
    )
    return results.astype({name: "Int64" for name in _INTEGER_COLUMNS if name in results})


def build_items_table(outcomes: Outcomes, runs: list[Run]) -> pd.DataFrame:
    """Return the rows of `items.csv`: one per series for each of `runs` in `outcomes`. Only demand runs have any."""
    parts = [
        pd.DataFrame({**_get_key_columns(runs[index]), **outcome["items"]})
        for index, outcome in sorted(outcomes.items())
        if "items" in outcome
    ]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def build_manifest(runs: list[Run], filenames: list[str], config: BenchmarkConfig) -> dict[str, Any]:
    """Return the content of `run.json` for `runs` under `config`. `filenames` names each run's file in `runs/`."""
    datasets = {run.dataset.name: run.dataset for run in runs}
    return {
        "versions": get_versions(),
        "settings": config.model_dump(exclude={"data", "out", "cluster"}),
        "seeds": sorted({run.model_config.seed for run in runs}),
        "data": {
            name: {"fingerprint": dataset.fingerprint, "recognised_as": dataset.benchmark, **dataset.summary()}
            for name, dataset in datasets.items()
        },
        "runs": [
            {**_get_key_columns(run), "options": run.options.model_dump(mode="json"), "stored": filename}
            for run, filename in zip(runs, filenames, strict=True)
        ],
    }
