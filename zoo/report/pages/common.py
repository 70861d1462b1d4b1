"""The figures and sections that several pages share."""

from typing import Any

import pandas as pd

from zoo.report import charts
from zoo.report.figure import BLUE, LIGHT_GREY, Figure
from zoo.report.formatting import format_fields
from zoo.report.page import Section

_MAX_POINTS, _MAX_BARS = 500, 12
_SUMMARY_LABELS = {
    "filled": "periods filled",
    "floored": "negative periods set to 0",
    "total": "sum of the values as read",
    "late": "series that start late",
    "discontinued": "series that end early",
    "closed": "periods with no sale or value",
    "values": "values read",
    "missing": "empty cells",
    "incomplete": "incomplete last period",
}


def build_loss_figures(name: str, title: str, losses: dict[str, list[Any]]) -> list[Figure]:
    """Build the figure `name`, headed `title`, of a result of `summarize_losses`; none if `losses` is empty."""
    rows = pd.DataFrame(losses or {"check": []}).melt("check", var_name="group", value_name="y").dropna()
    if rows.empty:
        return []
    rows = rows.rename(columns={"check": "x"}).astype({"y": float})
    chart = charts.build_line_chart(rows, "validation check", "loss", {"training": LIGHT_GREY, "validation": BLUE})
    caption = (
        "Lower is better. The two may use different losses, so compare their shapes rather than their heights."
        if rows["group"].nunique() > 1
        else "Lower is better. This model reports only its validation loss."
    )
    return [Figure(name, title, caption, chart)]


def build_series_figures(
    name_prefix: str, items: pd.DataFrame, noun: str, title_suffix: str = "", aggregate_name: str = "total"
) -> list[Figure]:
    """Build the figures that compare series by their totals and errors; none for a single series.

    Args:
        name_prefix: Prepended to the figure names.
        items: A row per series, with `id`, `mae`, `rmse`, `actual_total` and `forecast_total`.
        noun: What a series is called, such as "product".
        title_suffix: Appended to the figure titles.
        aggregate_name: "total" or "mean".
    """
    if len(items) < 2:
        return []
    # Ranking by actuals alone would favour the series that happened to exceed their forecast.
    items = items.assign(size=items["actual_total"] + items["forecast_total"]).sort_values("size", ascending=False)
    largest = items.dropna(subset="actual_total").head(_MAX_BARS)
    totals = largest[["id", "actual_total", "forecast_total"]].set_axis(["name", "actual", "forecast"], axis=1)
    totals = totals.melt("name", var_name="group")
    plotted = items.dropna(subset="mae").head(_MAX_POINTS)
    errors = plotted[["id", "mae", "rmse"]].set_axis(["name", "x", "y"], axis=1)

    def describe_truncation(count: int) -> str:
        return f" The {count} largest of {len(items):,} are shown." if count < len(items) else ""

    figures = [
        Figure(
            f"{name_prefix}totals",
            f"Actual and forecast {aggregate_name}s{title_suffix}",
            f"The {aggregate_name} of each {noun} over a test window, averaged over the windows."
            f"{describe_truncation(len(largest))}",
            charts.build_bar_chart(totals, aggregate_name, {"actual": LIGHT_GREY, "forecast": BLUE}),
        ),
        Figure(
            f"{name_prefix}mae-rmse",
            f"MAE against RMSE{title_suffix}",
            f"A dot per {noun}. MAE is its usual miss in a period; RMSE weighs large misses more, so a dot far above "
            f"the line has rare, large ones.{describe_truncation(len(plotted))}",
            charts.build_parity_chart(errors, "MAE", "RMSE"),
        ),
    ]
    return [figure for figure in figures if figure.chart["data"]["values"]]


def build_data_section(title: str, summary: dict[str, Any]) -> Section:
    """Build the section `title` from `summary`, the result of `Dataset.summary`."""
    columns = {f"{role} column": names for role, names in summary.get("columns", {}).items()}
    labelled = {_SUMMARY_LABELS.get(name, name): value for name, value in summary.items()}
    imputation_note = (
        "A period with no sale counts as 0, once a product has sold. So does one with more returns than sales."
        if summary.get("kind") == "demand"
        else "A gap is filled from the past for the model's input, and is never scored."
    )
    if columns.get("past column") or columns.get("future column"):
        imputation_note += " A gap in a past or future column takes its last known value."
    return Section(
        title,
        [imputation_note, *map(_format_sentence, summary.get("notes", []))],
        list(map(_format_sentence, summary.get("suspects", []))),
        facts=format_fields({**labelled, **columns}, exclude=("columns", "notes", "suspects", "fingerprint")),
    )


def build_settings_section(manifest: dict[str, Any], **extra_fields: Any) -> Section:
    """Build the section that lists the settings and versions in `manifest`, and `extra_fields`."""
    facts = format_fields({**manifest.get("settings", {}), **extra_fields, "versions": manifest.get("versions")})
    return Section("Settings", facts=facts, notes=["run.json, beside this page, has every option."])


def _format_sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + "." * (not text.endswith((".", "?")))
