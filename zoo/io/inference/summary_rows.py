"""Detect rows that are not data: notes, repeated headers and totals."""

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from zoo.io.parsing.cells import to_text
from zoo.io.parsing.patterns import NUMBER

_TOTAL_WORDS = "totals?|totale|totaal|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt|all(?: [a-z]+s)?$|average|mean"
_TOTAL_PREFIX = rf"(?i)\W*(?:grand |sub-?|zwischen)?(?:{_TOTAL_WORDS})\b"
_SUBTOTAL_SUFFIX = r"(?i)[/ ](?:total|ergebnis)$"
"""The suffix that a spreadsheet appends to a group's name in a subtotal row."""
_STATISTIC_PREFIX = r"(?i)(?:min|max)(?:imum)?\b|(?:count|median|avg|std)\b|合計|合计|总计|итого|Σ"


def find_data_rows(
    rows: pd.DataFrame, time_column: str, value_columns: list[str], id_columns: list[str], series_ids: pd.Index
) -> pd.Series:
    """Return a mask of the `rows` that are data, rather than a note, a total or a repeated header.

    Args:
        rows: The cells of the rows without a valid time.
        time_column: The name of the time column.
        value_columns: The names of the value columns; empty if rows are counted.
        id_columns: The names of the id columns; empty in a wide table.
        series_ids: The ids of the rows with a valid time.
    """
    text = pd.DataFrame({name: to_text(column) for name, column in rows.items()}, rows.index, dtype="str")
    time_cells = text[time_column].fillna("")
    has_total_label = text.apply(lambda column: column.str.match(_TOTAL_PREFIX, na=False))
    is_annotation = has_total_label[time_column] | (has_total_label.any(axis=1) & (time_cells == ""))
    is_annotation |= time_cells.str.match(_STATISTIC_PREFIX) | time_cells.str.contains(_SUBTOTAL_SUFFIX)
    is_annotation |= (time_cells.str.casefold() == time_column.casefold()) | time_cells.str.startswith("#")
    if id_columns:
        is_annotation |= (time_cells == "") & text[id_columns].isna().all(axis=1)  # data has a time or an id
        name = text[id_columns[0]].fillna("")
        group = name.str.replace(_SUBTOTAL_SUFFIX, "", regex=True)
        is_annotation |= (time_cells == "") & group.isin(series_ids) & ~name.isin(series_ids)
    if not value_columns:
        return ~is_annotation & (text.count(axis=1) > 1) & text[id_columns].notna().all(axis=1)
    return ~is_annotation & text[value_columns].apply(lambda column: column.str.fullmatch(NUMBER, na=False)).any(axis=1)


def matches_column_sums(values: np.ndarray, totals: np.ndarray) -> bool:
    """Return whether the non-NaN `totals` equal the column sums of `values`, up to rounding."""
    has_total = ~np.isnan(totals)
    return bool(has_total.any() and np.allclose(np.nansum(values, 0)[has_total], totals[has_total], rtol=1e-4))


def find_total_rows(ids: pd.Series, times: pd.Series, values: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows whose id is a total's label, if they equal the sum of their time, day or file.

    `ids`, `times` and `values` are indexed by line. The sum is compared because a product can be named "Total".
    """
    names = ids.cat.categories
    has_total_label = ids.isin(names[names.str.match(_TOTAL_PREFIX) | names.str.contains(_SUBTOTAL_SUFFIX)])
    if not has_total_label.any():
        return has_total_label
    days = times.dt.normalize() if is_datetime64_any_dtype(times) else times
    sums = values[has_total_label].sum(min_count=1).to_numpy()
    scopes = (
        ~has_total_label & times.isin(times[has_total_label]),
        ~has_total_label & days.isin(days[has_total_label]),
        ~has_total_label,
    )
    multiples = (1, 2)  # subtotals and a grand total together count each value twice
    return has_total_label & any(
        matches_column_sums(multiple * values[scope].to_numpy(), sums) for scope in scopes for multiple in multiples
    )
