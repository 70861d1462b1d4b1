"""A study's output directory. Commands that share a study may share it, so it is locked only during writes."""

from pathlib import Path
from typing import Any

from zoo.io.output import encode_json, lock_output_directory, write_files
from zoo.report import build
from zoo.report.files import check_report_ownership, discard_report
from zoo.tuning.results import RESULT_FILENAMES
from zoo.tuning.storage_url import DATABASE_FILENAME

KIND = "zoo tune"
_OUTPUT_FILENAMES = (*RESULT_FILENAMES, DATABASE_FILENAME)


def prepare_output_directory(directory: Path) -> None:
    """Create `directory` with a `run.json` that marks it as a study's, before the database is created in it."""
    check_report_ownership(directory)
    with lock_output_directory(directory, KIND, _OUTPUT_FILENAMES, wait=True):
        if not (directory / "run.json").exists():
            write_files({directory / "run.json": encode_json({"kind": KIND})})


def write_study_output(directory: Path, manifest: dict[str, Any], files: dict[str, bytes]) -> None:
    """Write `files` (contents by name), `manifest` as `run.json`, and the report to `directory`."""
    with lock_output_directory(directory, KIND, _OUTPUT_FILENAMES, wait=True):
        contents = {**files, "run.json": encode_json({"kind": KIND, **manifest})}
        write_files({directory / name: content for name, content in contents.items()})
        discard_report(directory)
        build.publish_report(directory)
