"""A forecasting model zoo on Darts. Names are imported on first use, so `import zoo` is instant."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from zoo.adapters.factory import create, model_class
    from zoo.benchmarking.run import bench
    from zoo.errors import InputError, PluginError, ZooError
    from zoo.forecasting.explain import explain
    from zoo.forecasting.run import forecast
    from zoo.forecasting.saved import load, predict
    from zoo.io.sources import read
    from zoo.io.synthetic import sample
    from zoo.registry import models, register
    from zoo.report.build import figures, write_report
    from zoo.tuning.objective import objective
    from zoo.tuning.run import tune

__all__ = [
    "InputError",
    "PluginError",
    "ZooError",
    "bench",
    "create",
    "explain",
    "figures",
    "forecast",
    "load",
    "model_class",
    "models",
    "objective",
    "predict",
    "read",
    "register",
    "sample",
    "tune",
    "write_report",
]

_MODULE_BY_NAME = {
    "bench": "zoo.benchmarking.run",
    "tune": "zoo.tuning.run",
    "objective": "zoo.tuning.objective",
    "create": "zoo.adapters.factory",
    "model_class": "zoo.adapters.factory",
    "read": "zoo.io.sources",
    "sample": "zoo.io.synthetic",
    "forecast": "zoo.forecasting.run",
    "load": "zoo.forecasting.saved",
    "predict": "zoo.forecasting.saved",
    "explain": "zoo.forecasting.explain",
    "figures": "zoo.report.build",
    "write_report": "zoo.report.build",
    "InputError": "zoo.errors",
    "PluginError": "zoo.errors",
    "ZooError": "zoo.errors",
    "models": "zoo.registry",
    "register": "zoo.registry",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_BY_NAME:
        raise AttributeError(f"module 'zoo' has no attribute {name!r}")
    return getattr(import_module(_MODULE_BY_NAME[name]), name)


def __dir__() -> list[str]:
    return __all__
