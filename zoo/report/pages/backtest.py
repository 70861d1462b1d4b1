"""The backtest results on the page of a forecast."""

import numpy as np
import pandas as pd

from zoo.report import charts
from zoo.report.figure import BLUE, LIGHT_GREY, Figure
from zoo.report.formatting import format_amount, format_count, format_percent
from zoo.report.page import Section, Table, Tile
from zoo.report.pages.common import build_series_figures
from zoo.report.pages.forecast_results import ForecastResults

_EXAMPLE_COUNT = 2
_METRICS = {"mae": "MAE", "rmse": "RMSE", "r2": "R²"}


def build_backtest_tiles(results: ForecastResults) -> list[Tile]:
    """Build the tiles of the gain over the baseline and of the coverage; none if `results` has no backtest."""
    if not results.backtest:
        return []
    scores, coverage = results.backtest["scores"], results.backtest["coverage"]
    tiles = []
    for metric, level in (("total_mae", f"{results.aggregate_name}s"), ("mae", f"single {results.period_name}s")):
        model_error, baseline_error = scores["model"][metric], scores["baseline"][metric]
        if baseline_error > 0:
            gain = round(1 - model_error / baseline_error, 2)
            value = f"{format_percent(abs(gain))} {'less' if gain > 0 else 'more'}" if gain else "The same"
            label = f"error {'than' if gain else 'as'} “{results.baseline_label}” in backtests, on {level}"
            tiles.append(Tile(value, label, "good" if gain > 0 else "bad" if gain else ""))
    if np.isfinite(coverage.get("totals", np.nan)):
        window_count_text = format_count(coverage["windows"], f"backtest {results.aggregate_name}")
        label = f"of {window_count_text} fell in range; the aim is {format_percent(results.nominal_coverage)}"
        tone = "bad" if coverage["totals"] < results.nominal_coverage - 0.1 else ""
        tiles.append(Tile(format_percent(coverage["totals"]), label, tone))
    return tiles


def build_backtest_section(results: ForecastResults) -> Section:
    """Build the section on the backtest of `results`, or one that says why there is none."""
    title, backtest = "How well it did", results.backtest
    if not backtest:
        if not results.details:
            reason = "this directory has only the forecast. Run zoo forecast again to get them"
        elif "settings" not in results.manifest:
            reason = "a saved model made this forecast. The report of the run that trained it has them"
        else:
            reason = "the model could not be tested on this history, so the forecast and its ranges are unproven"
        return Section(title, warnings=[f"There are no backtests: {reason}."])
    series_rows, noun = results.series_table.dropna(subset="mae"), results.series_noun
    *earlier_starts, last_start = backtest["starts"]
    starts = (
        f"each of {len(earlier_starts) + 1} starts, {earlier_starts[0]} to {last_start}"
        if earlier_starts
        else last_start
    )
    held_out = format_count(results.manifest["plan"]["held_out"], results.period_name)
    win_count = (series_rows["mae"] < series_rows["baseline_mae"]).sum()
    text = (
        f"The model was first trained without the newest {held_out}"
        f", and asked for {format_count(results.horizon, results.period_name)} from {starts}. "
        f"It was closer than “{results.baseline_label}” for {win_count:,} of the "
        f"{format_count(len(series_rows), noun)} that it could be tested on."
    )
    notes = [
        "These periods also served to choose when a network stops training, and among candidates if there were "
        "several, which flatters the figures a little. The final model has since learnt from them too.",
        "The ranges that are checked here were set on earlier periods alone; those of the forecast are set on all. "
        "Series move together, so coverage over so few windows is a rough guide."
        if backtest["coverage"]
        else "There was no range, or too little history to set it on some periods and check it on later ones.",
        "Errors are pooled in the file's units, so large series count most.",
    ]
    figures = [
        *_build_example_figures(results, series_rows),
        *build_series_figures("", series_rows, noun, aggregate_name=results.aggregate_name),
        *_build_coverage_figures(results),
    ]
    scores = pd.DataFrame(backtest["scores"]).set_axis(
        [results.manifest["plan"]["model"], results.baseline_label], axis=1
    )
    scores.loc[["total_mae", "total_rmse"]] = results.convert_total(scores.loc[["total_mae", "total_rmse"]])
    return Section(title, [text], figures=figures, notes=notes, subsections=[_build_scores_section(scores, results)])


def _build_example_figures(results: ForecastResults, series_rows: pd.DataFrame) -> list[Figure]:
    caption = "The backtest is what the model forecast for periods that it had not been trained on."
    start = max(0, results.lines["backtest"][0] - 7)
    return [
        Figure(
            f"actual-forecast-{rank}",
            f"Actual against forecast: {name}",
            caption,
            results.build_fan_chart(series_index, start),
        )
        for rank, (series_index, name) in enumerate(series_rows["id"].head(_EXAMPLE_COUNT).items(), 1)
    ]


def _build_coverage_figures(results: ForecastResults) -> list[Figure]:
    if not (coverage := results.backtest["coverage"]):
        return []
    rows = pd.DataFrame({"x": range(1, results.horizon + 1), "y": coverage["by_lead"], "group": "covered"})
    x_title = f"{results.period_name}s ahead"
    chart = charts.build_line_chart(
        rows,
        x_title,
        "in range",
        {"covered": BLUE},
        reference_y=results.nominal_coverage,
        number_format=".0%",
        domain=[0, 1],
    )
    caption = (
        f"The range held {format_percent(coverage['periods'])} of single {results.period_name}s and "
        f"{format_percent(coverage['totals'])} of {results.aggregate_name}s. "
        f"The dashed line is the aim, {format_percent(results.nominal_coverage)}."
    )
    return [Figure("coverage", "How often the range held", caption, chart)]


def _build_scores_section(scores: pd.DataFrame, results: ForecastResults) -> Section:
    """Build the table and bar charts of `scores`, which has a column for the model and one for the baseline."""
    metric_titles = {
        f"{prefix}{metric}": f"{label} {level}"
        for prefix, level in (("", f"by {results.period_name}"), ("total_", f"of {results.aggregate_name}s"))
        for metric, label in _METRICS.items()
    }
    colours = dict(zip(scores, (BLUE, LIGHT_GREY), strict=True))
    figures = [
        Figure(
            f"metric-{metric.replace('_', '-')}",
            title,
            "Higher is better; 1 is perfect." if "r2" in metric else "Lower is better.",
            charts.build_bar_chart(
                pd.DataFrame({"name": list(scores), "group": list(scores), "value": row}), title, colours
            ),
        )
        for metric, title in metric_titles.items()
        if (row := scores.loc[metric]).notna().all()
    ]
    rows = [[name, *map(format_amount, column[list(metric_titles)])] for name, column in scores.items()]
    note = "R² over series of different sizes is high for almost any method, so read it beside the baseline's."
    return Section("Scores", tables=[Table(["method", *metric_titles.values()], rows)], figures=figures, notes=[note])
