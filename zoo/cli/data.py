"""`zoo inspect` and `zoo sample`."""

import json
import logging
import os
from pathlib import Path
from typing import Annotated, Any

import typer

from zoo.cli import console
from zoo.cli.flags import Files, add_flags, get_source, parse_flags
from zoo.config.reading import ReadOptions
from zoo.errors import InputError
from zoo.io.output import encode_csv, require_writable_directory, write_files

log = logging.getLogger("zoo")


@add_flags(ReadOptions)
def inspect_command(
    files: Files, as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False, **flags: Any
) -> None:
    """Show how a file is read, before anything is trained."""
    from zoo.io.sources import read
    from zoo.report.terminal.forecast import build_dataset_table

    summary = read(get_source(files), **parse_flags(flags)).summary()
    if as_json:
        typer.echo(json.dumps(summary, indent=2))
    else:
        console.stdout.print(build_dataset_table(summary))


def sample_command(
    file: Annotated[Path, typer.Argument(help="The CSV file to create.")],
    products: int = 40,
    days: int = 730,
    volume: Annotated[float, typer.Option(help="Multiplies the number of lines.")] = 1,
    seed: int = 0,
) -> None:
    """Write synthetic pharmacy transactions, for trying things out."""
    if os.path.lexists(file):
        raise InputError(f"{file} exists, and would be replaced. Choose another name.")
    require_writable_directory(file.parent)

    from zoo.io import synthetic

    transactions = synthetic.sample(products, days, seed, volume=volume)
    write_files({file: encode_csv(transactions)})
    log.info(f"{len(transactions):,} synthetic till lines are in {file}")
