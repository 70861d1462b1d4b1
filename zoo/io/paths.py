"""Resolve dataset names, paths and glob patterns. Imports no heavy dependency."""

import glob
import os
from pathlib import Path

from zoo.errors import InputError, unknown
from zoo.io.named_datasets import NAMED_DATASETS

EMBEDDED_DATASET = "co2"


def resolve_files(source: str | os.PathLike[str]) -> list[Path]:
    """Return the file at the path `source`, or the sorted files that match it as a glob pattern."""
    path = Path(source).expanduser()
    if os.path.isfile(path):  # noqa: PTH113  # Path.is_file raises if the name is too long
        return [path]
    if matches := [Path(match) for match in sorted(glob.glob(str(path))) if Path(match).is_file()]:  # noqa: PTH207
        return matches
    problem = "is a directory" if os.path.isdir(path) else "does not exist"  # noqa: PTH112
    raise InputError(
        f"The file {path} {problem}. {unknown('dataset', str(source), [EMBEDDED_DATASET, *NAMED_DATASETS])}"
    )


def require_data_sources(sources: list[str]) -> None:
    """Raise unless each of `sources` is a dataset's name or resolves to files."""
    for source in sources:
        if source.lower() not in (EMBEDDED_DATASET, *NAMED_DATASETS):
            resolve_files(source)
