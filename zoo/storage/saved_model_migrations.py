"""Migrates saved models of format 1, which releases 0.1 to 0.3 wrote, and keeps the behaviour that they had."""

from typing import Any

import numpy as np

from zoo.storage.saved_model_schema import CalibrationRecord, EncodingRecord, HistoryRecord, ModelRecord

_PLAN_DEFAULTS = {"published": False, "recent": 0, "tops_up": False}  # as before release 0.3, which added the keys
_IMPUTATION = "forward-fill-1"


def migrate_format_1(settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> ModelRecord:
    """The record of a model whose model.json held `settings`, and whose safetensors file held `arrays`."""
    learner = settings["learner"]
    state = {name.removeprefix("model."): array for name, array in arrays.items() if name != "tail"}
    return ModelRecord(
        versions=settings["versions"],
        package=settings["package"],
        plan=_PLAN_DEFAULTS | settings["plan"],
        members=settings.get("members", []),
        reading=settings["reading"],
        predictor={"options": learner["options"], "min_history": learner["least"], "fitted": learner["fitted"]},
        calibration=_migrate_calibration(settings["calibration"]),
        fallback_calibration=_migrate_calibration(settings["fallback_calibration"]),
        encoding=_migrate_encoding(settings["encoding"]),
        history=_migrate_history(settings["tail"], arrays["tail"]),
        state=migrate_model_state(state),
    )


def migrate_model_state(state: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A model's own `state` from a release up to 0.3, as it is restored now.

    Before release 0.3 a regression, which is a state with a "layout", did not count from the recent level.
    """
    return {"anchored": np.array([False]), **state} if "layout" in state else state


def _migrate_calibration(calibration: dict[str, Any]) -> CalibrationRecord:
    return CalibrationRecord(
        levels=calibration["levels"],
        growth=np.array(calibration["growth"], float),
        period=np.array(calibration["period"], float),
        total=np.array(calibration["total"], float),
        windows=calibration["windows"],
        around_point=calibration.get("around_point", False),
    )


def _migrate_encoding(encoding: dict[str, Any]) -> EncodingRecord:
    centres, spreads = np.array(list(encoding["scaling"].values()), float).reshape(-1, 2).T
    return EncodingRecord(
        ids=list(encoding["scaling"]),
        centres=centres,
        spreads=spreads,
        imputation=_IMPUTATION,
        covariates=encoding["covariates"],
        levels=encoding["levels"],
        means=encoding["means"],
        calendar=encoding["calendar"],
        holidays=encoding["holidays"],
        closed=encoding.get("closed", []),
    )


def _migrate_history(tail: dict[str, Any], values: np.ndarray) -> HistoryRecord:
    return HistoryRecord(
        start=tail["start"],
        step=tail["freq"] if "freq" in tail else tail["step"],
        ids=tail["ids"],
        values=values,
        last_time=tail.get("last_stamp"),
        utc_offset=tail.get("utc_offset"),
        incomplete_values=np.array(tail["unfinished"], float) if tail.get("unfinished") else None,
    )
