"""Forecasts as the tables that users get."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.forecasting.forecaster import Forecaster
from zoo.forecasting.report_details import build_history_details
from zoo.io.dataset import Dataset
from zoo.io.output import encode_csv, encode_json, get_versions, write_files
from zoo.report.build import publish_report
from zoo.report.files import DETAILS_FILE, check_report_ownership, discard_report

KIND = "zoo forecast"
TABLE_FILES = ("forecast.csv", "totals.csv")
_SIGNIFICANT_DIGITS = 7


@dataclass(frozen=True)
class ForecastTables:
    """What `zoo.predict` returns.

    Attributes:
        forecast: A row per id and time.
        totals: A row per id, for the sum over the horizon. Its `time` is the first period, and `end` the last.
        dataset: What the forecast was made from.
    """

    forecast: pd.DataFrame
    totals: pd.DataFrame
    dataset: Dataset

    def write_output(
        self,
        directory: Path,
        manifest: dict[str, Any],
        extra_files: dict[str, bytes],
        build_extra_details: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        """Write the tables, and then their report.

        Args:
            directory: The output directory, which the caller has locked.
            manifest: What `run.json` holds beside the versions and the dataset's summary.
            extra_files: Further contents by relative path, which are written together with the tables.
            build_extra_details: Gives further data for the report, once the tables are safely written.
        """
        check_report_ownership(directory, [DETAILS_FILE])
        data = {"fingerprint": self.dataset.fingerprint, **self.dataset.summary()}
        files = {  # run.json goes first, as it marks the directory as ours
            "run.json": encode_json({"kind": KIND, "versions": get_versions(), **manifest, "data": data}),
            **extra_files,
            **dict(zip(TABLE_FILES, map(encode_csv, (self.forecast, self.totals)), strict=True)),
        }
        write_files({directory / name: content for name, content in files.items()})
        discard_report(directory, [DETAILS_FILE])

        def build_details() -> dict[str, Any]:
            history = build_history_details(self.dataset, manifest["plan"]["horizon"])
            return {"of": [data["fingerprint"], manifest["plan"]], **history, **build_extra_details()}

        publish_report(directory, build_details)


def tabulate_forecasts(forecaster: Forecaster, dataset: Dataset) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables of periods and of totals that `forecaster` gives from the end of `dataset`, sorted by id."""
    dataset = dataset.sort_series()
    ids, end, horizon = dataset.ids, dataset.period_count, forecaster.plan.horizon
    forecasts = forecaster.forecast(dataset, [end])
    times = dataset.local(dataset.panel.axis.get_times(end, end + horizon))
    names = ["forecast", *(f"q{level:.10g}" for level in forecaster.plan.quantiles)]
    factors, methods = _compute_rounding_factors(dataset)[:, None, None], pd.Index(forecasts.method, dtype="str")

    def round_columns(point: np.ndarray, quantiles: np.ndarray) -> dict[str, np.ndarray]:
        values = np.concatenate([point[..., None], quantiles], -1).reshape(len(ids), -1, len(names))
        return dict(zip(names, (np.round(values * factors) / factors + 0.0).reshape(-1, len(names)).T, strict=True))

    by_period = {
        "id": ids.repeat(horizon),
        "time": np.tile(times, len(ids)),
        **round_columns(forecasts.point, forecasts.quantiles),
        "method": methods.repeat(horizon),
    }
    totals = round_columns(forecasts.total, forecasts.total_quantiles)
    by_total = {"id": ids, "time": times[0], **totals, "end": times[-1], "method": methods}
    return pd.DataFrame(by_period), pd.DataFrame(by_total)


def _compute_rounding_factors(dataset: Dataset) -> np.ndarray:
    """[series]: powers of ten. Models work in float32, so digits far below a series' range are noise."""
    highest, lowest = (dataset.panel.target.reduce_series(function)[:, 0] for function in (np.fmax, np.fmin))
    magnitude = np.where(highest > lowest, highest - lowest, np.abs(highest))
    return 10.0 ** (_SIGNIFICANT_DIGITS - 1 - np.ceil(np.log10(np.where(magnitude > 0, magnitude, 1))))
