"""Validates the arguments of a report. Imports no heavy library."""

from pathlib import Path
from typing import Any

from zoo.errors import InputError
from zoo.io.output import OUTPUT_FORMAT_VERSION, read_json

_RESULT_KINDS = ("zoo bench", "zoo forecast", "zoo tune")
_IMAGE_FORMATS = ("png", "svg")


def read_manifest(directory: Path) -> dict[str, Any]:
    """Read run.json in `directory`, and raise `InputError` unless a report can be built from it."""
    manifest = read_json(directory / "run.json")
    if manifest.get("kind") not in _RESULT_KINDS:
        raise InputError(
            f"{directory} holds no results of zoo bench, forecast or tune: run.json is missing or damaged."
        )
    if manifest.get("format") != OUTPUT_FORMAT_VERSION:
        raise InputError(f"{directory} was written by a newer darts-zoo. Upgrade it.")
    return manifest


def require_image_format(image_format: str) -> None:
    """Raise `InputError` unless figures can be saved in `image_format`."""
    if image_format not in _IMAGE_FORMATS:
        raise InputError(f"Figures are saved as {' or '.join(_IMAGE_FORMATS)}, not as {image_format!r}.")
