"""Formats numbers and config values for display."""

import math
from collections.abc import Iterable
from typing import Any

_MAX_EXTRA_DECIMALS = 6


def format_amount(value: float, range_width: float = math.nan) -> str:
    """Format `value` with three significant digits, or its whole integer part.

    Decimals are added if they are needed to distinguish the bounds of a range that is `range_width` wide.
    """
    if not math.isfinite(value):
        return "–"
    decimals = 2 - math.floor(math.log10(abs(value))) if value else 0
    if range_width > 0:
        decimals = max(decimals, min(-math.floor(math.log10(range_width)), decimals + _MAX_EXTRA_DECIMALS))
    text = f"{value + 0.0:,.{max(decimals, 0)}f}"  # adding 0.0 turns -0.0 into 0.0
    return text.rstrip("0").rstrip(".") if "." in text else text


def format_metric(value: float) -> str:
    """Format `value` with three decimals, or with one from 1,000 upward."""
    return "–" if math.isnan(value) else f"{value:,.{1 if abs(value) >= 1000 else 3}f}"


def format_percent(fraction: float) -> str:
    """Format `fraction` as a whole percentage."""
    return f"{100 * fraction:.0f}\N{NO-BREAK SPACE}%" if math.isfinite(fraction) else "–"


def format_count(count: int, noun: str) -> str:
    """Format `count` followed by `noun`, which is pluralised unless `count` is 1."""
    return f"{count:,} {noun}{'s' * bool(count != 1 and not noun.endswith('s'))}"


def format_fields(values: dict[str, Any], exclude: Iterable[str] = ()) -> dict[str, str]:
    """Format the names and values of `values`, omitting unset values and the names in `exclude`."""
    return {
        str(name).replace("_", " "): _format_value(value)
        for name, value in values.items()
        if name not in exclude and value not in (None, [], {}, "") and value is not False
    }


def _format_value(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{name} {text}" for name, text in format_fields(value).items())
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    if value is True:
        return "yes"
    return f"{value:,.10g}" if isinstance(value, int | float) else str(value)
