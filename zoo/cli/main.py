"""The `zoo` command. It exits with 0 on success, 2 on bad input and 1 on anything else."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from zoo.cli import console, plugin
from zoo.cli.bench import bench_command
from zoo.cli.data import inspect_command, sample_command
from zoo.cli.forecast import forecast_command, predict_command
from zoo.cli.report import report_command
from zoo.cli.tune import tune_command
from zoo.cli.validation import add_validation
from zoo.errors import InputError, ZooError
from zoo.parallel.garbage import reduce_garbage_collection
from zoo.registry import models, registry
from zoo.report.terminal.models import build_models_table, build_options_table

log = logging.getLogger("zoo")

app = typer.Typer(
    help="A forecasting model zoo on Darts.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _require_saved_model(directory: Path) -> None:
    from zoo.storage.saved_models import read_settings

    read_settings(directory)


app.command("bench")(add_validation(bench_command))
app.command("tune")(add_validation(tune_command))
app.command("inspect")(add_validation(inspect_command))
app.command("forecast")(add_validation(forecast_command))
app.command("predict")(add_validation(predict_command, model=_require_saved_model))
app.command("report")(report_command)
app.command("sample")(sample_command)
app.add_typer(plugin.app, name="plugin")


@app.command("models")
def models_command(name: Annotated[str | None, typer.Argument(help="Show this model's options.")] = None) -> None:
    """List the installed models, or one model's options."""
    console.stdout.print(build_options_table(registry().get(name)) if name else build_models_table(models()))


def main() -> None:
    """Run the command in `sys.argv`, and convert an expected error to a message and an exit status."""
    reduce_garbage_collection()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal encoding has ±
    log.addHandler(console.ConsoleLogHandler())
    log.setLevel(logging.DEBUG if os.environ.get("ZOO_DEBUG") else logging.INFO)
    log.propagate = False
    try:
        app(prog_name="zoo")
    except ZooError as error:
        log.error(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except MemoryError:
        log.error("Error: Out of memory. Use --top, a coarser --freq or fewer columns.")
        sys.exit(1)
