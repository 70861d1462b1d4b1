"""The figures of a benchmark: comparisons of its models, and example windows of each."""

from typing import Any

import numpy as np
import pandas as pd

from zoo.report import charts
from zoo.report.figure import BLUE, GREEN, LIGHT_GREY, ORANGE, PALETTE, TEXT_COLOUR, Figure
from zoo.report.pages.ranking import ModelRanking

_MAX_LINES = 6


def build_difference_figures(ranking: ModelRanking) -> list[Figure]:
    """Build the charts of each model's error in `ranking` minus that of the best model and of the baseline."""
    best, label = next(iter(ranking.runs_by_model)), ranking.metrics[ranking.primary_metric]
    figures = []
    for kind, reference in {"best": best, "baseline": ranking.baseline}.items():
        if reference is None or (kind == "baseline" and (reference == best or len(ranking.runs_by_model) < 3)):
            continue
        differences = {
            model: difference
            for model in ranking.runs_by_model
            if (difference := ranking.estimate_difference(model, reference))
        }
        if not differences:
            continue
        rows = pd.DataFrame(differences.values()).assign(
            name=list(differences),
            group=["clear" if difference.is_significant else "could be chance" for difference in differences.values()],
        )
        caption = (
            "95 % intervals on the same windows, by a block bootstrap that allows for their overlap, and for the "
            "seeds if there are several. One that crosses zero could be chance. Each pair is judged alone."
            if rows["low"].notna().any()
            else "The test period holds under three separate horizons, which is too few for an interval."
        )
        chart = charts.build_interval_chart(
            rows, f"{label} minus that of {reference}", {"clear": BLUE, "could be chance": LIGHT_GREY}
        )
        figures.append(
            Figure(ranking.build_figure_name("against", kind), f"Is the gap to {reference} real?", caption, chart)
        )
    return figures


def build_metric_figures(ranking: ModelRanking, colours: charts.Colours) -> list[Figure]:
    """Build a bar chart for each metric of `ranking`, with `colours` by model."""
    figures = []
    for metric, label in ranking.metrics.items():
        rows = pd.DataFrame(
            {"name": model, "group": model, "value": runs[metric].mean()}
            | ({"low": runs[metric].min(), "high": runs[metric].max()} if len(runs) > 1 else {})
            for model, runs in ranking.runs_by_model.items()
        )
        guidance = "The aim is 0.8." if "cover" in metric else f"{'Higher' if 'r2' in metric else 'Lower'} is better."
        caption = guidance + " Whiskers span the seeds." * ("low" in rows)
        if rows["value"].notna().any():
            chart = charts.build_bar_chart(rows, label, colours)
            figures.append(Figure(ranking.build_figure_name("metric", metric), label, caption, chart))
    return figures


def build_training_time_figures(ranking: ModelRanking, colours: charts.Colours) -> list[Figure]:
    """Build the chart of error against training time for `ranking`, with `colours` by model."""
    label, models = ranking.metrics[ranking.primary_metric], list(ranking.runs_by_model)
    seconds = [max(ranking.get_mean(model, "fit_seconds"), 0.01) for model in models]
    rows = pd.DataFrame({"name": models, "group": models, "x": seconds, "y": map(ranking.get_mean, models)})
    chart = charts.build_scatter_chart(rows, "seconds of training", label, colours)
    caption = "Down and to the left is better. A time under a hundredth of a second is shown as that."
    return [Figure(ranking.build_figure_name("time"), "Error against training time", caption, chart)]


def build_lead_time_figures(ranking: ModelRanking, colours: charts.Colours) -> list[Figure]:
    """Build the chart of error by lead time for the best models of `ranking`, with `colours` by model."""
    curves = []
    for model in dict.fromkeys([*list(ranking.runs_by_model)[: _MAX_LINES - 1], *filter(None, [ranking.baseline])]):
        if seed_details := ranking.get_detail_per_seed(model, "by_lead"):
            mean_sums = pd.Series(np.mean([seed["sums"] for seed in seed_details], 0))
            errors = mean_sums / pd.Series(seed_details[0]["counts"])
            curves.append(pd.DataFrame({"x": 1 + seed_details[0]["width"] * errors.index, "y": errors, "group": model}))
    if not curves:
        return []
    chart = charts.build_line_chart(
        pd.concat(curves), "periods ahead", ranking.metrics[ranking.primary_metric], colours, zero=True
    )
    caption = "The best models and the baseline, over all windows and series."
    return [Figure(ranking.build_figure_name("lead"), "Error by lead time", caption, chart)]


def build_window_figures(ranking: ModelRanking, model: str) -> list[Figure]:
    """Build the charts of the typical and worst windows of `model` in `ranking`, for its first seed."""
    figures = []
    examples: dict[str, Any] = next(iter(ranking.get_detail_per_seed(model, "examples")), {})
    unit = "scaled value" if ranking.primary_metric == "mse" else "value"
    for kind, example in examples.items():
        curves = [_decode_line(example["actual"], "actual"), _decode_line(example["scales"]["1"], "forecast")]
        chart = charts.build_line_chart(
            pd.concat(curves), "periods ahead", unit, {"actual": TEXT_COLOUR, "forecast": BLUE}
        )
        caption = (
            f"{example['series']} from {example['start']}: the {'largest' if kind == 'worst' else 'median'} error."
        )
        figures.append(Figure(ranking.build_figure_name(model, kind), f"{model}: {kind} window", caption, chart))
    if len(scales := examples.get("typical", {}).get("scales", {})) > 1:
        example, coarse_to_fine = examples["typical"], sorted(scales, key=int, reverse=True)
        names = {scale: "forecast" if scale == "1" else f"blocks of {scale}" for scale in coarse_to_fine}
        steps = [_decode_step_line(scales[scale], names[scale], example["horizon"]) for scale in coarse_to_fine[:-1]]
        actual = _decode_line(example["actual"], "actual").query("x > 0")
        scale_colours = {**dict(zip(names.values(), [ORANGE, GREEN, *PALETTE[3:]], strict=False)), "forecast": BLUE}
        rows = pd.concat([actual, *steps, _decode_line(scales["1"], "forecast")])
        chart = charts.build_line_chart(rows, "periods ahead", unit, {"actual": LIGHT_GREY, **scale_colours})
        caption = "The typical window. Each scale forecasts means over blocks of periods, and refines the one before."
        figures.append(Figure(ranking.build_figure_name(model, "scales"), f"{model}: coarse to fine", caption, chart))
    return figures


def _decode_line(line: dict[str, Any], group: str) -> pd.DataFrame:
    x = line["first"] + line["step"] * np.arange(len(line["values"]))
    return pd.DataFrame({"x": x, "y": line["values"], "group": group})


def _decode_step_line(line: dict[str, Any], group: str, horizon: int) -> pd.DataFrame:
    """Decode `line` as a step function that is constant from each block's first period to its last."""
    starts = _decode_line(line, group)
    return pd.concat([starts, starts.assign(x=(starts["x"] + line["step"] - 1).clip(upper=horizon))]).sort_values("x")
