"""Conversions and pattern tests on a column of cells."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_bool_dtype, is_float_dtype, is_numeric_dtype

from zoo.io.parsing.patterns import NUMBER

_MISSING_TOKENS = ["", "-", "–", "—", "--", ".", "..", "?", "na", "n/a", "n.a.", "#n/a", "#nv", "nan", "null", "none"]


def to_text(column: pd.Series) -> pd.Series:
    """Return the cells of `column` as stripped strings, without empty cells and missing-value tokens."""
    text = column.dropna().astype(str).str.strip()
    return text[~text.str.lower().isin(_MISSING_TOKENS)]


def to_labels(column: pd.Series) -> pd.Series:
    """Return the cells of `column` as labels, verbatim except for surrounding spaces. Only an empty cell is missing."""
    if is_float_dtype(column) and (column.dropna() % 1 == 0).all():
        column = column.astype("Int64")  # pandas stores integers as floats if any is missing
    text = column.astype("str").str.strip()
    return text.mask(text == "")


def factorize_cells(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Return a code per cell of `column`, and the unique cells indexed by the line of their first occurrence."""
    codes, unique_cells = pd.factorize(column, use_na_sentinel=False)
    # Codes are assigned in order of first occurrence, so their running maximum is sorted.
    first_indices = np.maximum.accumulate(codes).searchsorted(np.arange(len(unique_cells)))
    return codes, pd.Series(unique_cells, column.index[first_indices], name=column.name)


def parse_unique_cells(column: pd.Series, parse: Callable[[pd.Series], dict[str, Any]]) -> dict[str, Any]:
    """Parse each unique cell once, and broadcast the results to all rows.

    Args:
        column: The cells, indexed by line.
        parse: Maps the unique cells, indexed by their first line, to a series or frame per candidate format.
    """
    codes, unique_cells = factorize_cells(column)
    return {
        key: parsed.reindex(unique_cells.index).take(codes).set_axis(column.index)
        for key, parsed in parse(unique_cells).items()
    }


def estimate_match_fraction(column: pd.Series, pattern: re.Pattern[str]) -> float:
    """Estimate the fraction of non-missing cells of `column` that match `pattern`, from an evenly spaced sample."""
    if is_numeric_dtype(column):
        return float(pattern is NUMBER and column.notna().any() and not is_bool_dtype(column))
    non_null = column.dropna() if column.hasnans else column
    sample = (str(cell).strip() for cell in non_null.iloc[:: max(1, len(non_null) // 100)].to_numpy(object))
    matches = [bool(pattern.fullmatch(cell)) for cell in sample if cell.lower() not in _MISSING_TOKENS]
    return sum(matches) / max(1, len(matches))
