"""The keys of a saved model, as plain data. They are the stored format: a change needs a migration.

The classes that they become in `zoo.forecasting` document what each value means.
"""

from typing import Any, NotRequired, TypedDict

import numpy as np

FORMAT = 2


class PlanRecord(TypedDict):
    """A forecaster's plan. `run.json` holds it too, under "plan"."""

    model: str
    options: dict[str, Any]
    horizon: int
    lookback: int
    held_out: int
    quantiles: list[float]
    holidays: str | None
    seed: int
    published: bool
    recent: int
    tops_up: bool


class PredictorRecord(TypedDict):
    """What it takes to rebuild the model, and to tell which series it can forecast."""

    options: dict[str, Any]
    min_history: int
    fitted: bool


class CalibrationRecord(TypedDict):
    """The offsets of the quantiles, with a row for each activity group."""

    levels: list[float]
    growth: np.ndarray
    period: np.ndarray
    total: np.ndarray
    windows: int
    around_point: bool


class EncodingRecord(TypedDict):
    """How data becomes the model's panel. `centres` and `spreads` have a value for each of the `ids`."""

    ids: list[str]
    centres: np.ndarray
    spreads: np.ndarray
    imputation: str
    covariates: bool
    levels: dict[str, list[str]]
    means: dict[str, float]
    calendar: list[str]
    holidays: str | None
    closed: list[str]


class HistoryRecord(TypedDict):
    """The end of the training data. `values` is [1 + covariates, periods, ids].

    `start` and `step` are a time and a pandas frequency as text, or integers for undated data.
    """

    start: str | int
    step: str | int
    ids: list[str]
    values: np.ndarray
    last_time: str | None
    utc_offset: str | None
    incomplete_values: np.ndarray | None


class ModelRecord(TypedDict):
    """A whole saved model. `reading` holds keywords of `zoo.read`, and `state` the model's own arrays."""

    versions: dict[str, str]
    package: str
    plan: PlanRecord
    members: NotRequired[list[dict[str, Any]]]
    reading: dict[str, Any]
    predictor: PredictorRecord
    calibration: CalibrationRecord
    fallback_calibration: CalibrationRecord
    encoding: EncodingRecord
    history: HistoryRecord
    state: dict[str, np.ndarray]
