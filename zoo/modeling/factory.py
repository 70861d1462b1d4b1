"""From a registered name to a `Model`. Imports torch or Darts only if that model needs them."""

from pkgutil import resolve_name

from zoo.config.model import ModelConfig
from zoo.core.device import resolve_device
from zoo.core.model import Model
from zoo.errors import PluginError
from zoo.options.covariates import RegressorOptions
from zoo.options.training import NeuralOptions
from zoo.registry import Regressor, descends_from, registry
from zoo.spec import ModelSpec, Options

_DARTS_WRAPPERS = {
    "TorchForecastingModel": "DartsTorchModel",
    "SKLearnModel": "DartsRegressionModel",
    "GlobalForecastingModel": "DartsGlobalModel",
    "ForecastingModel": "DartsLocalModel",
}
"""By the name of a Darts base class, the most specific first."""


def get_model_class(name: str) -> type[Model]:
    """The class that is registered as `name` if that is a `Model`, or else the one that wraps it."""
    spec = registry().get(name)
    cls = spec.load()
    if not isinstance(cls, type):
        raise PluginError(f"Model {name!r} must name a class, not {cls!r:.80}.")
    if issubclass(cls, Model):
        return cls
    for base, wrapper in _DARTS_WRAPPERS.items():
        if descends_from(cls, base):
            return resolve_name(f"zoo.adapters.from_darts:{wrapper}")
    if descends_from(cls, "Module"):
        _require_options(spec, NeuralOptions)
        return resolve_name("zoo.modeling.neural.model:NeuralModel")
    if not issubclass(cls, Regressor):
        raise PluginError(
            f"Model {name!r} must be an nn.Module, a Darts model or a scikit-learn regressor, or a zoo Model."
        )
    _require_options(spec, RegressorOptions)
    return resolve_name("zoo.adapters.from_sklearn:SklearnModel")


def build_model(config: ModelConfig, device: str = "auto") -> Model:
    """The unfitted model that `config` describes. It runs on `device`, if it can use one."""
    return get_model_class(config.model)(config, device)


def get_model_device(name: str, requested: str) -> str:
    """Where the model registered as `name` runs when the `requested` device is "auto", "cpu" or "cuda"."""
    try:
        return resolve_device(requested) if get_model_class(name).traits.uses_device else "cpu"
    except PluginError:  # reported when its turn comes, so that the other models still run
        return "cpu"


def _require_options(spec: ModelSpec, base: type[Options]) -> None:
    if not issubclass(spec.options, base):
        raise PluginError(f"Derive the options of {spec.name!r} from {base.__module__}.{base.__name__}.")
