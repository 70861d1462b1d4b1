"""A benchmark's output directory. The tables and `run.json` describe the latest benchmark; `runs/` accumulates."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from zoo.io.output import encode_csv, encode_json, lock_output_directory, write_files
from zoo.report.build import publish_report
from zoo.report.files import EXPORT_FILES, check_report_ownership, discard_report

_KIND = "zoo bench"


@contextmanager
def open_output_directory(directory: Path | None) -> Iterator[Path | None]:
    """Lock and yield `directory`, and write its report unless the block raises. None disables all output."""
    if directory is None:
        yield None
        return
    check_report_ownership(directory, EXPORT_FILES)
    with lock_output_directory(directory, _KIND, ["results.csv", "items.csv"]):
        yield directory
        publish_report(directory)


def write_manifest(directory: Path, manifest: dict[str, Any]) -> None:
    """Write `manifest` as `run.json` in `directory`, and delete the previous benchmark's report."""
    discard_report(directory, EXPORT_FILES)
    write_files({directory / "run.json": encode_json({"kind": _KIND, **manifest})})


def write_tables(directory: Path, results: pd.DataFrame, items: pd.DataFrame) -> None:
    """Write `results` and `items` as CSV files in `directory`. Empty `items` deletes a previous `items.csv`."""
    write_files({directory / "results.csv": encode_csv(results)})
    if items.empty:
        (directory / "items.csv").unlink(missing_ok=True)
    else:
        write_files({directory / "items.csv": encode_csv(items)})
