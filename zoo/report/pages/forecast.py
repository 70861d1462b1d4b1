"""The page of a forecast, for a reader who knows no machine learning."""

from pathlib import Path
from typing import Any

import pandas as pd

from zoo.report import charts
from zoo.report.figure import Figure
from zoo.report.files import pack_array, read_table
from zoo.report.formatting import format_amount, format_count, format_percent
from zoo.report.page import Page, Section, Table, Tile
from zoo.report.pages.backtest import build_backtest_section, build_backtest_tiles
from zoo.report.pages.common import build_data_section, build_loss_figures, build_settings_section
from zoo.report.pages.explanation import build_explanation_figures
from zoo.report.pages.forecast_results import ForecastResults
from zoo.report.pages.members import build_members_section

_TOP_SERIES_COUNT = 10
_MAX_LISTED_SERIES, _MAX_EMBEDDED_VALUES = 20_000, 1_800_000  # about 2 MB and 10 MB


def build_forecast_page(directory: Path, manifest: dict[str, Any]) -> Page:
    """Build the page of the forecast in `directory`, whose run.json is `manifest`."""
    results, data, plan = ForecastResults.from_directory(directory, manifest), manifest["data"], manifest["plan"]
    data_section = build_data_section("How the file was read", data)
    data_section.facts["series forecast"] = f"{len(results.totals):,}"
    members = build_members_section(f"What {plan['model']} chose", manifest.get("members", []))
    sections = [
        _build_overview_section(results),
        _build_series_browser_section(results),
        build_backtest_section(results),
        _build_explanation_section(results),
        members,
        data_section,
    ]
    settings_section = build_settings_section(manifest, **plan)
    if len(set(manifest.get("settings", {}).get("model", ()))) > 1 and (directory / "comparison.csv").exists():
        settings_section.subsections.append(
            _build_candidates_section(read_table(directory / "comparison.csv"), results)
        )
    first_time, last_time = results.totals[["time", "end"]].iloc[0]
    method_label = plan["model"] if (results.totals["method"] == plan["model"]).any() else "simple rules"
    subtitle = (
        f"{format_count(len(results.totals), results.series_noun)}, "
        f"{format_count(results.horizon, results.period_name)} ahead: "
        f"{first_time} to {last_time}. Made by {method_label} from the history since {data['start']}."
    )
    return Page("Forecast", data["name"], subtitle, [*filter(None, sections), settings_section])


def _build_overview_section(results: ForecastResults) -> Section:
    series_table, noun = results.series_table, results.series_noun
    horizon_text = format_count(results.horizon, results.period_name)
    quantity_label = f"{results.aggregate_name} over the next {horizon_text}"
    is_truncated = len(series_table) > _TOP_SERIES_COUNT
    truncation_note = f"The {_TOP_SERIES_COUNT} largest of {format_count(len(series_table), noun)}. " * is_truncated
    range_note = (
        f" The line is its range, meant to hold {format_percent(results.nominal_coverage)} of outcomes."
        if results.bound_columns
        else ""
    )
    largest = series_table.head(_TOP_SERIES_COUNT)
    rows = largest.rename(columns={"id": "name"}).filter(["name", "value", "low", "high"])
    figure = Figure(
        "expected",
        f"Expected {quantity_label}",
        f"{truncation_note}The bar is the forecast.{range_note}",
        charts.build_bar_chart(rows, results.unit),
    )

    formatted = results.format_numbers(largest)
    columns = {noun: largest["id"].tolist(), f"expected {results.aggregate_name}": formatted["value"]}
    if results.bound_columns:
        columns["range"] = [f"{low} to {high}" for low, high in zip(formatted["low"], formatted["high"], strict=True)]
    if results.backtest:
        columns[f"usual miss per {results.period_name}"] = formatted["mae"]
        columns[f"miss of “{results.baseline_label}”"] = formatted["baseline_mae"]
    total = Tile(format_amount(series_table["value"].sum()), f"{results.unit} expected in all, over {horizon_text}")
    tiles = [total] if results.is_demand else []
    has_suspect_data = bool(results.manifest["data"].get("suspects"))
    is_untested = bool(results.details and "settings" in results.manifest and not results.backtest)
    fallback_counts = series_table["method"][series_table["method"].str.startswith("fallback")].value_counts()
    notes = [
        f"{format_count(count, noun)} got a simple rule instead of the model: {method.partition(': ')[2]}."
        for method, count in fallback_counts.items()
    ]
    if results.bound_columns and (
        out_of_range_count := (~largest["value"].between(largest["low"], largest["high"])).sum()
    ):
        notes.append(
            f"For {out_of_range_count} of these the forecast lies outside its range. "
            "The range allows for past misses, which were mostly to one side."
        )
    return Section(
        "What to expect",
        warnings=["Parts of the file look doubtful: see “How the file was read”."] * has_suspect_data
        + ["This forecast could not be tested on the history, so take it as a rough guide."] * is_untested,
        tiles=tiles + build_backtest_tiles(results),
        tables=[Table(list(columns), pd.DataFrame(columns).to_numpy().tolist())],
        figures=[figure],
        notes=notes,
    )


def _build_series_browser_section(results: ForecastResults) -> Section:
    """Embed the data of the listed series. page.js reuses the chart of the first series for each of them."""
    values_per_series = sum(values.shape[1] for _, values in results.lines.values())
    listed = results.series_table.head(min(_MAX_LISTED_SERIES, max(1, _MAX_EMBEDDED_VALUES // values_per_series)))
    labels = pd.DataFrame(results.details.get("labels", {}), range(len(results.totals))).loc[listed.index]
    descriptions = [" · ".join(f"{name} {text}" for name, text in row.items()) for row in labels.to_dict("records")]
    series_browser = {
        "ids": listed["id"].tolist(),
        "labels": descriptions or [""] * len(listed),
        "methods": listed["method"].where(listed["method"].str.startswith("fallback"), "").tolist(),
        "numbers": results.format_numbers(listed),
        "lines": {
            name: {"start": start, **pack_array(values[listed.index])}
            for name, (start, values) in results.lines.items()
        },
        "chart": results.build_fan_chart(listed.index[0]),
        "aggregate": "in all" if results.is_demand else "on average",
        "period": results.period_name,
        "baseline": results.baseline_label if results.backtest else "",
    }
    notes = []
    if len(listed) < len(results.totals):
        notes.append(f"The {len(listed):,} largest are listed here; totals.csv has all {len(results.totals):,}.")
    if results.is_demand:
        notes.append(
            f"Place orders by the total. The line shows the middle outcome of each {results.period_name}, "
            "and where sales come in bursts those add up to too little."
        )
    return Section(f"Every {results.series_noun}", series_browser=series_browser, notes=notes)


def _build_explanation_section(results: ForecastResults) -> Section | None:
    figures = build_explanation_figures(results.details.get("explanation", {}))
    figures += build_loss_figures("loss", "Loss during training", results.details.get("losses", {}))
    text = "What the model relies on, which is not the same as what causes the outcome."
    return Section("What drives it", [text], figures=figures) if figures else None


def _build_candidates_section(comparison: pd.DataFrame, results: ForecastResults) -> Section:
    comparison = comparison.assign(total_mae=results.convert_total(comparison["total_mae"]))
    metrics = {"quantile loss": "wql", "MAE": "mae", f"MAE of {results.aggregate_name}s": "total_mae"}
    rows = [
        [row["model"], *(format_amount(row[name]) for name in metrics.values())] for _, row in comparison.iterrows()
    ]
    failures = [f"{row.model} failed: {row.error}" for row in comparison.dropna(subset="error").itertuples()]
    text = "Each was backtested, and the one with the lowest quantile loss made the forecast."
    return Section("Candidates", [text], failures, tables=[Table(["model", *metrics], rows, best_row=0)])
