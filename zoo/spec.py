"""All that a plugin needs in order to be listed. Imports neither torch nor Darts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

import pluggy
from pydantic import BaseModel, ConfigDict, ValidationError

from zoo.errors import InputError, PluginError, unknown
from zoo.space import Space

API = 3
"""The version of the plugin API. It rises when the API gains something; a plugin names its need as `ZOO_API`."""
PRESETS = ("default", "paper")

hookspec = pluggy.HookspecMarker("zoo")
hookimpl = pluggy.HookimplMarker("zoo")


class Options(BaseModel):
    """A model's typed options. The defaults are the recommended model; `paper` is the published one."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,  # listing models builds no validators
    )

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        """The published values for the named `dataset`, or if None the general ones."""
        return {}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int | None:
        """The published look-back for the named `dataset`, if there is one."""
        return None

    @classmethod
    def usual_lookback(cls, usual: int) -> int:
        """The look-back that suits this model, given the `usual` one for the data. A short history shrinks it."""
        return usual

    @classmethod
    def space(cls) -> Space:
        """What `zoo tune` searches: options by name, and `lookback`. Combinations that fail validation are skipped."""
        return {}

    @classmethod
    def widened(cls, values: Mapping[str, Any]) -> type[Self]:
        """The class that validates `values`. A wrapper adds the options of the model it wraps."""
        return cls

    def effective(self, lookback: int) -> dict[str, Any]:
        """The values, with those that are unset resolved for this `lookback`. A study starts from these."""
        return self.model_dump(mode="json")

    def check(self, lookback: int, horizon: int) -> None:
        """Raise `InputError` if these options cannot work with this `lookback` and `horizon`."""

    def files(self) -> list[Path]:
        """The files that a fit reads. A stored result is reused only while they stay the same."""
        return []


@dataclass(frozen=True)
class Capabilities:
    """What a model accepts. The conformance suite holds it to this."""

    multivariate: bool = True
    multiple_series: bool = True
    """One fit on a list of series, and forecasts for series that it was not fitted on."""
    covariates: bool = False
    """Static, past and future covariates. Options that derive from `CovariateOptions` imply it."""


class Published(NamedTuple):
    """A published test error under the long-horizon protocol, setting M."""

    mse: float
    source: str
    """Where it is from, and why it may not be comparable."""


@dataclass(frozen=True)
class ModelSpec:
    """A model as a plugin lists it."""

    name: str
    """What users type."""
    summary: str
    """One line, for `zoo models`."""
    model: str | type
    """An `nn.Module`, a `Model`, a Darts model or a scikit-learn regressor; or `"module:Class"`, for a lazy import."""
    options: type[Options] = Options
    capabilities: Capabilities = Capabilities()
    published: Mapping[tuple[str, int], Published] = field(default_factory=dict)
    """By dataset name and horizon."""
    baseline_of: tuple[str, ...] = ()
    """The protocols under which a benchmark shows it, whether asked to or not."""
    default_forecaster: bool = False
    """What `zoo forecast` uses when no model is named."""
    pickle_migration: str | None = None
    """For a `Model` that was a Darts class of its own under plugin API 2: `"module:function"`, from the attributes
    in a pickle of that class to a state for `restore_state`, or to a regression's for `restore_estimator`."""

    @property
    def takes_covariates(self) -> bool:
        return self.capabilities.covariates or "future_categories" in self.options.widened({}).model_fields

    def load(self) -> type:
        """Import the model's class."""
        if not isinstance(self.model, str):
            return self.model
        try:
            return resolve_name(self.model)
        except Exception as error:
            raise PluginError(
                f"Model {self.name!r} cannot load {self.model}: {describe_import_failure(error)}"
            ) from error

    def configure(self, values: Mapping[str, Any], preset: str = "default", dataset: str | None = None) -> Options:
        """Validate `values`, laid over the `preset` for the named `dataset`. Raises `InputError`."""
        if preset not in PRESETS:
            raise unknown("preset", preset, PRESETS)
        options = self.options.widened(values)
        for name in values:
            if name not in options.model_fields:
                raise unknown(f"{self.name} option", name, options.model_fields)
        try:
            return options(**{**(options.paper(dataset) if preset == "paper" else {}), **values})
        except ValidationError as error:
            raise InputError(" ".join(self._describe_problem(problem) for problem in error.errors())) from None

    def check(self, options: Options, lookback: int, horizon: int, data: str) -> None:
        """`options.check` at this `lookback` and `horizon`, with a refusal that names the model and the `data`."""
        try:
            options.check(lookback, horizon)
        except InputError as error:
            raise InputError(f"{self.name} on {data}: {error}") from None

    def _describe_problem(self, problem: Mapping[str, Any]) -> str:
        location = f".{problem['loc'][0]}={problem['input']!r}" if problem["loc"] else ""
        return f"{self.name}{location}: {problem['msg'].removeprefix('Value error, ')}."


def describe_import_failure(error: BaseException) -> str:
    """The `error` that importing a plugin raised, and what to do if it asked for a name that the zoo has no more."""
    description = f"{type(error).__name__}: {error}"
    if not (isinstance(error, ImportError) and (error.name or "").partition(".")[0] == "zoo"):
        return description
    return (
        f"{description}. That name is not in plugin API {API}: a class on a `zoo.bridge` base now derives from "
        "`zoo.core.model.Model`, `zoo.modeling.local.LocalModel` or `zoo.modeling.regression.model.RegressionModel`, "
        "and a model's own layers and options are in its plugin. CHANGELOG.md of darts-zoo has the upgrade table."
    )


@hookspec
def zoo_models() -> Iterable[ModelSpec]:
    """The models that a plugin provides."""
    return ()
