"""Detect the separator, the header line and the decimal mark of delimited text from its first lines."""

import csv
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from zoo.errors import InputError
from zoo.io.loading.unpivot import find_period_columns
from zoo.io.parsing.patterns import CURRENCY, DATE, NUMBER, SPACES

_SEPARATORS = ",;\t|"
_DECIMAL_NUMBER = re.compile(rf"{CURRENCY}?-?\d+([.,])(?:\d\d?|\d{{4,}})[{SPACES}]?{CURRENCY}?")
_RowsByLine = dict[int, list[str]]


class Header(NamedTuple):
    """The layout of a delimited text file.

    Attributes:
        separator: The field delimiter.
        line: The 1-based number of the header's last line.
        names: The header's cells.
        width: The most frequent cell count of the rows below the header.
        decimal: The decimal mark of the first rows; None if they show none, or both.
    """

    separator: str
    line: int
    names: list[str]
    width: int
    decimal: str | None


def find_header(source: str, lines: list[str]) -> Header:
    """Detect the layout from the first `lines` of a file. `source` names the file in error messages."""
    rows_by_separator = {separator: _split_rows(lines, separator) for separator in _SEPARATORS}
    separator = max(rows_by_separator, key=lambda separator: _score_separator(rows_by_separator[separator]))
    rows = rows_by_separator[separator]
    line = _find_header_line(rows) if len(rows) > 1 else max(rows, default=0)
    if line is None:
        raise InputError(f"{source}, line {min(rows)}: the data starts with no header. Add a line of column names.")
    if line == max(rows, default=0):
        raise InputError(f"{source} has no rows of data.")
    widths = Counter(len(row) for row_line, row in rows.items() if row_line > line)
    return Header(separator, line, rows[line], widths.most_common(1)[0][0], _detect_decimal_mark(rows, line))


def _detect_decimal_mark(rows: _RowsByLine, header_line: int) -> str | None:
    """Return the only mark that is followed by other than three digits, and so cannot be a thousands separator."""
    cells = (cell for line, row in rows.items() if line > header_line for cell in row[:50])
    marks = {match[1] for cell in cells if (match := _DECIMAL_NUMBER.fullmatch(cell))}
    return marks.pop() if len(marks) == 1 else None


def _split_rows(lines: list[str], separator: str) -> _RowsByLine:
    """Return the non-empty rows, keyed by the number of their last line."""
    reader = csv.reader(lines, delimiter=separator)
    numbered_rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return {line: cells for line, cells in numbered_rows if any(cells)}


def is_date_or_number(cell: str) -> bool:
    """Return whether `cell` has the form of a date or a number."""
    return bool(DATE.fullmatch(cell) or NUMBER.fullmatch(cell))


def _score_separator(rows: _RowsByLine) -> tuple[int, int]:
    """Count the dates and numbers in `rows` that fit the header's width, and as a tie-breaker in all rows."""
    data_cell_counts = {line: sum(map(is_date_or_number, row[:20])) for line, row in rows.items() if len(row) > 1}
    if not any(data_cell_counts.values()):
        return 0, 0
    header_line = _find_header_line(rows)
    width = len(rows[header_line]) if header_line else None
    count_within_header = sum(
        count for line, count in data_cell_counts.items() if width is None or not any(rows[line][width:])
    )
    return count_within_header, sum(data_cell_counts.values())


def _find_period_header_line(rows: _RowsByLine) -> int | None:
    """Return the first mostly filled line if it has period columns, in order, and no other date or number."""
    max_filled = max(sum(map(bool, row)) for row in rows.values())
    line, row = next((line, row) for line, row in rows.items() if 2 * sum(map(bool, row)) > max_filled)
    period_type, periods = find_period_columns(row)
    is_sorted = period_type != "year" or list(periods) in (sorted(periods), sorted(periods, reverse=True))
    has_data_cells = any(is_date_or_number(cell) for cell in row if cell not in periods)
    return line if periods and is_sorted and not has_data_cells else None


def _find_header_line(rows: _RowsByLine) -> int | None:
    """Return the most header-like line above the data, which starts at two consecutive rows with a time."""
    if period_line := _find_period_header_line(rows):
        return period_line
    date_counts = Counter(index for row in rows.values() for index, cell in enumerate(row[:50]) if DATE.fullmatch(cell))
    time_index, count = date_counts.most_common(1)[0] if date_counts else (0, 0)
    time_index, pattern = (
        (time_index, DATE) if 2 * count >= sum(not row[0].startswith("#") for row in rows.values()) else (0, NUMBER)
    )
    timed_lines = {line for line, row in rows.items() if _cell_matches(row, time_index, pattern)}

    for line, next_line in pairwise(rows):
        if {line, next_line} <= timed_lines and sum(map(bool, rows[line])) > 1 and not rows[line][0].endswith(":"):
            preceding_lines = [candidate for candidate in rows if candidate < line and candidate not in timed_lines]
            width = len(rows[line])
            scores = {candidate: _score_header_row(rows[candidate], width) for candidate in preceding_lines}
            best = max(scores, key=lambda candidate: (scores[candidate], candidate), default=None)
            # A repeated header counts from its first occurrence.
            return best and next(candidate for candidate in preceding_lines if rows[candidate] == rows[best])
    return next(iter(rows))


def _cell_matches(row: list[str], column_index: int, pattern: re.Pattern[str]) -> bool:
    return column_index < len(row) and bool(pattern.fullmatch(row[column_index]))


def _score_header_row(row: list[str], width: int) -> tuple[int, int]:
    filled = [cell for cell in row[:width] if cell]
    has_unnamed_index = not row[0] and len(filled) == width - 1
    return len(filled) + has_unnamed_index, sum(not is_date_or_number(cell) for cell in filled)
