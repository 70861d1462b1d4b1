"""The terminal tables of a dataset and of its forecast."""

from typing import Any

import pandas as pd
from rich.console import Group, RenderableType
from rich.table import Table

from zoo.frequency import format_time
from zoo.report.formatting import format_amount, format_metric
from zoo.report.terminal.tables import build_number_table

_MAX_ROWS = 20


def build_dataset_table(summary: dict[str, Any]) -> Table:
    """Build a table of `summary`, the result of `Dataset.summary`."""
    table = Table.grid(padding=(0, 2))
    for name, value in {**summary, **summary["columns"]}.items():
        if name != "columns" and value not in (None, []):
            if isinstance(value, list):
                value = ("\n" if name in ("notes", "suspects") else ", ").join(value)
            table.add_row(name.replace("_", " "), value if isinstance(value, str) else f"{value:,.15g}")
    return table


def build_forecast_summary(forecast: pd.DataFrame, totals: pd.DataFrame, is_demand: bool) -> Group:
    """Build a table of the largest totals, and count the series by forecast method.

    Args:
        forecast: The rows of forecast.csv.
        totals: The rows of totals.csv.
        is_demand: If false, means over the horizon are shown instead of totals.
    """
    horizon = len(forecast) // len(totals)
    value_columns = ["forecast", *totals.filter(regex=r"^q\d")]
    table = build_number_table("id", [*value_columns, "method"])
    for _, row in totals.nlargest(_MAX_ROWS, "forecast").iterrows():
        sums = row[value_columns].astype(float)
        means = (format_amount(value / horizon, range_width=(sums.max() - sums.min()) / horizon) for value in sums)
        table.add_row(row["id"], *((f"{value:,.1f}" for value in sums) if is_demand else means), row["method"])
    start, end = (format_time(totals[name].iloc[0]) for name in ("time", "end"))
    truncation_note = f"; the {_MAX_ROWS} largest of {len(totals):,}" if len(totals) > _MAX_ROWS else ""
    methods = ", ".join(f"{count:,} by {method}" for method, count in totals["method"].value_counts().items())
    return Group(
        f"\n{'Total demand' if is_demand else 'Mean'} from {start} to {end}{truncation_note}\n",
        table,
        f"\nSeries: {methods}",
    )


def build_comparison_table(comparison: pd.DataFrame) -> RenderableType:
    """Build a table of the backtest scores in `comparison`, whose first row is the selected model."""
    metrics = {
        "WQL": "wql",
        "MAE": "mae",
        "total MAE": "total_mae",
        "80 % cover": "coverage80",
        "total cover": "total_coverage80",
    }
    table = build_number_table("model", metrics)
    for _, row in comparison.iterrows():
        table.add_row(
            row["model"],
            *([format_metric(row[name]) for name in metrics.values()] if row["status"] == "ok" else ["failed"]),
        )
    best = comparison.iloc[0]
    return Group(
        f"\nBacktests on the last {best['windows']:.0f} horizons chose {best['model']}, by quantile loss\n", table
    )
