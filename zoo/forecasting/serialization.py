"""Between a forecaster's classes and the records of `zoo.storage`, key by key, so that neither names the other."""

from typing import Any

import numpy as np
import pandas as pd

from zoo.config.reading import ReadOptions
from zoo.core.imputation import IMPUTATIONS
from zoo.errors import InputError
from zoo.forecasting.distribution.calibration import Calibration
from zoo.forecasting.forecaster import Forecaster
from zoo.forecasting.inputs.encoding import Encoding
from zoo.forecasting.plan import ForecastPlan
from zoo.forecasting.predictor import Predictor
from zoo.forecasting.stored_history import StoredHistory
from zoo.io.output import get_versions
from zoo.modeling.factory import build_model
from zoo.registry import registry
from zoo.storage.saved_model_schema import CalibrationRecord, EncodingRecord, HistoryRecord, ModelRecord, PlanRecord


def serialize_model(forecaster: Forecaster, reading: ReadOptions, history: StoredHistory) -> ModelRecord:
    """The record of a `forecaster`, with the `reading` options and the `history` that it is saved with."""
    predictor = forecaster.predictor
    return ModelRecord(
        versions=get_versions(),
        package=registry().packages[forecaster.plan.model][0],
        plan=_serialize_plan(forecaster.plan),
        members=predictor.model.member_records,
        reading=reading.model_dump(exclude_defaults=True),
        predictor={"options": predictor.options, "min_history": predictor.min_history, "fitted": predictor.is_fitted},
        calibration=_serialize_calibration(forecaster.calibration),
        fallback_calibration=_serialize_calibration(forecaster.fallback_calibration),
        encoding=_serialize_encoding(predictor.encoding),
        history=_serialize_history(history),
        state=predictor.model.export_state() if predictor.is_fitted else {},
    )


def deserialize_model(record: ModelRecord, device: str) -> tuple[Forecaster, ReadOptions, StoredHistory]:
    """The arguments of `serialize_model` from their `record`, with the model on `device`."""
    plan, stored = _deserialize_plan(record["plan"]), record["predictor"]
    model = build_model(plan.model_config._replace(options=stored["options"]), device)
    if stored["fitted"]:
        model.restore_state(record["state"])
    encoding = _deserialize_encoding(record["encoding"])
    forecaster = Forecaster(
        Predictor(plan, encoding, stored["options"], model, stored["min_history"], stored["fitted"]),
        _deserialize_calibration(record["calibration"]),
        _deserialize_calibration(record["fallback_calibration"]),
    )
    return forecaster, ReadOptions(**record["reading"]), _deserialize_history(record["history"])


def build_manifest(forecaster: Forecaster) -> dict[str, Any]:
    """What `run.json` says of a `forecaster`."""
    members = forecaster.predictor.model.member_records
    return {"plan": _serialize_plan(forecaster.plan), **({"members": members} if members else {})}


def _serialize_plan(plan: ForecastPlan) -> PlanRecord:
    return PlanRecord(
        model=plan.model,
        options=plan.options,
        horizon=plan.horizon,
        lookback=plan.lookback,
        held_out=plan.held_out_count,
        quantiles=list(plan.quantiles),
        holidays=plan.holidays,
        seed=plan.seed,
        published=plan.is_paper_preset,
        recent=plan.min_recent_count,
        tops_up=plan.adjusts_intermittent_totals,
    )


def _deserialize_plan(record: PlanRecord) -> ForecastPlan:
    return ForecastPlan(
        model=record["model"],
        options=record["options"],
        horizon=record["horizon"],
        lookback=record["lookback"],
        held_out_count=record["held_out"],
        quantiles=tuple(record["quantiles"]),
        holidays=record["holidays"],
        seed=record["seed"],
        is_paper_preset=record["published"],
        min_recent_count=record["recent"],
        adjusts_intermittent_totals=record["tops_up"],
    )


def _serialize_calibration(calibration: Calibration) -> CalibrationRecord:
    return CalibrationRecord(
        levels=list(calibration.levels),
        growth=calibration.growth,
        period=calibration.period_offsets,
        total=calibration.total_offsets,
        windows=calibration.window_count,
        around_point=calibration.ignores_model_quantiles,
    )


def _deserialize_calibration(record: CalibrationRecord) -> Calibration:
    return Calibration(
        levels=tuple(record["levels"]),
        growth=record["growth"],
        period_offsets=record["period"],
        total_offsets=record["total"],
        window_count=record["windows"],
        ignores_model_quantiles=record["around_point"],
    )


def _serialize_encoding(encoding: Encoding) -> EncodingRecord:
    return EncodingRecord(
        ids=encoding.ids.tolist(),
        centres=encoding.centres,
        spreads=encoding.spreads,
        imputation=encoding.imputation,
        covariates=encoding.has_covariates,
        levels=encoding.static_levels,
        means=encoding.covariate_means,
        calendar=encoding.calendar_fields,
        holidays=encoding.holidays,
        closed=encoding.closed_days,
    )


def _deserialize_encoding(record: EncodingRecord) -> Encoding:
    if record["imputation"] not in IMPUTATIONS:
        raise InputError(f"The model needs the imputation {record['imputation']!r}, of a newer darts-zoo. Upgrade it.")
    return Encoding(
        ids=pd.Index(record["ids"], dtype="str"),
        centres=record["centres"],
        spreads=record["spreads"],
        imputation=record["imputation"],
        has_covariates=record["covariates"],
        static_levels=record["levels"],
        covariate_means=record["means"],
        calendar_fields=record["calendar"],
        holidays=record["holidays"],
        closed_days=record["closed"],
    )


def _serialize_history(history: StoredHistory) -> HistoryRecord:
    axis = history.axis
    return HistoryRecord(
        start=str(axis.start) if axis.is_dated else axis.start,
        step=axis.step.freqstr if axis.is_dated else axis.step,
        ids=history.ids.tolist(),
        values=np.stack([frame.to_numpy() for frame in history.frames]),
        last_time=history.last_time,
        utc_offset=history.utc_offset,
        incomplete_values=history.incomplete_values,
    )


def _deserialize_history(record: HistoryRecord) -> StoredHistory:
    start, step, length = record["start"], record["step"], record["values"].shape[1]
    if isinstance(start, int) and isinstance(step, int):
        times = pd.RangeIndex(start, start + length * step, step)
    else:
        times = pd.date_range(start, periods=length, freq=step)
    ids = pd.Index(record["ids"], dtype="str")
    frames = [pd.DataFrame(values, times, ids) for values in record["values"]]
    return StoredHistory(frames, record["last_time"], record["utc_offset"], record["incomplete_values"])
