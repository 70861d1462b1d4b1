"""`zoo bench`."""

import logging
from pathlib import Path
from typing import Any

import typer

from zoo.benchmarking.config import BenchmarkConfig
from zoo.cli import console
from zoo.cli.flags import ConfigFile, add_flags, parse_flags
from zoo.cli.report import log_report_path

log = logging.getLogger("zoo")
_DEFAULT_OUTPUT = Path("zoo-results")


@add_flags(BenchmarkConfig, default_output=_DEFAULT_OUTPUT)
def bench_command(config_path: ConfigFile = None, **flags: Any) -> None:
    """Compare models on the same windows of the same data."""
    config = BenchmarkConfig.from_arguments(parse_flags(flags), config_path)
    output_directory = config.out or _DEFAULT_OUTPUT
    config.validate_options()  # rejects an unknown model or option before the slow imports

    from zoo.benchmarking.run import run_benchmark
    from zoo.report.terminal.benchmark import build_leaderboard

    with console.show_progress("Finished results are stored, and the same command resumes.") as on_progress:
        results = run_benchmark(config.model_copy(update={"out": output_directory}), on_progress)
    console.stdout.print(build_leaderboard(results))
    items_note = ", and by series in items.csv" * (config.protocol == "demand")
    log.info(f"\nResults are in {output_directory / 'results.csv'}{items_note}")
    log_report_path(output_directory)
    if (results["status"] != "ok").any():
        raise typer.Exit(1)
