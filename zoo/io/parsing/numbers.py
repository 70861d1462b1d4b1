"""Parse columns of cells as numbers."""

import re
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_numeric_dtype

from zoo.io.parsing.cells import parse_unique_cells, to_text
from zoo.io.parsing.patterns import CURRENCY, SPACES
from zoo.io.table import Table

_THOUSANDS_SEPARATORS = {".": ",", ",": "."}
_DOT_GROUPED_NUMBER = r"[-+]?[1-9]\d{0,2}\.\d{3}"
_BOOLEAN_VALUES = {"true": "1", "yes": "1", "y": "1", "false": "0", "no": "0", "n": "0"}


def parse_numbers(table: Table, names: list[str], decimal: str | None, missing_tokens: Sequence[str]) -> pd.DataFrame:
    """Parse columns as float64, with NaN for missing cells.

    Args:
        table: The cells.
        names: The columns to parse.
        decimal: The decimal mark; None infers it.
        missing_tokens: Additional cell texts or numbers that denote a missing value.
    """
    mark = decimal or ("." if table.separator in (",", None) else None)
    plain_columns = {
        name: values for name in names if (values := _parse_plain_numbers(table.cells[name], mark)) is not None
    }
    candidates = {
        name: parse_unique_cells(table.cells[name], partial(_parse_candidates, table, decimal, missing_tokens))
        for name in names
        if name not in plain_columns
    }
    unambiguous_marks = {
        next(iter(values_by_mark)) for values_by_mark in candidates.values() if len(values_by_mark) == 1
    }
    if candidates and table.separator and any((column % 1 > 0).any() for column in plain_columns.values()):
        unambiguous_marks.add(".")
    columns = {
        name: plain_columns[name]
        if name in plain_columns
        else _select_candidate(table, name, candidates[name], unambiguous_marks)
        for name in names
    }
    numbers = pd.DataFrame(columns, index=table.cells.index, dtype="float64")
    is_infinite = np.isinf(numbers)
    if is_infinite.to_numpy().any():
        name = is_infinite.any().idxmax()
        raise table.make_error(
            "the value is infinite. Mend it, or leave the cell empty.", is_infinite[name].idxmax(), name
        )
    sentinels = (
        pd.to_numeric(pd.Series(missing_tokens, dtype=str).str.replace(",", "."), errors="coerce").dropna().tolist()
    )
    return numbers.mask(numbers.isin(sentinels)) if sentinels else numbers


def _parse_plain_numbers(column: pd.Series, decimal: str | None) -> np.ndarray | None:
    """Fast path: cast `column` directly, or return None if its format needs interpretation."""
    if is_numeric_dtype(column):
        return column.to_numpy("float64", na_value=np.nan)
    text = column.astype("str")
    if decimal != ".":  # a dot may be a thousands separator, unless its position rules that out
        cells_with_dot = text[text.str.contains(".", regex=False, na=False)]
        if len(cells_with_dot) and (decimal or cells_with_dot[:100].str.fullmatch(_DOT_GROUPED_NUMBER).all()):
            return None
    try:
        return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _parse_candidates(
    table: Table, decimal: str | None, missing_tokens: Sequence[str], cells: pd.Series
) -> dict[str, pd.Series]:
    """Parse `cells` under each decimal mark that is valid for all of them."""
    text, name = to_text(cells), str(cells.name)
    text = text[~text.isin(missing_tokens)]
    if text.str.lower().isin(_BOOLEAN_VALUES).all():
        text = text.str.lower().replace(_BOOLEAN_VALUES)
    # Accounting formats write zero as a currency sign with a dash, and negatives as (1) or 1-.
    text = text.mask(text.str.fullmatch(f"{CURRENCY}[{SPACES}]*-|-[{SPACES}]*{CURRENCY}"), "0")
    stripped = text.str.replace(f"{CURRENCY}|[%'’{SPACES}]", "", regex=True).str.replace("−", "-")
    stripped = stripped.str.replace(r"^\((.*)\)$|^([^-]+)-$", r"-\1\2", regex=True)
    matches_by_mark = {
        mark: stripped.str.fullmatch(_build_number_pattern(mark)) for mark in ([decimal] if decimal else ".,")
    }
    best_matches = max(matches_by_mark.values(), key=lambda matches: matches.sum())
    if not best_matches.all():
        line = (~best_matches).idxmax()
        raise table.make_error(
            f"{text[line]!r} is not a number like the others. If it marks a gap, name it with --missing.",
            line,
            name,
        )
    return {
        mark: stripped.str.replace(_THOUSANDS_SEPARATORS[mark], "").str.replace(mark, ".").astype("float64")
        for mark, matches in matches_by_mark.items()
        if matches.all()
    }


def _build_number_pattern(mark: str) -> str:
    point, thousands = re.escape(mark), re.escape(_THOUSANDS_SEPARATORS[mark])
    indian_grouping = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (mark == ".")
    integer_part = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{thousands}[0-9]{{3}})+{indian_grouping})"
    return rf"[-+]?(?:{integer_part}(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"


def _select_candidate(
    table: Table, name: str, values_by_mark: dict[str, pd.Series], unambiguous_marks: set[str]
) -> pd.Series:
    """Choose among `values_by_mark` for the column `name`. If they differ, the file's other columns decide."""
    first, *others = values_by_mark.values()
    if not others or first.equals(others[0]):
        return first
    if len(unambiguous_marks) == 1:
        return values_by_mark[next(iter(unambiguous_marks))]
    if table.decimal and not unambiguous_marks:
        return values_by_mark[table.decimal]
    line = ((first != others[0]) & first.notna()).idxmax()
    cells = to_text(table.cells[name])
    has_fixed_decimals = table.separator != ";" and cells.str.contains(".", regex=False).all()
    if has_fixed_decimals or (table.separator in (",", None) and "." in cells[line]):
        return values_by_mark["."]
    alternatives = f"{values_by_mark['.'][line]:.15g} (--decimal .) or {values_by_mark[','][line]:.15g} (--decimal ,)"
    raise table.make_error(f"{table.cells[name][line]!r} may be {alternatives}.", line, name)
