"""`zoo forecast` and `zoo predict`."""

import logging
from pathlib import Path
from time import monotonic
from typing import Annotated, Any

import typer

from zoo.cli import console
from zoo.cli.flags import ConfigFile, Files, add_flags, get_source, parse_flags
from zoo.cli.report import log_report_path
from zoo.config.reading import ReadOptions
from zoo.forecasting.config import ForecastConfig

log = logging.getLogger("zoo")
_DEFAULT_FORECAST_OUTPUT, _DEFAULT_PREDICT_OUTPUT = Path("zoo-forecast"), Path("zoo-prediction")


@add_flags(ForecastConfig, default_output=_DEFAULT_FORECAST_OUTPUT)
def forecast_command(files: Files, config_path: ConfigFile = None, **flags: Any) -> None:
    """Forecast every series in a file, and save the model."""
    start_time = monotonic()
    config = ForecastConfig.from_arguments(parse_flags(flags), config_path)
    output_directory = config.out or _DEFAULT_FORECAST_OUTPUT
    config.get_options_by_model()  # rejects an unknown model or option before the slow imports

    from zoo.forecasting.run import run_forecast
    from zoo.report.terminal.forecast import build_comparison_table, build_forecast_summary

    with console.show_progress("Nothing was written.") as on_progress:
        result = run_forecast(
            get_source(files), config.model_copy(update={"out": output_directory}), on_progress, start_time
        )
    if not result.comparison.empty:
        console.stdout.print(build_comparison_table(result.comparison))
    console.stdout.print(build_forecast_summary(result.forecast, result.totals, result.dataset.is_demand))
    log.info(f"\nforecast.csv, totals.csv{' and model/' * result.model.can_be_saved} are in {output_directory}")
    log_report_path(output_directory)
    if "error" in result.comparison and result.comparison["error"].notna().any():
        raise typer.Exit(1)


@add_flags(ReadOptions)
@add_flags(ForecastConfig, "out", "device", default_output=_DEFAULT_PREDICT_OUTPUT)
def predict_command(
    model: Annotated[Path, typer.Argument(help="The directory that zoo forecast saved.")], files: Files, **flags: Any
) -> None:
    """Forecast newer data with a saved model, without training. It is read as the training data was."""
    from zoo.forecasting import saved
    from zoo.report.terminal.forecast import build_forecast_summary

    arguments = {"out": _DEFAULT_PREDICT_OUTPUT, **parse_flags(flags)}
    result = saved.predict(model, get_source(files), **arguments)
    console.stdout.print(build_forecast_summary(result.forecast, result.totals, result.dataset.is_demand))
    log.info(f"\nforecast.csv and totals.csv are in {arguments['out']}")
    log_report_path(arguments["out"])
