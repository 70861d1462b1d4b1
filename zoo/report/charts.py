"""Builds Vega-Lite charts. User text goes only into data and titles, never into a field name or an expression."""

import json
from collections.abc import Mapping
from typing import Any

import pandas as pd

from zoo.report.figure import BLUE, DARK_GREY, LIGHT_BLUE, LIGHT_GREY, ORANGE, TEXT_COLOUR

Chart = dict[str, Any]
Colours = Mapping[str, str]
_HEIGHT, _NUMBER_FORMAT, _MAX_LEGEND_ENTRIES = 230, ",.4~r", 8
_NAME_AXIS = {
    **{"field": "name_index", "type": "ordinal", "title": None, "scale": {"type": "band", "paddingInner": 0.3}},
    "axis": {"labelColor": TEXT_COLOUR, "labelExpr": "names[datum.value]"},
}


def _build_chart(rows: pd.DataFrame, layers: list[Chart], height: int = _HEIGHT, **encoding: Any) -> Chart:
    values = json.loads(rows.to_json(orient="records", double_precision=15))  # NaN becomes null
    return {"data": {"values": values}, "height": height, "encoding": encoding, "layer": layers}


def _encode_number(field: str, title: str | None, number_format: str | None = None, **scale: Any) -> Chart:
    axis = {"format": number_format} if number_format else {}
    if number_format == "d":
        axis["labelExpr"] = "datum.value % 1 ? '' : datum.label"
    if scale.get("type") == "log":
        scale.pop("zero", None)
    return {"field": field, "type": "quantitative", "title": title, "scale": scale, "axis": axis}


def _build_chart_by_name(rows: pd.DataFrame, layers: list[Chart], row_height: int) -> Chart:
    """Build a chart whose y is `_NAME_AXIS`. Names are looked up by index, as Vega fails on one like "constructor"."""
    name_indices, names = pd.factorize(rows["name"])
    chart = _build_chart(rows.assign(name_index=name_indices), layers, row_height * len(rows))
    return {**chart, "params": [{"name": "names", "value": names.tolist()}]}


def _encode_colour(colours: Colours, groups: pd.Series, show_legend: bool = True, field: str = "group") -> Chart:
    used_colours = {name: colour for name, colour in colours.items() if name in set(groups)}
    scale = {"domain": list(used_colours), "range": list(used_colours.values())}
    # A legend row of about 48 characters fits a phone screen.
    column_count = max(2, 48 * len(used_colours) // max(1, sum(len(name) + 4 for name in used_colours)))
    legend_config = {"columns": column_count} if show_legend and len(used_colours) > 1 else None
    return {"field": field, "type": "nominal", "scale": scale, "legend": legend_config}


def _encode_tooltips(rows: pd.DataFrame, **titles: str) -> list[Chart]:
    def get_field_type(field: str) -> Chart:
        return (
            {"type": "quantitative", "format": _NUMBER_FORMAT} if rows[field].dtype.kind == "f" else {"type": "nominal"}
        )

    return [
        {"field": field, "title": title, **get_field_type(field)} for field, title in titles.items() if field in rows
    ]


def _build_layer(mark: str, encoding: Chart | None = None, **style: Any) -> Chart:
    return {"mark": {"type": mark, **style}, "encoding": encoding or {}}


def _build_reference_line(channel: str, value: float) -> Chart:
    rule = _build_layer("rule", {channel: {"datum": value, "type": "quantitative"}}, color=DARK_GREY, strokeDash=[4, 3])
    return {**rule, "data": {"values": [{}]}}


def build_bar_chart(
    rows: pd.DataFrame, title: str, colours: Colours | None = None, number_format: str | None = None
) -> Chart:
    """Build a horizontal bar chart. A name that occurs in several groups gets a bar for each.

    Args:
        rows: Columns `name` and `value`; optionally `low` and `high` for whiskers, and `group` for the colour.
        title: The title of the value axis.
        colours: The colour of each group. None uses one colour.
        number_format: The D3 format of the value axis.
    """
    is_grouped = bool(rows["name"].duplicated().any())
    position = {"y": _NAME_AXIS, **({"yOffset": {"field": "group", "sort": None}} if is_grouped else {})}
    colour = (
        _encode_colour(colours, rows["group"], not rows["name"].equals(rows["group"]))
        if colours
        else {"value": LIGHT_BLUE}
    )
    tooltips = _encode_tooltips(rows, name="name", group="of", value=title, low="from", high="to")
    layers = [
        _build_layer(
            "bar",
            {"x": _encode_number("value", title, number_format), "color": colour, "tooltip": tooltips},
            cornerRadiusEnd=2,
        )
    ]
    if "low" in rows:
        layers.append(
            _build_layer(
                "rule", {"x": _encode_number("low", title, number_format), "x2": {"field": "high"}}, color=TEXT_COLOUR
            )
        )
    return {**_build_chart_by_name(rows, layers, 11 if is_grouped else 24), "encoding": position}


def build_interval_chart(rows: pd.DataFrame, title: str, colours: Colours) -> Chart:
    """Build a chart of point estimates and their intervals, with a reference line at zero.

    Args:
        rows: Columns `name`, `group`, `value`, `low` and `high`.
        title: The title of the value axis.
        colours: The colour of each group.
    """
    shared_encoding = {"y": _NAME_AXIS, "color": _encode_colour(colours, rows["group"])}
    tooltips = _encode_tooltips(rows, name="name", value=title, low="from", high="to")
    layers = [
        _build_reference_line("x", 0),
        _build_layer(
            "rule", {**shared_encoding, "x": _encode_number("low", title), "x2": {"field": "high"}}, strokeWidth=2
        ),
        _build_layer(
            "circle", {**shared_encoding, "x": _encode_number("value", title), "tooltip": tooltips}, size=80, opacity=1
        ),
    ]
    return _build_chart_by_name(rows, layers, 28)


def build_line_chart(
    rows: pd.DataFrame,
    x_title: str,
    y_title: str,
    colours: Colours,
    *,
    reference_y: float | None = None,
    number_format: str | None = None,
    **scale: Any,
) -> Chart:
    """Build a chart with one line per group.

    Args:
        rows: Columns `x`, `y` and `group`.
        x_title: The title of the x axis.
        y_title: The title of the y axis.
        colours: The colour of each group.
        reference_y: Where to draw a dashed horizontal line, if anywhere.
        number_format: The D3 format of the y axis.
        **scale: Vega-Lite properties of the y scale.
    """
    encoding = {
        "x": _encode_number("x", x_title, "d", nice=False, zero=False),
        "y": _encode_number("y", y_title, number_format, **{"zero": False, **scale}),
        "color": _encode_colour(colours, rows["group"]),
    }
    show_points = rows["x"].nunique() < 16
    points = _build_layer(
        "circle",
        {**encoding, "tooltip": _encode_tooltips(rows, group="of", x=x_title, y=y_title)},
        size=30,
        opacity=int(show_points),
    )
    layers = [_build_layer("line", encoding, strokeWidth=1.8), points]
    return _build_chart(rows, [*([] if reference_y is None else [_build_reference_line("y", reference_y)]), *layers])


def build_scatter_chart(rows: pd.DataFrame, x_title: str, y_title: str, colours: Colours | None = None) -> Chart:
    """Build a scatter chart. An axis of positive values that span orders of magnitude is logarithmic.

    Args:
        rows: Columns `name`, `x` and `y`; optionally `group`, or `shade` (lower is darker), for the colour.
        x_title: The title of the x axis.
        y_title: The title of the y axis.
        colours: The colour of each group. None colours by `shade`, if present.
    """

    def encode_axis(field: str, title: str) -> Chart:
        values = rows[field].dropna()
        if values.dtype.kind not in "if":
            return {"field": field, "type": "nominal", "title": title, "axis": {"labelAngle": 0}}
        scale_type = "log" if 0 < 12 * values.min() < values.max() else "linear"
        number_format = "d" if (values % 1 == 0).all() else ",~r"
        return _encode_number(field, title, number_format, type=scale_type, zero=False, padding=12, nice=False)

    shade = {"field": "shade", "type": "quantitative", "scale": {"scheme": "viridis"}, "legend": {"format": ",.3~r"}}
    colour: Chart = _encode_colour(colours, rows["group"]) if colours else shade if "shade" in rows else {"value": BLUE}
    tooltips = _encode_tooltips(rows, name="name", x=x_title, y=y_title, shade="error")
    encoding = {"x": encode_axis("x", x_title), "y": encode_axis("y", y_title), "color": colour, "tooltip": tooltips}
    is_dense = len(rows) > 100
    layers = [_build_layer("circle", encoding, size=24 if is_dense else 70, opacity=0.55 if is_dense else 0.85)]
    if colours and len(colour["scale"]["domain"]) > _MAX_LEGEND_ENTRIES:
        colour["legend"] = None
        layers.append(_build_layer("text", {**encoding, "text": {"field": "name"}}, dy=-9, fontSize=10))
    return _build_chart(rows, layers)


def add_line(chart: Chart, points: pd.DataFrame, **style: Any) -> Chart:
    """Return the scatter `chart` with a line through the `x` and `y` of `points`; `style` holds mark properties."""
    position = {channel: chart["layer"][0]["encoding"][channel] for channel in "xy"}
    line = {
        **_build_layer("line", position, **{"color": LIGHT_GREY, "strokeWidth": 1.5, **style}),
        "data": _build_chart(points, [])["data"],
    }
    return {**chart, "layer": [line, *chart["layer"]]}


def build_parity_chart(rows: pd.DataFrame, x_title: str, y_title: str, colours: Colours | None = None) -> Chart:
    """Build a scatter chart with square-root axes and the line y = x. The arguments are as in `build_scatter_chart`."""
    limits = [rows[["x", "y"]].min(axis=None), rows[["x", "y"]].max(axis=None)]
    chart = build_scatter_chart(rows, x_title, y_title, colours)
    for channel in "xy":
        chart["layer"][0]["encoding"][channel]["scale"] |= {"type": "sqrt", "padding": 0, "nice": True}
    return add_line(chart, pd.DataFrame({"x": limits, "y": limits}), strokeDash=[4, 3])


def build_fan_chart(rows: pd.DataFrame, title: str, has_dates: bool) -> Chart:
    """Build a chart of a series' history, backtest and forecast.

    Args:
        rows: Columns `time`, `label` and `forecast`; optionally `actual`, `backtest`, `low` and `high`.
        title: The title of the value axis.
        has_dates: Whether `time` is in epoch milliseconds rather than a step number.
    """
    time_encoding = (
        {"type": "temporal", "scale": {"type": "utc"}} if has_dates else _encode_number("time", None, "d", zero=False)
    )
    colours = {"actual": DARK_GREY, "backtest": ORANGE, "forecast": BLUE}
    line_names = [name for name in colours if name in rows]
    encoding = {
        "y": _encode_number("value", title, zero=False),
        "color": _encode_colour(colours, pd.Series(line_names), field="key"),
    }
    tooltips = _encode_tooltips(rows, label="period", **{name: name for name in line_names}, low="from", high="to")
    band = {"y": _encode_number("low", title, zero=False), "y2": {"field": "high"}}
    layers = [
        *([_build_layer("area", band, color=BLUE, opacity=0.16)] if "low" in rows else []),
        {**_build_layer("line", encoding, strokeWidth=1.4), "transform": [{"fold": line_names}]},
        # An isolated value has no line segment, so points are drawn too.
        {**_build_layer("circle", encoding, size=5, opacity=1), "transform": [{"fold": line_names}]},
        _build_layer("rule", {"tooltip": tooltips}, strokeWidth=6, opacity=0),
    ]
    return _build_chart(rows, layers, x={**time_encoding, "field": "time", "title": None, "axis": {"grid": False}})
