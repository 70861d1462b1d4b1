"""`zoo.create` and `zoo.model_class`: from a registered name to a Darts model."""

import inspect
from functools import cache
from typing import Any

from darts.models.forecasting.forecasting_model import ForecastingModel, GlobalForecastingModel
from darts.utils.serialization import add_safe_globals

from zoo.adapters.arguments import LENGTH_ARGUMENTS, get_length_arguments
from zoo.adapters.as_darts import DartsAdapter
from zoo.errors import InputError
from zoo.modeling.factory import get_model_class
from zoo.registry import descends_from, get_constructor_arguments, registry, split_arguments
from zoo.storage.pickles import CLASSES_MODULE


def model_class(name: str) -> type[ForecastingModel]:
    """The Darts class of the model registered as `name`, for `load` and `gridsearch`."""
    spec = registry().get(name)
    cls, backing_class = spec.load(), get_model_class(name)
    is_darts_model = issubclass(cls, ForecastingModel)
    if is_darts_model:
        add_safe_globals([cls])  # Darts loads only the classes that it has been told of
    if issubclass(cls, GlobalForecastingModel) or (is_darts_model and not spec.capabilities.multiple_series):
        return cls
    return _build_darts_class(name, cls, backing_class)


@cache
def _build_darts_class(name: str, registered_class: type, backing_class: type) -> type[ForecastingModel]:
    base: type = DartsAdapter
    if descends_from(registered_class, "Module"):
        from zoo.modeling.neural.darts_model import DartsNeuralModel as base

    cls = type(name, (base,), {"spec_name": name, "model_class": backing_class, "__module__": CLASSES_MODULE})
    add_safe_globals([cls])
    return cls


def create(name: str, /, *, preset: str = "default", **arguments: Any) -> ForecastingModel:
    """A registered model, as an unfitted Darts model.

    Args:
        name: As `zoo models` lists it.
        preset: "default", or "paper" for the published settings.
        arguments: Its options, and Darts' own arguments.
    """
    cls = model_class(name)
    if missing := [argument for argument in _get_required_lengths(cls) if argument not in arguments]:
        raise InputError(f"{name} needs {' and '.join(missing)}: its look-back and horizon, in steps.")
    if descends_from(cls, "DartsNeuralModel"):
        return cls(preset=preset, **arguments)  # it sorts its own arguments, as gridsearch calls it directly
    spec = registry().get(name)
    lengths = (None if key in spec.options.model_fields else arguments.pop(key, None) for key in LENGTH_ARGUMENTS)
    length_arguments = get_length_arguments(cls, *lengths)
    options, darts_arguments = split_arguments(spec, arguments, get_constructor_arguments(cls), preset)
    return cls(**{**length_arguments, **options.model_dump(), **darts_arguments})


def _get_required_lengths(cls: type) -> list[str]:
    if issubclass(cls, DartsAdapter):
        return list(LENGTH_ARGUMENTS) if cls.model_class.traits.reads_lookback else []
    parameters = inspect.signature(cls.__init__).parameters
    return [key for key in LENGTH_ARGUMENTS if key in parameters and parameters[key].default is inspect.Parameter.empty]
