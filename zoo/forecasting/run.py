"""`zoo.forecast`: read the data, choose among the models, fit one, and write its forecast."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

import pandas as pd

from zoo.core.device import check_device
from zoo.core.failures import ProgressReporter, capture_outcome, log_outcome, wrap_model_errors
from zoo.core.progress import ProgressCallback
from zoo.errors import InputError, ZooError
from zoo.forecasting.config import ForecastConfig
from zoo.forecasting.evaluation import DECILES, METRICS, FoldEvaluation
from zoo.forecasting.forecaster import Forecaster
from zoo.forecasting.inputs.encoding import require_future_covariates
from zoo.forecasting.plan import ForecastPlan
from zoo.forecasting.report_details import build_fit_details
from zoo.forecasting.saved import SavedModel, prepare_dataset
from zoo.forecasting.serialization import build_manifest
from zoo.forecasting.tables import KIND, TABLE_FILES, ForecastTables, tabulate_forecasts
from zoo.frequency import get_demand_horizon
from zoo.io.dataset import Dataset
from zoo.io.output import check_output_ownership, encode_csv, lock_output_directory
from zoo.io.sources import Source, read_all_series
from zoo.modeling.factory import get_model_device
from zoo.report.files import DETAILS_FILE, check_report_ownership
from zoo.report.run_details import record_losses
from zoo.report.vega_bundle import start_bundling
from zoo.storage.saved_models import SETTINGS_FILE, encode_model, remove_stale_arrays

log = logging.getLogger("zoo")
_MAX_FORECAST_VALUES = 100_000_000
_OUTPUTS = (*TABLE_FILES, "comparison.csv", "model")


@dataclass(frozen=True)
class ForecastResult(ForecastTables):
    """What `zoo.forecast` returns.

    Attributes:
        model: The fitted model, to save or to forecast newer data with.
        comparison: Each candidate's backtest, best first. Empty if there was only one.
    """

    model: SavedModel
    comparison: pd.DataFrame

    @property
    def members(self) -> pd.DataFrame:
        """What a model that combines others tried and chose. Empty for any other."""
        return self.model.members


def forecast(
    data: Source,
    *,
    config: str | os.PathLike[str] | None = None,
    progress: ProgressReporter | None = None,
    **settings: Any,
) -> ForecastResult:
    """Forecast every series of a file or frame.

    Args:
        data: As for `zoo.read`.
        config: A TOML file of settings, which the keywords override.
        progress: Called with a label of the current work, and the completed fraction of all work.
        settings: The flags of `zoo forecast`, with `options={"model.option": value}` for `--set`. Nothing is written
            unless `out` is given.
    """
    return run_forecast(data, ForecastConfig.from_arguments(settings, config), progress)


def run_forecast(
    data: Source, config: ForecastConfig, progress: ProgressReporter | None = None, start_time: float | None = None
) -> ForecastResult:
    """`forecast` of `data` with a validated `config`, reporting to `progress`.

    A time budget counts from `start_time`, by `time.monotonic`. After a comparison, the winner's starts afresh.
    """
    start_time = start_time or monotonic()
    names = list(config.get_options_by_model())
    check_device(config.device)
    if config.out:
        check_output_ownership(config.out, KIND, _OUTPUTS)
        check_report_ownership(config.out, [DETAILS_FILE])
    dataset = _read_dataset(data, config)
    horizon = config.horizon or get_demand_horizon(dataset.freq)
    if len(dataset.ids) * horizon * (len(config.quantiles) + 1) > _MAX_FORECAST_VALUES:
        raise InputError(
            f"The forecast would have over {_MAX_FORECAST_VALUES:,} values. Use --top or a shorter horizon."
        )
    require_future_covariates(dataset, horizon)
    if config.out:
        start_bundling()
    plans = {
        name: ForecastPlan.from_config(dataset, name, config, horizon, config.quantiles, config.seed) for name in names
    }
    stage_count = len(names) + 1 if len(names) > 1 else 1

    def build_callback(label: str, stage: int) -> ProgressCallback:
        return lambda update: progress(label, (stage + update.share) / stage_count) if progress else None

    name, comparison = names[0], pd.DataFrame()
    if len(names) > 1:
        comparison = _compare_models(dataset, names, horizon, config, build_callback)
        name, start_time = comparison["model"].iloc[0], monotonic()
    on_progress, losses = record_losses(build_callback(name, stage_count - 1))
    with wrap_model_errors(name):
        device = get_model_device(name, config.device)
        forecaster = Forecaster.fit(dataset, plans[name], device, on_progress, start_time=start_time)
        tables = tabulate_forecasts(forecaster, dataset)
    if not forecaster.calibration.window_count:
        log.warning("The history is too short to calibrate on, so the quantiles assume normal errors.")
    model = SavedModel.from_forecaster(replace(forecaster, held_out_forecasts=None), dataset, config)
    result = ForecastResult(*tables, dataset, model, comparison)
    if config.out:
        _write_result(result, config.out, config, partial(build_fit_details, forecaster, dataset, losses))
    return result


def _read_dataset(data: Source, config: ForecastConfig) -> Dataset:
    unfiltered = read_all_series(data, config.to_read_options())
    log.info(unfiltered.describe())
    dataset = prepare_dataset(unfiltered.select_largest(config.top))
    if config.top and config.top < len(unfiltered.ids):
        note = f"--top leaves out all but the largest {config.top:,} of {len(unfiltered.ids):,} series"
        return replace(dataset, notes=(*dataset.notes, note))
    return dataset


def _compare_models(
    dataset: Dataset,
    names: list[str],
    horizon: int,
    config: ForecastConfig,
    build_callback: Callable[[str, int], ProgressCallback],
) -> pd.DataFrame:
    """Backtests under the demand protocol, on at most a third of the history, ranked by quantile loss."""
    evaluation = FoldEvaluation.from_dataset(
        dataset, horizon, max(1, min(config.folds, dataset.period_count // (3 * horizon)))
    )
    plans = [
        ForecastPlan.from_config(evaluation.training_dataset, name, config, horizon, DECILES, config.seed)
        for name in names
    ]
    rows = []
    for stage, plan in enumerate(plans):
        label, device = f"backtest of {plan.model}", get_model_device(plan.model, config.device)
        outcome = capture_outcome(device, partial(evaluation.evaluate_plan, plan, device, build_callback(label, stage)))
        rows.append({"model": plan.model, **log_outcome(label, outcome)})
    columns = ["model", "windows", "mae", *METRICS, "fit_seconds", "predict_seconds", "status", "error"]
    table = pd.DataFrame(rows, columns=columns)
    if (table["status"] != "ok").all():
        raise ZooError("Every model failed its backtest.")
    return table.sort_values(["wql", "mae"], ignore_index=True)


def _write_result(
    result: ForecastResult, directory: Path, config: ForecastConfig, build_details: Callable[[], dict[str, Any]]
) -> None:
    forecaster = result.model.forecaster
    manifest = {"settings": config.model_dump(exclude={"out"}), **build_manifest(forecaster)}
    files = {} if result.comparison.empty else {"comparison.csv": encode_csv(result.comparison)}
    if result.model.can_be_saved:
        files |= {f"model/{name}": content for name, content in encode_model(result.model.to_record()).items()}
    else:
        log.warning(f"{forecaster.plan.model} has no format but pickle, so no model was saved.")
    with lock_output_directory(directory, KIND, _OUTPUTS):
        result.write_output(directory, manifest, files, build_details)
        for stale in {"comparison.csv", f"model/{SETTINGS_FILE}"} - files.keys():  # of an earlier forecast
            (directory / stale).unlink(missing_ok=True)
        remove_stale_arrays(directory / "model")
