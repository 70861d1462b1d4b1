"""A table of unparsed cells, whose row labels encode the source location for error messages."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from zoo.errors import InputError, unknown

COLUMN_STRIDE, _FILE_STRIDE = 10**9, 10**14
"""A row's label is line + COLUMN_STRIDE × column number (for an unpivoted cell) + _FILE_STRIDE × file index."""


@dataclass(frozen=True)
class Table:
    """Cells under their column names.

    Attributes:
        sources: The name of each file or frame.
        cells: Indexed by line. The cells of a text file are strings; those of a frame keep their types.
        separator: The field delimiter; None for a source with rows rather than lines, such as a frame.
        decimal: The decimal mark detected in the first rows, in any column.
        unloaded_lines: Lines whose only content is in columns that were not loaded.
    """

    sources: tuple[str, ...]
    cells: pd.DataFrame
    separator: str | None = None
    decimal: str | None = None
    unloaded_lines: tuple[int, ...] = ()

    def format_location(self, line: Any) -> str:
        """Return the file, line and cell that the row label `line` encodes, as text."""
        source_index, label_in_file = divmod(int(line), _FILE_STRIDE)
        column_number, number = divmod(label_in_file, COLUMN_STRIDE)
        cell = f" cell {column_number}" if column_number else ""
        return f"{self.sources[source_index]}, {'line' if self.separator else 'row'} {number}{cell}"

    def make_error(self, message: str, line: Any = None, column: str | None = None) -> InputError:
        """Return an error with `message`, prefixed by the location of `line` (else the sources) and by `column`."""
        location = " + ".join(self.sources) if line is None else self.format_location(line)
        return InputError(f"{location}{f', column {column!r}' if column else ''}: {message}")

    def resolve_columns(self, requested: Sequence[str]) -> list[str]:
        """Match `requested` to column names, ignoring case. `a,b` names two columns, unless one has that name."""
        try:
            return _match_column_names(requested, list(self.cells))
        except InputError as error:
            raise self.make_error(str(error)) from None

    def filter_rows(self, mask: pd.Series) -> Self:
        """Return the table with only the rows where `mask` is true."""
        return self if mask.all() else replace(self, cells=self.cells[mask])

    @property
    def source_indices(self) -> pd.Index:
        """The index in `sources` of each row."""
        return self.cells.index // _FILE_STRIDE


def get_source_rows(lines: pd.Index) -> pd.Index:
    """Return the unique source rows of the labels `lines`. Unpivoting makes many labels from one row."""
    return (lines - lines % _FILE_STRIDE // COLUMN_STRIDE * COLUMN_STRIDE).unique()


def format_names(names: Sequence[str]) -> str:
    """Return the first three `names`, quoted, and a count of the others."""
    return ", ".join(map(repr, names[:3])) + f" and {len(names) - 3:,} more" * (len(names) > 3)


def _match_column_names(requested: Sequence[str], names: Sequence[str]) -> list[str]:
    names_by_casefold = {name.casefold(): name for name in names}
    matches = []
    for text in requested:
        for name in [text.strip()] if text.strip().casefold() in names_by_casefold else map(str.strip, text.split(",")):
            if name.casefold() not in names_by_casefold:
                raise unknown("column", name, names)
            matches.append(name if name in names else names_by_casefold[name.casefold()])
    return list(dict.fromkeys(matches))


def normalize_column_names(source: str, header: Sequence[object]) -> list[str]:
    """Return the cells of `header` as unique names with collapsed whitespace. `source` names the file in errors."""
    names = [" ".join(str(name).split()) or f"unnamed {number}" for number, name in enumerate(header, 1)]
    for name, count in Counter(names).most_common(1):
        if count > 1:
            raise InputError(f"{source}: the header has {name!r} {count} times. Give each column its own name.")
    return names


def load_frame(frame: pd.DataFrame, source: str = "data") -> Table:
    """Wrap `frame` as a table that errors call `source`. A named or datetime index becomes a column."""
    has_time_index = isinstance(frame.index, pd.DatetimeIndex | pd.PeriodIndex)
    cells = frame.reset_index(drop=not has_time_index and not any(frame.index.names), allow_duplicates=True)
    return Table((source,), cells.set_axis(normalize_column_names(source, cells.columns), axis=1))


def concatenate_tables(tables: list[Table]) -> Table:
    """Concatenate `tables`, whose columns may differ in order and letter case."""
    first, *others = tables
    if not others:
        return first
    parts = [first.cells]
    for file_index, table in enumerate(others, 1):
        cells = table.cells[table.resolve_columns(list(first.cells))].set_axis(first.cells.columns, axis=1)
        parts.append(cells.set_axis(cells.index + file_index * _FILE_STRIDE))
    sources = tuple(source for table in tables for source in table.sources)
    unloaded_lines = tuple(
        line + file_index * _FILE_STRIDE for file_index, table in enumerate(tables) for line in table.unloaded_lines
    )
    return replace(first, sources=sources, cells=pd.concat(parts), unloaded_lines=unloaded_lines)
