"""Convert tables with a row per series and a column per period (`--across`) to long format."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from zoo.config.reading import ReadOptions
from zoo.io.parsing.cells import estimate_match_fraction
from zoo.io.parsing.patterns import DATE, MONTH, QUARTER, TIME_HEADER
from zoo.io.table import COLUMN_STRIDE, Table

_YEAR_HEADER = re.compile(r"(?:fy ?|y)?((?:1[5-9]|2[0-2])\d\d)(?:\.0| \[yr\d{4}\])?", re.I)
_STEP_HEADER = re.compile(r"(?:d|day|w|week|period)[_ ]?(\d+)", re.I)
_PERIOD_PATTERNS = {
    "period": re.compile(f"({DATE.pattern})", re.I),
    "year": _YEAR_HEADER,
    "month": re.compile(f"({MONTH})", re.I),
    "step": _STEP_HEADER,
}


def find_period_columns(names: Sequence[str], min_count: int = 3) -> tuple[str, dict[str, str]]:
    """Find the column names that denote periods.

    Args:
        names: The column names.
        min_count: With fewer matches than this, no period is returned.

    Returns:
        The most frequent period type ("period", "year", "month" or "step"), and the period text by column name.
    """
    periods_by_type = {
        period_type: {name: match[1] for name in names if (match := pattern.fullmatch(name))}
        for period_type, pattern in _PERIOD_PATTERNS.items()
    }
    non_quarters = {
        name: period for name, period in periods_by_type["period"].items() if not re.fullmatch(QUARTER, name, re.I)
    }
    if len(non_quarters) >= 3:  # quarters among months are subtotals
        periods_by_type["period"] = non_quarters
    period_type = max(periods_by_type, key=lambda period_type: len(periods_by_type[period_type]))
    return period_type, periods_by_type[period_type] if len(periods_by_type[period_type]) >= min_count else {}


def has_period_columns(table: Table, options: ReadOptions) -> bool:
    """Return whether the columns of `table` are periods. `options.across` overrides the inference."""
    if options.across is not None:
        return options.across
    period_type, periods = find_period_columns(list(table.cells))
    if not periods or options.time or {name.strip() for name in options.value} & periods.keys():
        return False
    other_names = [name for name in table.cells if name not in periods]
    if period_type == "month":
        return "year" in map(str.lower, other_names)
    # Headers such as 2001 can also be store numbers; such a table has a separate time column.
    time_flags = (
        TIME_HEADER.search(name) or estimate_match_fraction(table.cells[name], DATE) > 0.5 for name in other_names
    )
    return period_type == "period" or not any(
        name.lower() != "month" for name, is_time in zip(other_names, time_flags, strict=True) if is_time
    )


def unpivot_table(table: Table, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """Return `table` with a row per cell, and `options` updated with the new time and value columns.

    A row without any value is kept with a missing time, so that it is counted as skipped.
    """
    period_type, periods = find_period_columns(list(table.cells), min_count=1)
    if not periods:
        raise table.make_error("--across needs dates or years as column headers.")
    labels, period_cells = table.cells.drop(columns=list(periods)), table.cells[list(periods)]
    value_name = options.value[0] if options.value else "value"
    if conflicts := {period_type, value_name.lower()} & set(map(str.lower, labels)):
        raise table.make_error(f"its periods are column headers, so no column may be called {conflicts.pop()!r}.")

    has_value = period_cells.notna().any(axis=1).to_numpy()
    rows, columns = np.tile(np.flatnonzero(has_value), len(periods)), np.arange(len(periods)).repeat(has_value.sum())
    cells = labels.iloc[rows].reset_index(drop=True)
    cells[period_type] = pd.Series(list(periods.values()), dtype="str").array.take(columns)
    cells[value_name] = pd.concat([column[has_value] for _, column in period_cells.items()], ignore_index=True)
    cells.index = labels.index[rows] + COLUMN_STRIDE * (1 + table.cells.columns.get_indexer(list(periods))[columns])
    long_table = replace(table, cells=pd.concat([cells, labels[~has_value]]))
    time_column = "year" if period_type == "month" else period_type
    return long_table, options.to_read_options(across=True, time=time_column, value=[value_name])
