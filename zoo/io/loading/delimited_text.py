"""Load delimited text as a table. The text is streamed, so unselected columns use no memory."""

import csv
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from charset_normalizer import from_bytes

from zoo.errors import InputError
from zoo.io.loading.header import Header, find_header, is_date_or_number
from zoo.io.parsing.patterns import DATE
from zoo.io.table import Table, normalize_column_names

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_BLOCK_SIZE = 2**20
_BLANK_CHARACTERS = ',;|" \t\n'
_SNIFF_LINE_COUNT, _PREVIEW_LINE_COUNT = 200, 5000

StreamOpener = Callable[[], IO[bytes]]
ColumnSelector = Callable[[Table], list[str]]
"""Maps a preview of a table's first rows to the names of the columns to load."""


def select_all_columns(table: Table) -> list[str]:
    """Return all column names of `table`: the `ColumnSelector` that loads everything."""
    return list(table.cells)


def load_delimited_text(source: str, open_bytes: StreamOpener, select_columns: ColumnSelector) -> Table:
    """Detect the encoding and the layout of delimited text, and load its cells as strings.

    Args:
        source: The file's name, for error messages.
        open_bytes: Opens a new binary stream at the start of the text. It is called several times.
        select_columns: Chooses the columns to load.
    """
    encoding = _detect_encoding(open_bytes)

    @contextmanager
    def open_text() -> Iterator[IO[str]]:
        with open_bytes() as file:
            yield io.TextIOWrapper(file, encoding)

    with open_text() as text:
        head = text.read(_BLOCK_SIZE).lstrip("\ufeff")
        head += text.readline(_BLOCK_SIZE)
        lines = list(islice(io.StringIO(head), _PREVIEW_LINE_COUNT))
        lines += islice(text, max(0, 5 - len(lines)))  # a very wide table has fewer lines in one block
    if "\0" in head:
        raise InputError(f"{source} is not a text file. Save it as CSV.")
    header = find_header(source, lines[: _SNIFF_LINE_COUNT + sum(line.startswith("#") for line in lines)])
    names = normalize_column_names(source, header.names + [""] * (header.width - len(header.names)))
    header_names, extra_names = names[: len(header.names)], names[len(header.names) :]
    block_size = max(_BLOCK_SIZE, min(2**24, 2**13 * len(names)), 4 * sum(map(len, lines[: header.line + 2])))

    preview, _ = _parse_rows(_Utf8Stream(io.StringIO("".join(lines))), header, names, header_names, block_size)
    selected = select_columns(Table((source,), preview, header.separator, header.decimal))
    with open_text() as text:
        stream = _Utf8Stream(text)
        cells, overlong_lines = _parse_rows(stream, header, names, selected + extra_names, block_size)
    overlong_lines += cells.index[cells[extra_names].notna().any(axis=1)].tolist()
    if stream.line_count > header.line + len(cells):  # some cells span several lines
        with open_text() as text:
            start_lines = _find_row_start_lines(source, text, header)
        if len(start_lines) == len(cells):
            cells = cells.set_axis(start_lines)
            overlong_lines = [start_lines[row - header.line - 1] for row in overlong_lines]
    table = Table((source,), cells[selected], header.separator, header.decimal)
    if overlong_lines:
        raise table.make_error(f"it has more cells than the {len(header_names)} of the header.", min(overlong_lines))
    if len(selected) < len(header_names) and (blank_lines := set(cells.index[cells.isna().all(axis=1)])):
        with open_text() as text:
            unloaded_lines = (
                number for number, line in enumerate(text, 1) if number in blank_lines and line.strip(_BLANK_CHARACTERS)
            )
            table = replace(table, unloaded_lines=tuple(unloaded_lines))
    return table


def _detect_encoding(open_bytes: StreamOpener) -> str:
    """Detect the encoding from the first block that is not pure ASCII."""
    with open_bytes() as file:
        block = next((block for block in iter(lambda: file.read(_BLOCK_SIZE), b"") if not block.isascii()), b"")
        while not block[-1:].isascii() and (next_bytes := file.read(2)):  # do not split a multi-byte character
            block += next_bytes
    # charset-normalizer would rank Windows-1252 mojibake above valid UTF-8 with a few € signs.
    candidates = [match.encoding for match in from_bytes(block, threshold=1, cp_isolation=_ENCODINGS)]
    return min(candidates, key=_ENCODINGS.index, default="latin_1")


class _Utf8Stream(io.RawIOBase):
    """Adapts a text stream to the UTF-8 bytes that Arrow parses, and counts its lines."""

    def __init__(self, text: IO[str]) -> None:
        self.text, self.line_count, self.has_partial_line = text, 0, False

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if chunk := self.text.read(size // 4).encode():  # a character has up to four bytes
            had_partial_line, self.has_partial_line = self.has_partial_line, not chunk.endswith(b"\n")
            # NumPy counts faster than bytes.count.
            newline_count = int(np.count_nonzero(np.frombuffer(chunk, np.uint8) == ord("\n")))
            self.line_count += newline_count + self.has_partial_line - had_partial_line
        return chunk


def _parse_rows(
    stream: _Utf8Stream, header: Header, names: list[str], selected: list[str], block_size: int
) -> tuple[pd.DataFrame, list[int]]:
    """Return the `selected` columns as strings indexed by line, and the data lines that have too many cells."""
    ragged_rows: dict[int, list[str]] = {}

    def collect_ragged_row(row: Any) -> str:
        ragged_rows[row.number] = next(csv.reader([row.text], delimiter=header.separator, skipinitialspace=True), [])
        return "skip"

    parsed = pyarrow.csv.read_csv(
        stream,
        # Arrow reports the number of a ragged row only when it is single-threaded.
        pyarrow.csv.ReadOptions(
            use_threads=False, block_size=4 * block_size, skip_rows=header.line, column_names=names[: header.width]
        ),
        pyarrow.csv.ParseOptions(
            delimiter=header.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=collect_ragged_row,
        ),
        pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(selected, pa.large_string()),
            null_values=[""],
            strings_can_be_null=True,
            include_columns=selected,
            include_missing_columns=True,
        ),
    )
    cells, first_line = parsed.to_pandas(), header.line + 1
    if not ragged_rows:
        return cells.set_axis(pd.RangeIndex(first_line, first_line + len(cells))), []
    lines = np.delete(first_line + np.arange(len(cells) + len(ragged_rows)), np.array(list(ragged_rows)) - first_line)
    ragged_cells = pd.DataFrame(
        [dict(zip(names, row, strict=False)) for row in ragged_rows.values()], list(ragged_rows), selected, dtype="str"
    )
    overlong_lines = [
        line
        for line, row in ragged_rows.items()
        if "".join(row[len(header.names) :]).strip() and any(map(DATE.match, row))
    ]
    return pd.concat([cells.set_axis(lines), ragged_cells.mask(ragged_cells == "")]).sort_index(), overlong_lines


def _find_row_start_lines(source: str, text: IO[str], header: Header) -> list[int]:
    """Return the first line of each row. Raise if a multi-line cell results from an unclosed quote."""
    rows, start_lines = csv.reader(islice(text, header.line, None), delimiter=header.separator), [header.line + 1]
    try:
        for row in rows:
            if header.line + rows.line_num > start_lines[-1] and _has_embedded_row(row, header):
                break
            start_lines.append(header.line + rows.line_num + 1)
        else:
            return start_lines[:-1]
    except csv.Error:  # the cell exceeds the field size limit
        pass
    raise InputError(f"{source}, line {start_lines[-1]}: a quote is not closed, and would swallow the rows below it.")


def _has_embedded_row(row: list[str], header: Header) -> bool:
    """Return whether a multi-line cell of `row` contains what looks like another data row."""
    multiline_cells = (cell for cell in row if "\n" in cell and cell.count(header.separator) >= header.width - 1)
    parts = (part for cell in multiline_cells for line in cell.split("\n")[1:] for part in line.split(header.separator))
    return any(is_date_or_number(part.strip()) for part in parts)
