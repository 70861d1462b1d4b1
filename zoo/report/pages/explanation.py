"""The figures of an `Explanation`'s summary."""

from typing import Any

import pandas as pd

from zoo.report import charts
from zoo.report.figure import BLUE, LIGHT_GREY, Figure
from zoo.report.formatting import format_count

_MAX_BARS = 20
_SHARE_COLOURS = {"effect": BLUE, "selection weight": LIGHT_GREY}
_VARIABLE_GROUPS = {
    "static": ("Static variables", "what never changes about a series"),
    "encoder": ("Encoder variables", "what is known of the past"),
    "decoder": ("Decoder variables", "what is known of the periods ahead"),
}


def build_explanation_figures(summary: dict[str, Any]) -> list[Figure]:
    """Build a figure for each kind of explanation that `summary`, the result of `Explanation.summary`, contains."""
    figures = []
    if summary.get("inputs"):
        inputs, segments = pd.DataFrame(summary["inputs"]), pd.DataFrame(summary["lookback"])[::-1]
        segment_labels = [
            f"{nearest} to {furthest} ago" if furthest > nearest else f"{nearest} ago"
            for nearest, furthest in zip(segments["nearest"], segments["furthest"], strict=True)
        ]
        figures += [
            Figure(
                "importance-inputs",
                "Which inputs matter",
                "How much the error grows when an input is swapped for that of another time or series. "
                "A whisker that reaches zero means that it may not matter at all.",
                _build_importance_chart(inputs.assign(name=inputs["input"]).head(_MAX_BARS)),
            ),
            Figure(
                "importance-lookback",
                "Which past periods matter",
                "The same, for one stretch of the history at a time.",
                _build_importance_chart(segments.assign(name=segment_labels)),
            ),
        ]
    if "variables" in summary:
        averaging_note = f"averaged over {format_count(summary['series'], 'series')}"
        for part, rows in pd.DataFrame(summary["variables"]).groupby("part", sort=False):
            title, description = _VARIABLE_GROUPS[part]
            rows = rows.nlargest(_MAX_BARS, "effect").rename(columns={"variable": "name"})
            chart = charts.build_bar_chart(
                rows.melt("name", list(_SHARE_COLOURS), "group"), "share", _SHARE_COLOURS, ".0%"
            )
            caption = (
                f"Of {description}, {averaging_note}. The effect is how far each moves this forecast; "
                "the selection weight is a weaker guide. Shares add up to 100 % even where none matters much: "
                "see “Which inputs matter”."
            )
            figures.append(Figure(f"variables-{part}", title, caption, chart))
        attention = pd.DataFrame(summary["attention"])
        rows = pd.DataFrame({"x": -attention["periods_ago"], "y": attention["weight"], "group": "attention"})
        colours = {"attention": BLUE}
        chart = charts.build_line_chart(
            rows, "periods before the forecast", "attention", colours, number_format=".1%", zero=True
        )
        figures.append(
            Figure("attention", "Attention over the look-back", f"Where the model looks, {averaging_note}.", chart)
        )
    return figures


def _build_importance_chart(rows: pd.DataFrame) -> charts.Chart:
    value, margin = rows["importance"], 2 * rows["standard_error"]
    bars = pd.DataFrame({"name": rows["name"], "value": value, "low": value - margin, "high": value + margin})
    return charts.build_bar_chart(bars, "more error when shuffled", number_format=".1~%")
