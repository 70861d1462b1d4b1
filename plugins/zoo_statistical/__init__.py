"""Statistical models fitted to each series: ARIMA and exponential smoothing."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_statistical.options import ARIMAOptions, ETSOptions

_MIGRATION = "zoo_statistical.filtered:extract_pickled_state"


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        "arima",
        "Darts' ARIMA on each seasonally adjusted series.",
        "zoo_statistical.models:ARIMA",
        ARIMAOptions,
        pickle_migration=_MIGRATION,
    )
    yield ModelSpec(
        "ets",
        "Darts' Holt-Winters exponential smoothing of each series.",
        "zoo_statistical.models:ETS",
        ETSOptions,
        pickle_migration=_MIGRATION,
    )
