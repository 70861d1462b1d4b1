"""`zoo.write_report` and `zoo.figures`: builds the report of an output directory."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from zoo.errors import InputError
from zoo.io.output import lock_directory, write_files
from zoo.report import files
from zoo.report.figure import Figure
from zoo.report.manifest import read_manifest, require_image_format
from zoo.report.page import Page
from zoo.report.pages.benchmark import build_benchmark_page
from zoo.report.pages.forecast import build_forecast_page
from zoo.report.pages.tuning import build_tuning_page

log = logging.getLogger("zoo")
_PAGE_BUILDERS = {"zoo bench": build_benchmark_page, "zoo forecast": build_forecast_page, "zoo tune": build_tuning_page}


def figures(folder: str | os.PathLike[str]) -> dict[str, Figure]:
    """Return the figures of the report of the output directory `folder`, by name."""
    return _build_page(Path(folder)).get_figures()


def write_report(folder: str | os.PathLike[str], figures: str | None = None) -> Path:
    """Rebuild `report.html` from stored results.

    Args:
        folder: The output directory of a benchmark, a forecast or a study.
        figures: "png" or "svg" to also save each figure in `figures/`.

    Returns:
        The path of `report.html`.
    """
    directory = Path(folder)
    if figures is not None:
        require_image_format(figures)
    read_manifest(directory)  # validate before locking, which would create the directory
    with lock_directory(directory):
        _write_report_files(directory, figures)
    return directory / files.REPORT_FILE


def publish_report(directory: Path, details: Callable[[], dict[str, Any]] | None = None) -> None:
    """Write the report after a command has stored its results. A failure is logged, not raised.

    Args:
        directory: The output directory, which the caller has locked.
        details: Computes the content of `details.json`, if the command has one.
    """
    try:
        if details:
            write_files({directory / files.DETAILS_FILE: files.encode_details(details())})
        _write_report_files(directory, None)
    except Exception as error:
        log.debug("Traceback of the failure:", exc_info=True)
        log.warning(
            f"The results are stored, but their report could not be made ({error!r}). Try: zoo report {directory}"
        )


def _write_report_files(directory: Path, image_format: str | None) -> None:
    page = _build_page(directory)
    files.check_report_ownership(directory, page.exports)
    contents = {
        files.REPORT_FILE: page.render_html(),
        **{name: text.encode(errors="replace") for name, text in page.exports.items()},
    }
    if image_format:
        contents |= _render_figures(page, image_format, directory)
    write_files({directory / name: content for name, content in contents.items()})


def _render_figures(page: Page, image_format: str, directory: Path) -> dict[str, bytes]:
    """Return the images and the captions file, by path. The captions file marks `figures/` as generated."""
    if os.path.lexists(directory / "figures") and not files.is_generated_file(directory / files.CAPTIONS_FILE):
        raise InputError(f"{directory / 'figures'} was not written by zoo. Move it, or save figures from zoo.figures.")
    page_figures = page.get_figures()
    captions = [
        f"<!-- {files.GENERATED_MARKER} -->",
        *(f"**{name}.{image_format}** {figure.caption}" for name, figure in page_figures.items()),
    ]
    images = {f"figures/{name}.{image_format}": figure.render(image_format) for name, figure in page_figures.items()}
    return {files.CAPTIONS_FILE: ("\n\n".join(captions) + "\n").encode(), **images}


def _build_page(directory: Path) -> Page:
    manifest = read_manifest(directory)
    try:
        return _PAGE_BUILDERS[manifest["kind"]](directory, manifest)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        log.debug("Traceback of the failure:", exc_info=True)
        raise InputError(f"The results in {directory} are altered or damaged ({error!r:.200}).") from error
