"""Load CSV, Excel and Parquet files as tables."""

import csv
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem

from zoo.errors import InputError, unknown
from zoo.io.loading.delimited_text import ColumnSelector, load_delimited_text, select_all_columns
from zoo.io.table import Table, load_frame

_READ_ERRORS = (OSError, EOFError, IndexError, UnicodeError, NotImplementedError, csv.Error, pa.ArrowException)
_ARCHIVE_ERRORS = (zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_PREVIEW_ROW_COUNT = 5000
_DECIMAL_COMMA = re.compile(r"\W*\d[\d.]*,(?:\d\d?|\d{4,})\W*")


def load_file(
    path: Path,
    select_columns: ColumnSelector = select_all_columns,
    sheet: str | None = None,
    decimal: str | None = None,
) -> Table:
    """Load a file in the format that its suffix indicates.

    Args:
        path: A Parquet file, a workbook, or delimited text, which may be compressed.
        select_columns: Chooses the columns to load from a preview of the first rows.
        sheet: The sheet of a workbook; None takes the only one with data.
        decimal: The decimal mark of a workbook's text cells; None infers it per column.
    """
    try:
        if path.suffix.lower() in (".parquet", ".pq"):
            return _load_parquet(path, select_columns)
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".xlsb", ".ods"):
            open_sheet = partial(io.BytesIO, _convert_sheet_to_csv(path, sheet, decimal))
            return load_delimited_text(str(path), open_sheet, select_columns)
        open_file = partial(LocalFileSystem().open, str(path), compression="infer")
        return load_delimited_text(str(path), open_file, select_columns)
    except MemoryError:
        raise  # ArrowMemoryError is also an ArrowException, but does not mean that the file is corrupt
    except _READ_ERRORS + _ARCHIVE_ERRORS as error:
        raise InputError(f"{path} cannot be read: {error}") from None


def _load_parquet(path: Path, select_columns: ColumnSelector) -> Table:
    from pyarrow.parquet import ParquetFile

    def convert_rows(rows: pa.RecordBatch | pa.Table) -> Table:
        try:
            frame = rows.to_pandas()
        except (ValueError, KeyError, TypeError) as error:  # corrupt pandas metadata
            raise InputError(f"{path} is damaged: {error!r}") from None
        return load_frame(frame, str(path))

    with ParquetFile(path) as file:
        if not file.metadata.num_rows:
            raise InputError(f"{path} has no rows of data.")
        selected = select_columns(convert_rows(next(file.iter_batches(_PREVIEW_ROW_COUNT))))
        columns = [
            name for name in file.schema_arrow.names if " ".join(name.split()) in selected or name.startswith("__index")
        ]
        return convert_rows(file.read(columns))


def _convert_sheet_to_csv(path: Path, sheet: str | None, decimal: str | None) -> bytes:
    """Convert a sheet to CSV, so that the text loader handles its title and footer rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with path.open("rb") as file:  # detect the format from the content: an .xls file is often an .xlsx one
            workbook = CalamineWorkbook.from_filelike(file)
        names = [name for name in workbook.sheet_names if sheet is None or name.casefold() == sheet.casefold()]
        if not names:
            raise unknown("sheet", sheet, workbook.sheet_names)
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names}
    except CalamineError as error:
        raise InputError(f"{path} cannot be read: {error}. Open it in a spreadsheet, and save it again.") from None
    data_sheets = [name for name, cells in sheets.items() if cells.height > 1]
    data_sheets = [name for name in data_sheets if sheets[name].width > 1] or data_sheets  # one column: notes
    if len(data_sheets) > 1:
        raise InputError(f"{path} has several sheets with data. Choose one with --sheet: {', '.join(data_sheets)}.")
    text = io.StringIO()
    rows = sheets[data_sheets[0]].to_python(skip_empty_area=False) if data_sheets else ()
    csv.writer(text).writerows(zip(*(_format_column(cells, decimal) for cells in zip(*rows, strict=True)), strict=True))
    return text.getvalue().encode()


def _format_column(cells: Sequence[object], decimal: str | None) -> Iterator[object]:
    """Format numeric `cells` with the decimal mark that the column's text cells will be parsed with."""
    text_cells = (cell for cell in set(cells) if isinstance(cell, str))
    use_comma = decimal == "," if decimal else any(map(_DECIMAL_COMMA.fullmatch, text_cells))
    return map(partial(_format_cell, use_comma), cells)


def _format_cell(use_comma: bool, cell: object) -> object:
    if isinstance(cell, datetime):  # auto-filled times drift by milliseconds, so round to seconds
        return (cell + timedelta(seconds=0.5)).replace(microsecond=0)
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else str(cell).replace(".", ",") if use_comma else cell
    return cell
