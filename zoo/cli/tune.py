"""`zoo tune`."""

import logging
from pathlib import Path
from typing import Any

from zoo.cli import console
from zoo.cli.flags import ConfigFile, add_flags, parse_flags
from zoo.cli.report import log_report_path
from zoo.tuning.config import TuningConfig

log = logging.getLogger("zoo")
_DEFAULT_OUTPUT = Path("zoo-tuning")


@add_flags(TuningConfig, default_output=_DEFAULT_OUTPUT)
def tune_command(config_path: ConfigFile = None, **flags: Any) -> None:
    """Search a model's options with Optuna, on validation data."""
    config = TuningConfig.from_arguments(parse_flags(flags), config_path)
    output_directory = config.out or _DEFAULT_OUTPUT
    config.validate_options()  # rejects an unknown model or option before the slow imports
    if config.storage:
        from zoo.tuning.storage_url import resolve_storage_url

        resolve_storage_url(config.storage, output_directory)

    from zoo.report.terminal.tuning import build_study_summary
    from zoo.tuning.run import run_study

    with console.show_progress("Finished trials are stored, and the same command resumes.") as on_progress:
        _, results = run_study(config.model_copy(update={"out": output_directory}), on_progress)
    console.stdout.print(build_study_summary(results.metric, results.trials, results.finalists, results.importance))
    log.info(f"\ntrials.csv is in {output_directory}. Use the winner with --config {output_directory / 'best.toml'}")
    log_report_path(output_directory)
