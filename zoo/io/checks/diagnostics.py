"""Warnings about data that is read unchanged but is probably wrong."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from zoo.frequency import format_time, get_frequency_defaults
from zoo.io.records import Records
from zoo.io.table import format_names

_COMMON_SENTINEL = re.compile(r"-99+(\.9*)?|999+(\.9*)?|-?3276[78]|65535|-?214748364[78]|-?[\d.]+e\+[23]\d")
"""Runs of nines, and the limits of the integer and float types that data loggers use."""
_OUTLIER_FACTOR = 50
_MAX_REPORTED = 3


def report_sentinel_values(records: Records, is_demand: bool) -> list[str]:
    """Report isolated extremes in `records` that are common missing-value markers.

    Unless `is_demand`, a repeated negative integer also counts as a marker.
    """
    columns = {
        name: column.to_numpy() for frame in (records.values, records.covariates) for name, column in frame.items()
    }
    sentinels = {extreme for values in columns.values() for extreme in _find_sentinel_candidates(values, is_demand)}
    warnings = []
    for value in sorted(sentinels)[:_MAX_REPORTED]:
        counts = {name: count for name, values in columns.items() if (count := np.count_nonzero(values == value))}
        location = f"{sum(counts.values()):,} cells of {format_names(list(counts))}"
        warnings.append(f"{value:.15g} may mark a gap in {location}: if so, give --missing {value:.15g}")
    return warnings


def _find_sentinel_candidates(values: np.ndarray, is_demand: bool) -> Iterator[float]:
    for extreme in {np.fmin.reduce(values), np.fmax.reduce(values)}:
        is_common_sentinel = _COMMON_SENTINEL.fullmatch(f"{extreme:.15g}")
        if is_common_sentinel or (not is_demand and extreme < 0 and extreme % 1 == 0):
            other_values = values[values != extreme]
            low, high = np.fmin.reduce(other_values, initial=np.inf), np.fmax.reduce(other_values, initial=-np.inf)
            is_isolated = low < high and max(low - extreme, extreme - high) > (high - low) / 2
            if is_isolated and (is_common_sentinel or len(values) - len(other_values) >= 3):
                yield extreme


def report_cancelled_transactions(records: Records) -> list[str]:
    """Report very large quantities in `records` that a return reverses. The two cancel only within one period."""
    values = records.values.iloc[:, 0]
    sampled_sizes = values.iloc[:: max(1, len(values) // 10_000)].abs()
    outliers = values[values.abs() >= _OUTLIER_FACTOR * sampled_sizes[sampled_sizes > 0].median()]
    ids = "" if records.ids is None else records.ids[outliers.index].astype("str")
    transactions = pd.DataFrame({"id": ids, "size": outliers.abs(), "line": outliers.index})
    sales, returns = (
        transactions[mask].drop_duplicates(["id", "size"], keep="last") for mask in (outliers > 0, outliers < 0)
    )
    pairs = sales.merge(returns, on=["id", "size"], suffixes=("", "_return")).sort_values("size", ascending=False)
    warnings = [
        f"a line of {pair['size']:,.15g}{(' of ' + repr(pair['id'])) * bool(pair['id'])} is cancelled by a return "
        f"({records.table.format_location(pair['line'])}, "
        f"and {records.table.format_location(pair['line_return']).rpartition(', ')[2]})"
        for pair in pairs[:_MAX_REPORTED].to_dict("records")
    ]
    if (remaining_count := len(pairs) - _MAX_REPORTED) > 0:
        warnings.append(f"so are {remaining_count:,} more lines of over {_OUTLIER_FACTOR} times the usual size")
    return warnings


def report_rounded_ids(ids: pd.Index) -> list[str]:
    """Report `ids` like 4.00638E+12: a spreadsheet rounds long codes, which merges distinct products."""
    rounded = list(ids[ids.str.fullmatch(r"\d[.,]\d+E\+\d\d")])
    return (
        [f"a spreadsheet seems to have rounded the ids {format_names(rounded)}: export them as text"] if rounded else []
    )


def report_similar_ids(ids: pd.Index) -> list[str]:
    """Report `ids` that differ only in case, whitespace or Unicode form. They remain separate series."""
    normalized = ids.str.normalize("NFKC").str.lower().str.replace(r"\s+", " ", regex=True)
    if normalized.is_unique:
        return []
    first, second = ids[normalized == normalized[normalized.duplicated()][0]][:2]
    count = normalized.duplicated().sum()
    return [f"{count:,} ids differ from another only in case or spacing, and are kept apart: {first!r} and {second!r}"]


def report_final_demand_drop(frame: pd.DataFrame) -> list[str]:
    """Report a last period of `frame` whose total demand is under half that of every recent period."""
    season = get_frequency_defaults(getattr(frame.index, "freq", None)).season
    *earlier_totals, last_total = frame.iloc[-1 - max(8, 2 * season) :].sum(axis=1)
    if len(earlier_totals) < 8 or last_total >= min(earlier_totals) / 2 or min(earlier_totals) < 20:
        return []
    return [
        f"{format_time(frame.index[-1])} has under half the demand of any recent period: if it is not over, delete it"
    ]
