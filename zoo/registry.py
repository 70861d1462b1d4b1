"""Finds the installed models through the `zoo.plugins` entry points, and takes others from `register`."""

import inspect
import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Protocol, TypeVar, runtime_checkable

import pluggy

import zoo.spec
from zoo.errors import InputError, PluginError, unknown
from zoo.spec import API, ModelSpec, Options, describe_import_failure

log = logging.getLogger("zoo")

Registrable = TypeVar("Registrable", bound=type | ModelSpec)
_UNPACKAGED = "zoo.register"


@runtime_checkable
class Regressor(Protocol):
    """An estimator in scikit-learn's style."""

    def fit(self, features: Any, targets: Any) -> Any:
        """Learn `targets` from `features`."""

    def predict(self, features: Any) -> Any:
        """The target of each row of `features`."""


@dataclass
class Registry:
    """The models that can be used, and the packages that they come from."""

    specs: dict[str, ModelSpec] = field(default_factory=dict)
    packages: dict[str, list[str]] = field(default_factory=dict)
    """By model name, the packages that claim it, with their versions."""

    @property
    def registered(self) -> list[ModelSpec]:
        """The models that came from `register`, which another process does not know of."""
        return [spec for name, spec in self.specs.items() if self.packages[name] == [_UNPACKAGED]]

    def add(self, spec: ModelSpec, package: str) -> None:
        """Add `spec` of this `package`. A name that is claimed twice is withdrawn."""
        claims = self.packages.setdefault(spec.name, [])
        claims.append(package)
        if len(claims) == 1:
            self.specs[spec.name] = spec
        else:
            self.specs.pop(spec.name, None)
            log.warning(self._describe_name_conflict(spec.name))

    def get(self, name: str) -> ModelSpec:
        """The spec of this `name`. Raises an error that says why, if there is none."""
        if name in self.specs:
            return self.specs[name]
        if name in self.packages:
            raise PluginError(self._describe_name_conflict(name))
        raise unknown("model", name, sorted(self.specs))

    def _describe_name_conflict(self, name: str) -> str:
        return f"The model name {name!r} is claimed by {' and '.join(self.packages[name])}. Uninstall one."


@cache
def registry() -> Registry:
    """Every installed model. A broken plugin is reported and left out."""
    installed = Registry()
    for entry in entry_points(group="zoo.plugins"):
        package = f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.name
        try:
            plugin = entry.load()
            if (required_api := getattr(plugin, "ZOO_API", API)) > API:
                log.warning(
                    f"The plugin {entry.name!r} of {package} is too new and was left out: it needs plugin API "
                    f"{required_api}, and this darts-zoo has {API}. Upgrade darts-zoo."
                )
                continue
            specs = _collect_specs(plugin)
        except (Exception, SystemExit) as error:
            reason = error if isinstance(error, PluginError) else describe_import_failure(error)
            log.warning(f"The plugin {entry.name!r} of {package} is broken and was left out: {reason}")
            continue
        for spec in specs:
            installed.add(spec, package)
    return installed


def _collect_specs(plugin: object) -> list[ModelSpec]:
    manager = pluggy.PluginManager("zoo")  # one each, so that a failing hook cannot take others with it
    manager.add_hookspecs(zoo.spec)
    manager.register(plugin)
    specs = [spec for result in manager.hook.zoo_models() for spec in result]
    if not specs or not all(isinstance(spec, ModelSpec) for spec in specs):
        raise PluginError("it needs a @hookimpl function zoo_models() that yields ModelSpecs")
    for spec in specs:
        _require_options(spec)
    return specs


def _require_options(spec: ModelSpec) -> None:
    if not (isinstance(spec.options, type) and issubclass(spec.options, Options)):
        raise PluginError(
            f"The options of {spec.name!r} must be a subclass of zoo.spec.Options, not {spec.options!r:.60}."
        )


def register(
    model: Registrable, name: str | None = None, options: type[Options] | None = None, **fields: Any
) -> Registrable:
    """Add a model to this process, with no packaging. Registering its name again replaces it.

    Args:
        model: A `ModelSpec` or a class: an `nn.Module`, a `Model`, a Darts model or a scikit-learn regressor.
        name: None is the class's own name in lower case.
        options: Its options class. None is the base class for its kind.
        fields: Other fields of its `ModelSpec`.

    Returns:
        `model`, so that `@zoo.register` works too.
    """
    if isinstance(model, ModelSpec):
        spec: ModelSpec = model
    elif isinstance(model, type):
        default_options = _get_default_options(model)
        summary = (model.__doc__ or model.__name__).strip().partition("\n")[0]
        fields = {"summary": summary, "options": options or default_options, **fields}
        spec = ModelSpec(name=name or model.__name__.lower(), model=model, **fields)
    else:
        raise InputError(f"register takes a class, as in zoo.register(MyModel, 'my-model'), not {model!r:.80}.")
    require_name(spec.name)
    _require_options(spec)
    installed = registry()
    installed.specs[spec.name], installed.packages[spec.name] = spec, [_UNPACKAGED]
    return model


def require_name(name: str) -> None:
    """Refuse a `name` that the command line could not take, or that a package has."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([-_][A-Za-z0-9]+)*", name) or name.lower() in ("all", "auto"):
        raise InputError(
            f"A model cannot be named {name!r}. Start with a letter, use letters, digits and single hyphens, "
            "and avoid 'all' and 'auto'."
        )
    if (claims := registry().packages.get(name, [_UNPACKAGED])) != [_UNPACKAGED]:
        raise InputError(f"The model name {name!r} is taken by {claims[0]}. Choose another.")


def descends_from(cls: type, name: str) -> bool:
    """Whether `cls` has a base of this `name`: `issubclass`, without the seconds that importing the base would take."""
    return any(base.__name__ == name for base in cls.__mro__)


def _get_default_options(cls: type) -> type[Options]:
    from zoo.options.covariates import LookbackOptions, RegressorOptions
    from zoo.options.training import NeuralOptions

    by_base = {
        "GlobalForecastingModel": LookbackOptions,
        "ForecastingModel": Options,
        "Module": NeuralOptions,
        "RegressionModel": RegressorOptions,
        "LocalModel": Options,
    }
    for base, options in by_base.items():
        if descends_from(cls, base):
            return options
    if any(base.__module__ == "zoo.core.model" for base in cls.__mro__):
        return LookbackOptions
    if descends_from(cls, "ClassifierMixin"):
        raise InputError(f"{cls.__name__} is a classifier, and a forecast needs a regressor.")
    if issubclass(cls, Regressor):
        return RegressorOptions
    raise InputError(f"{cls.__name__} is not an nn.Module, a Darts model, a scikit-learn regressor or a zoo Model.")


def models() -> list[ModelSpec]:
    """The installed models, by name."""
    return [spec for _, spec in sorted(registry().specs.items())]


def get_constructor_arguments(cls: type) -> set[str]:
    """The named arguments of the constructor of `cls`, and of those it may hand `**kwargs` to."""
    names: set[str] = set()
    for base in cls.__mro__:
        parameters = list(inspect.signature(vars(base).get("__init__", lambda self, **_: None)).parameters.values())
        names |= {p.name for p in parameters[1:] if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
        if all(p.kind is not p.VAR_KEYWORD for p in parameters):
            break
    return names


def split_arguments(
    spec: ModelSpec, arguments: Mapping[str, Any], darts_names: set[str], preset: str
) -> tuple[Options, dict[str, Any]]:
    """Split `arguments` into the validated options of `spec` over the `preset`, and those among `darts_names`."""
    own = spec.options.widened(arguments).model_fields
    darts = {name: value for name, value in arguments.items() if name in darts_names and name not in own}
    return spec.configure({name: arguments[name] for name in arguments if name not in darts}, preset), darts
