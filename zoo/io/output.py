"""Output directories. Files are replaced atomically, so an interruption leaves each one readable.

Imports no heavy dependency, because argument validation uses it.
"""

from __future__ import annotations

import json
import os
import platform
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from zoo.errors import InputError, ZooError

if TYPE_CHECKING:
    import pandas as pd

OUTPUT_FORMAT_VERSION = 1
_LOCK_FILE = ".lock"
_FORMULA_PREFIX = r"'*[-=+@\t\r]"


@cache
def get_versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that affect results."""
    packages = ("darts-zoo", "darts", "torch", "pytorch-lightning", "lightgbm", "scikit-learn", "numpy", "pandas")
    return {"python": platform.python_version(), **{package: version(package) for package in packages}}


def check_output_ownership(directory: Path, kind: str, file_names: Sequence[str]) -> None:
    """Raise if a command would overwrite a file that it did not write, or cannot write to the directory.

    Args:
        directory: The output directory, which need not exist.
        kind: The command's `kind` in run.json.
        file_names: The outputs that the command may write.
    """
    manifest = read_json(directory / "run.json")
    for name in (*file_names, "run.json"):
        path = directory / name
        if os.path.lexists(path) and (manifest.get("kind") != kind or name in _get_absent_files(manifest)):
            raise InputError(f"{path} was not written by {kind}, and would be replaced. Choose another --out.")
    if manifest.get("format", OUTPUT_FORMAT_VERSION) != OUTPUT_FORMAT_VERSION:
        raise InputError(f"{directory} was written by a newer darts-zoo. Upgrade, or choose another --out.")
    require_writable_directory(directory)


def require_writable_directory(directory: Path) -> None:
    """Raise unless `directory`, or else its nearest existing ancestor, is a writable directory."""
    existing = next(parent for parent in (directory, *directory.absolute().parents) if os.path.lexists(parent))
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"The output directory {directory} cannot be used: {existing} is not a writable directory.")


@contextmanager
def lock_output_directory(directory: Path, kind: str, file_names: Sequence[str], wait: bool = False) -> Iterator[None]:
    """Create an output directory, check its ownership, and lock it for the duration of the context.

    Args:
        directory: The output directory.
        kind: The command's `kind` in run.json.
        file_names: The outputs that the command may write.
        wait: Whether processes share the directory: block on a held lock instead of raising.
    """
    if not (wait and (directory / _LOCK_FILE).exists()):  # else the lock's holder may be writing
        check_output_ownership(directory, kind, file_names)
    with lock_directory(directory, wait):
        check_output_ownership(directory, kind, file_names)
        absent = [*_get_absent_files(read_json(directory / "run.json")), *file_names]
        try:
            yield
        finally:
            if not wait:  # other processes add files to a shared directory later
                _record_absent_files(directory, absent)


@contextmanager
def lock_directory(directory: Path, wait: bool = False) -> Iterator[None]:
    """Create `directory` and hold its lock. If another process holds it, block with `wait`, and else raise."""
    from filelock import FileLock, Timeout

    lock = FileLock(directory / _LOCK_FILE, blocking=wait)
    try:
        directory.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"Another command is writing to {directory}. Wait for it, or choose another --out.") from None
    except OSError as error:
        raise InputError(f"The output directory {directory} cannot be used: {error.strerror}.") from None
    try:
        yield
    finally:
        lock.release()


def _get_absent_files(manifest: dict[str, Any]) -> list[str]:
    return manifest.get("absent") or []


def _record_absent_files(directory: Path, file_names: Sequence[str]) -> None:
    """Record in run.json the outputs that were not written: a later file of such a name belongs to the user."""
    manifest = read_json(directory / "run.json")
    absent = sorted({name for name in file_names if not os.path.lexists(directory / name)})
    if manifest and absent != _get_absent_files(manifest):
        with suppress(ZooError):  # the results are already written, so a full disk is not fatal
            write_files({directory / "run.json": encode_json({**manifest, "absent": absent})})


def read_json(path: Path) -> dict[str, Any]:
    """Return the JSON object at `path`; empty if the file is missing or corrupt."""
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def encode_json(content: dict[str, Any]) -> bytes:
    """Return `content` as indented JSON, with the format version as its first key."""
    return (json.dumps({"format": OUTPUT_FORMAT_VERSION, **content}, indent=2, default=str) + "\n").encode()


def encode_csv(table: pd.DataFrame) -> bytes:
    """Return `table` as UTF-8 CSV without its index, with spreadsheet formulas escaped."""
    from zoo.io.csv_format import format_csv

    return format_csv(table.apply(_escape_column))


def _escape_column(column: pd.Series) -> pd.Series:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula. Signed numbers are unchanged."""
    from pandas.api.types import is_string_dtype

    if not is_string_dtype(column.dtype) and column.dtype != "category":
        return column
    text = column.astype("string")
    if not (has_prefix := text.str.match(_FORMULA_PREFIX, na=False)).any():
        return text
    return text.mask(has_prefix & ~text.str.fullmatch(r"[-+][\d.]*", na=False), "'" + text)


def escape_formulas(texts: Sequence[str]) -> list[str]:
    """Return `texts` as `encode_csv` writes them. Distinct texts stay distinct."""
    import pandas as pd

    return _escape_column(pd.Series(texts, dtype="str")).tolist()


def unescape_formulas(column: pd.Series) -> pd.Series:
    """Return a text `column` that `encode_csv` wrote, without the escaping apostrophes."""
    return column.str.replace(f"^'({_FORMULA_PREFIX})", r"\1", regex=True)


def write_files(files: dict[Path, bytes]) -> None:
    """Write `files` (contents by path) to temporary files, and rename them in order once all are synced to disk."""
    temporary_paths = {path: path.with_name(f".{path.name}.partial") for path in files}
    try:
        for path, content in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with temporary_paths[path].open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for path, temporary_path in temporary_paths.items():
            temporary_path.replace(path)
    except OSError as error:
        raise ZooError(f"{path} cannot be written: {error.strerror}.") from None
    finally:
        for temporary_path in filter(Path.exists, temporary_paths.values()):
            temporary_path.unlink()
