"""The rows, tasks and layout of each table."""

from functools import partial

from benchmarks.accuracy import ablation, layouts
from benchmarks.accuracy.data import SYNTHETIC
from benchmarks.accuracy.table import Row, Table, Task

_LONG_HORIZONS = (96, 192, 336, 720)
_HORIZONS = {
    "ili": (24, 36, 48, 60),
    "exchange": _LONG_HORIZONS,
    "etth1": _LONG_HORIZONS,
    "ettm1": _LONG_HORIZONS,
    "weather": _LONG_HORIZONS,
}
_REFERENCE_ERRORS = {  # mean test MSE over the four horizons
    "Target for `auto`": (1.60, 0.341, 0.395, 0.335, 0.214),
    "Target for `hybrid`": (1.80, 0.37, 0.42, 0.355, 0.235),
    "PatchTST, the TFB benchmark's rerun": (1.901, 0.351, 0.419, 0.349, 0.224),
}
_THESIS_HORIZONS = {
    "ili": (24, 32, 48, 64),
    "exchange": _LONG_HORIZONS,
    "weather": _LONG_HORIZONS,
    "traffic": _LONG_HORIZONS,
}
_DEMAND_FILES = ("pharmacy", "bakery", "retail")
_DEMAND_KEYWORDS = {"protocol": "demand", "top": 20, "folds": 3}
_STUDY_MODELS = ("tft", "lstm", "xgboost", "random-forest", "linear-regression")


def _build_rows(*names, **fields):
    return [Row(name, **fields) for name in names]


TABLES = {
    "defaults": Table(
        # A pretrained model may have seen these public series.
        [
            Row("auto", build_options=lambda: {"pretrained": False}),
            *_build_rows("hybrid", "ridge", "naive"),
            Row("patchtst", on_request=True),
        ],
        [Task(data, horizon) for data, horizons in _HORIZONS.items() for horizon in horizons],
        partial(
            layouts.render_means,
            {name: dict(zip(_HORIZONS, row, strict=True)) for name, row in _REFERENCE_ERRORS.items()},
        ),
    ),
    "patchtst": Table(
        _build_rows("patchtst", preset="paper"),
        [*(Task("ili", horizon) for horizon in _HORIZONS["ili"]), Task("etth1", 96, {"lookback": 512})],
        partial(layouts.render_published_comparison, {"ili": 1.901}),
    ),
    "multiscale": Table(
        _build_rows("scaleformer", "hybrid", preset="paper"),
        [
            Task(data, horizon, on_request=horizon != 24)
            for data, horizons in _THESIS_HORIZONS.items()
            for horizon in horizons
        ],
        partial(layouts.render_published_comparison, {}),
    ),
    "ablation": Table(
        ablation.ROWS,
        [
            Task("ili", 24, {"lookback": 104}),
            Task("exchange", 96, {"lookback": 96}),
            Task("etth1", 96, {"lookback": 336}),
        ],
        layouts.render_by_task,
        seed_count=3,
    ),
    "demand": Table(
        [
            *_build_rows("auto", "chronos2", "gp", *_STUDY_MODELS, "lightgbm", "seasonal-naive"),
            Row("auto-unpretrained", "auto", build_options=lambda: {"pretrained": False}, on_request=True),
            Row("tft-paper", "tft", preset="paper", on_request=True),
            *_build_rows("hybrid", "patchtst", "scaleformer", on_request=True),
        ],
        [
            *(Task(file, 31, _DEMAND_KEYWORDS) for file in _DEMAND_FILES),
            Task("m5", 31, _DEMAND_KEYWORDS, on_request=True),
        ],
        layouts.render_demand,
    ),
    "coverage": Table(
        [
            *_build_rows("auto", "gp", "lightgbm", "seasonal-naive"),
            Row("tft", on_request=True),
            Row("lightgbm-refitted", "lightgbm", refitted=True),
            *(Row(f"{model}-refitted", model, refitted=True, on_request=True) for model in ("tft", "auto")),
        ],
        [
            *(Task(file, 31, {**_DEMAND_KEYWORDS, "folds": 12}) for file in _DEMAND_FILES),
            Task(SYNTHETIC, 31, {"protocol": "demand"}),
        ],
        layouts.render_coverage,
    ),
}
