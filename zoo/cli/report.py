"""`zoo report`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from zoo.cli import console
from zoo.report.manifest import read_manifest, require_image_format

log = logging.getLogger("zoo")


def log_report_path(directory: Path) -> None:
    """Log the path of the report in `directory`, if one was written."""
    if (directory / "report.html").exists():
        log.info(f"Open {directory / 'report.html'} to see it all")


def report_command(
    directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="The --out directory of zoo bench, forecast, predict or tune.")
    ],
    figures: Annotated[str | None, typer.Option(metavar="png|svg", help="Also save each figure in figures/.")] = None,
) -> None:
    """Rebuild report.html from stored results."""
    if figures:
        require_image_format(figures.lower())
    read_manifest(directory)

    from zoo.report.build import write_report

    console.stdout.print(str(write_report(directory, figures and figures.lower())), soft_wrap=True)
    if figures:
        console.stdout.print(str(directory / "figures"), soft_wrap=True)
