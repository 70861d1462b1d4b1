"""The terminal tables of a benchmark."""

from collections.abc import Iterator

import pandas as pd
from rich.console import Group, RenderableType

from zoo.report.formatting import format_metric
from zoo.report.terminal.tables import build_number_table

_LONG_HORIZON_TABLES = {"": {"MSE": "mse", "MAE": "mae"}}
_DEMAND_TABLES = {
    "by period": {"MAE": "mae", "RMSE": "rmse", "R²": "r2", "MASE": "mase", "WQL": "wql", "80 % cover": "coverage80"},
    "by total over the horizon": {
        "MAE": "total_mae",
        "RMSE": "total_rmse",
        "R²": "total_r2",
        "80 % cover": "total_coverage80",
    },
}


def build_leaderboard(results: pd.DataFrame) -> Group:
    """Build the tables of each dataset in `results`, the rows of results.csv, best model first within a horizon."""
    is_demand = "total_mae" in results
    sources = [] if is_demand else list(results["published_source"].dropna().unique())
    renderables: list[RenderableType] = []
    for name, rows in results.groupby("data", sort=False):
        first_run, seed_count = rows.iloc[0], rows["seed"].nunique()
        spread = f", mean ± standard deviation of {seed_count} seeds" if seed_count > 1 else ""
        for level, metrics in (_DEMAND_TABLES if is_demand else _LONG_HORIZON_TABLES).items():
            units = level if is_demand else f"in scaled units, setting {first_run['setting']}"
            headers = [
                "horizon",
                *([] if is_demand else ["look-back"]),
                *metrics,
                *(["published MSE"] if sources else []),
                "seconds",
            ]
            table, ranking_metric = build_number_table("model", headers), next(iter(metrics.values()))
            for _, horizon_runs in rows.groupby("horizon", sort=False):
                model_runs = [runs for _, runs in horizon_runs.groupby("model", sort=False)]
                for runs in sorted(
                    model_runs, key=lambda runs: (runs[ranking_metric].isna().any(), runs[ranking_metric].mean())
                ):
                    table.add_row(*_format_cells(runs, list(metrics.values()), sources, is_demand))
                table.add_section()
            renderables += [f"\n{name}: {first_run['split']} error {units}{spread}\n", table]
        if is_demand and (excluded_count := rows["mase_left_out"].dropna().head(1).sum()):
            renderables.append(f"\nMASE leaves out {excluded_count} series that did not change before validation.")
    notes = [f"[{number}] {source}" for number, source in enumerate(sources, 1)]
    return Group(*renderables, *([""] if notes else []), *notes)


def _format_cells(runs: pd.DataFrame, metrics: list[str], sources: list[str], is_demand: bool) -> Iterator[str]:
    first_run, failure_count = runs.iloc[0], (runs["status"] != "ok").sum()
    yield from (first_run["model"], str(first_run["horizon"]), *([] if is_demand else [str(first_run["lookback"])]))
    if failure_count:  # a mean over the successful seeds alone would be biased
        yield from (
            "failed" if len(runs) == 1 else f"{failure_count} of {len(runs)} failed",
            *[""] * (len(metrics) - 1),
        )
    else:
        format_value = format_metric if is_demand else "{:.4f}".format
        for metric in metrics:
            with_spread = len(runs) > 1 and (not is_demand or metric == metrics[0])
            yield format_value(runs[metric].mean()) + (f" ± {format_value(runs[metric].std())}" if with_spread else "")
    if sources:
        is_published = pd.notna(first_run["published_mse"])
        yield (
            f"{first_run['published_mse']:.3f} [{sources.index(first_run['published_source']) + 1}]"
            if is_published
            else ""
        )
    yield "" if failure_count else f"{(runs['fit_seconds'] + runs['predict_seconds']).mean():.1f}"
