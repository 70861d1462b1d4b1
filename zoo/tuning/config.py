"""The configuration of a study."""

import math
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field, PositiveFloat, PositiveInt, SecretStr, TypeAdapter, ValidationError

from zoo.benchmarking.config import EvaluationConfig, SeedCount, Split, WorkerCount
from zoo.config.base import Names, normalize_case
from zoo.config.flag import Flag
from zoo.errors import InputError, unknown
from zoo.registry import models, registry
from zoo.space import Choice, Range, Space
from zoo.spec import ModelSpec, Options

METRICS = {
    "long-horizon": ("mse", "mae"),
    "demand": ("wql", "mae", "mse", "rmse", "mase", "total_mae", "total_rmse"),
}
"""By protocol. The first metric is the default."""


class TuningConfig(EvaluationConfig):
    """The arguments of `zoo tune` and `zoo.tune`."""

    model: Annotated[Names, Flag("NAME")] = ()
    """The model. zoo models NAME shows its search space."""
    trials: Annotated[int, Field(ge=1, le=100_000), Flag("N")] = 30
    """The study's total, the default and those of earlier commands included. Default: 30."""
    timeout: Annotated[PositiveFloat | None, Flag("S")] = None
    """Start no trial after this many seconds."""
    prune: Annotated[bool, Flag()] = True
    """Stop trials that fall behind. Default: yes."""
    metric: Annotated[str | None, normalize_case(str.lower), Flag("NAME")] = None
    """The error to minimise. Default: mse, or wql under the demand protocol."""
    search: Annotated[Names, Flag("OPTION,...", list[str])] = ()
    """Search only these."""
    space: dict[str, Any] = Field(default_factory=dict)
    """Ranges or lists of values by option name, which override the model's."""
    seeds: SeedCount = 3
    """Seeds over which the best few trials are compared. Default: 3."""
    split: Split = "test"
    """With validation, the winner is not tested."""
    workers: WorkerCount = None
    """Trials at a time. Default: one for each core up to 4, or up to 4 for each GPU as its memory allows."""
    storage: Annotated[SecretStr | None, Flag("URL")] = None
    """sqlite:///FILE or postgresql://... Default: study.db in the output directory."""
    study: Annotated[str | None, Field(min_length=1, max_length=512), Flag("NAME")] = None
    """The study's name in the storage. Default: the model's."""

    def get_specs(self) -> list[ModelSpec]:
        """Return the spec of the one model to tune."""
        if len(self.model) != 1:
            raise InputError(f"Name one model to tune with --model: {', '.join(spec.name for spec in models())}.")
        return [registry().get(self.model[0])]

    @property
    def objective_metric(self) -> str:
        return self.metric or METRICS[self.protocol][0]

    def validate_options(self) -> dict[str, dict[str, Any]]:
        """Also validate the metric and the search space, and return the options by model name."""
        if len(self.data) > 1 or len(set(self.horizons or ())) > 1:
            raise InputError("A study is of one dataset at one horizon. Run one for each, with an --out of its own.")
        if self.objective_metric not in METRICS[self.protocol]:
            raise unknown(f"{self.protocol} metric", self.metric, METRICS[self.protocol])
        options_by_model = super().validate_options()
        self.build_space()
        return options_by_model

    def build_space(self) -> Space:
        """Return the model's space, overridden by `space`, restricted to `search`, and without the fixed options."""
        [spec] = self.get_specs()
        fixed_options = self.get_options_by_model()[spec.name]
        options = spec.options.widened(fixed_options)
        fixed_names = {*fixed_options, *["lookback"] * bool(self.get_lookback(spec.name))}
        for name in (*self.search, *self.space):
            if name not in (option_names := ["lookback", *options.model_fields]):
                raise unknown(f"{spec.name} option", name, option_names)
        space = options.space()
        space |= {
            name: _parse_dimension(options, name, provided, space.get(name)) for name, provided in self.space.items()
        }
        for name in self.search:
            if name in fixed_names:
                raise InputError(f"{name} is both fixed and named in --search. Leave out one.")
            if name not in space:
                raise InputError(f"{spec.name} has no range for {name}. Give one under [space] in a --config file.")
        space = {
            name: dimension
            for name, dimension in space.items()
            if name not in fixed_names and name in (self.search or space)
        }
        if not space:
            raise InputError(f"{spec.name} has no option left to search. Give ranges under [space] in a --config file.")
        return space


def _parse_dimension(options: type[Options], name: str, provided: Any, declared: object) -> Range | Choice:
    """Parse a list as a `Choice`, and a table as a `Range` that inherits `at_most` from `declared`."""
    validator = TypeAdapter(PositiveInt if name == "lookback" else options.model_fields[name].rebuild_annotation())
    provided = (
        list(provided.values)
        if isinstance(provided, Choice)
        else vars(provided)
        if isinstance(provided, Range)
        else provided
    )
    try:
        if isinstance(provided, list | tuple):
            # Convert "2" to 2, so that the two are one choice. Other strings, such as "none", stay strings.
            parsed = [(value, validator.validate_python(value)) for value in provided]
            return Choice(
                *(value if isinstance(raw, str) and isinstance(value, int | float) else raw for raw, value in parsed)
            )
        if not isinstance(provided, dict) or not {"low", "high"} <= provided.keys() <= vars(Range(0, 0)).keys():
            raise ValueError("write a list of values, or {low = 1, high = 4} with an optional step or log = true")
        bounds: dict[str, Any] = {bound: validator.validate_python(provided[bound]) for bound in ("low", "high")}
        if not all(type(bound) in (int, float) and math.isfinite(bound) for bound in bounds.values()):
            raise ValueError("a range needs a number; list the values instead")
        requested = TypeAdapter(Range).validate_python({**provided, **bounds})
        if requested.at_most not in (None, "lookback", *options.model_fields):
            raise ValueError(f"at_most names {requested.at_most!r}, which is no option")
        step = requested.step and validator.validate_python(requested.step)
        inherited_bound = declared.at_most if isinstance(declared, Range) else None
        return replace(requested, **bounds, step=step, at_most=requested.at_most or inherited_bound)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
    except ValueError as error:
        cause = str(error)
    raise InputError(f"space.{name}={provided!r}: {cause}.")
