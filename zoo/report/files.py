"""Reads the files that a report is built from, and protects users' files from being overwritten by it."""

import base64
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.errors import InputError
from zoo.io.output import unescape_formulas

GENERATED_MARKER = "Written by darts-zoo, which may replace this file."
"""Near the start of each generated file, to distinguish it from a user's file of the same name."""
REPORT_FILE, DETAILS_FILE, CAPTIONS_FILE = "report.html", "details.json", "figures/captions.md"
EXPORT_FILES = ("results.md", "results.tex")
_TEXT_COLUMNS = ("id", "time", "end", "data", "model", "error")


def is_generated_file(path: Path) -> bool:
    """Return whether the file at `path` carries `GENERATED_MARKER`."""
    try:
        with path.open("rb") as file:
            return GENERATED_MARKER.encode() in file.read(200)
    except OSError:
        return False


def check_report_ownership(directory: Path, extra_names: Iterable[str] = ()) -> None:
    """Raise `InputError` if `directory` holds a user's file named like the report or one of `extra_names`."""
    for path in (directory / name for name in (REPORT_FILE, *extra_names)):
        if os.path.lexists(path) and not is_generated_file(path):
            raise InputError(
                f"{path} was not written by zoo, and would be replaced. Move it, or use another directory."
            )


def discard_report(directory: Path, extra_names: Iterable[str] = ()) -> None:
    """Delete the generated report and `extra_names` in `directory`, so that they cannot outlive their results."""
    for path in filter(is_generated_file, (directory / name for name in (REPORT_FILE, *extra_names))):
        path.unlink()


def encode_details(content: dict[str, Any]) -> bytes:
    """Encode `content` as details.json."""
    return json.dumps({"note": GENERATED_MARKER, **content}).encode()


def pack_array(values: np.ndarray) -> dict[str, Any]:
    """Encode `values` for JSON as little-endian float32 in base64, which is much faster than a list."""
    return {"shape": values.shape, "float32": base64.b64encode(values.astype("<f4").tobytes()).decode()}


def unpack_array(packed: dict[str, Any]) -> np.ndarray:
    """Decode `packed`, a result of `pack_array`."""
    return np.frombuffer(base64.b64decode(packed["float32"]), "<f4").reshape(packed["shape"])


def read_table(path: Path) -> pd.DataFrame:
    """Read the result CSV at `path`, inverting `encode_csv`: an id such as NA, 007 or =A1 stays text."""
    try:
        table = pd.read_csv(path, dtype=dict.fromkeys(_TEXT_COLUMNS, "str"), keep_default_na=False, na_values=[""])
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be read: {getattr(error, 'strerror', error)}.") from None
    escaped_columns = table.columns.intersection(["id", "data", "error"])
    return table.assign(**{name: unescape_formulas(table[name]) for name in escaped_columns})
