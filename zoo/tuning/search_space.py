"""A model's search space, resolved for one task. Converts Optuna trials to model configs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from optuna.trial import BaseTrial, Trial

from zoo.benchmarking.tasks import Task
from zoo.config.model import ModelConfig
from zoo.errors import InputError
from zoo.space import Choice, Lookback, Range, Space
from zoo.spec import ModelSpec
from zoo.tuning.config import TuningConfig

Params = dict[str, Any]


@dataclass(frozen=True)
class SearchSpace:
    """The dimensions to search, and the values of everything else.

    Attributes:
        task: The validation task.
        spec: The model.
        fixed_params: The options that the user set, including `lookback`.
        seed: The seed of every trial's fit, and the base seed of the samplers.
        defaults: The value of every option, and of `lookback`, when nothing is searched.
        dimensions: The searched dimensions by option name, in sampling order.
        restored_defaults: The defaults that a resumed study started with, where they have changed since.
    """

    task: Task
    spec: ModelSpec
    fixed_params: Params
    seed: int
    defaults: Params
    dimensions: dict[str, Range | Choice]
    restored_defaults: Params

    @classmethod
    def from_config(cls, task: Task, config: TuningConfig, restored_defaults: Params | None = None) -> Self:
        """Resolve the space of `config` for `task`, with `restored_defaults` overriding the model's defaults."""
        [spec] = config.get_specs()
        options, lookback = config.get_options_by_model()[spec.name], config.get_lookback(spec.name)
        fixed_params = {**options, **({"lookback": lookback} if lookback else {})}
        search_space = cls(task, spec, fixed_params, config.seed, {}, {}, restored_defaults or {})
        default_config = search_space.build_model_config({})
        search_space.defaults.update(
            spec.configure(default_config.options).effective(default_config.lookback), lookback=default_config.lookback
        )
        space = config.build_space()
        for name in sorted(space, key=lambda name: name != "lookback"):  # first, as it bounds other dimensions
            dimension = space[name]
            if isinstance(dimension, Lookback):
                low, high = (
                    max(1, round(factor * default_config.lookback)) for factor in (dimension.least, dimension.most)
                )
                dimension = Range(low, max(low, default_config.lookback, min(high, task.max_lookback)), log=True)
            elif isinstance(dimension, Choice) and name not in config.space:
                valid_values = [
                    value for value in dimension.values if not search_space.find_validation_error({name: value})
                ]
                dimension = Choice(*valid_values or dimension.values)
            search_space.dimensions[name] = dimension
        for name in config.space.keys() & space.keys():
            search_space._require_feasible_range(name)
        return search_space

    def _require_feasible_range(self, name: str) -> None:
        """Reject a range wholly above its `at_most` bound, as it would be clamped to an unrequested value."""
        dimension = self.dimensions[name]
        if not isinstance(dimension, Range) or not dimension.at_most:
            return
        bound = self.dimensions.get(dimension.at_most) or Choice(self.defaults[dimension.at_most] or math.inf)
        if dimension.low > (limit := bound.high if isinstance(bound, Range) else max(bound.values)):
            raise InputError(
                f"space.{name} starts at {dimension.low}, but must stay within {dimension.at_most}, at most {limit}."
            )

    @cached_property
    def declared_space(self) -> Space:
        """The space that the model declares."""
        return self.spec.options.widened(self.fixed_params).space()

    @cached_property
    def default_params(self) -> Params:
        """The default value of each dimension that contains its default."""
        in_space = {
            name: _contains_value(self._narrow_dimension(name, self.defaults), self.defaults[name])
            for name in self.dimensions
        }
        return {name: self.defaults[name] for name in self.dimensions if in_space[name]}

    def suggest_params(self, trial: BaseTrial) -> Params:
        """Sample each dimension from `trial`. An enqueued default trial omits those that exclude their default."""
        stored: Any = trial.study.get_trials(deepcopy=False)[trial.number] if isinstance(trial, Trial) else trial
        params: Params = {}
        is_default_trial = stored.system_attrs.get("fixed_params") == self.default_params
        for name in self.default_params if is_default_trial else self.dimensions:
            dimension = self._narrow_dimension(name, {**self.defaults, **params})
            if isinstance(dimension, Choice):
                params[name] = trial.suggest_categorical(name, dimension.values)
            elif dimension.is_integer:
                low, high, step = int(dimension.low), int(dimension.high), int(dimension.step or 1)
                params[name] = trial.suggest_int(name, low, high, step=step, log=dimension.log)
            else:
                params[name] = trial.suggest_float(
                    name, dimension.low, dimension.high, step=dimension.step, log=dimension.log
                )
        return round_params(params)

    def _narrow_dimension(self, name: str, known_params: Params) -> Range | Choice:
        """Restrict a range to the values compatible with `known_params` and with the fixed options."""
        dimension = self.dimensions[name]
        if isinstance(dimension, Choice):
            return dimension
        bounded = {
            key for key, other in self.declared_space.items() if isinstance(other, Range) and other.at_most == name
        }
        lower_bounds = [known_params[key] for key in self.fixed_params if key in bounded]
        lower_bounds += [
            other.low for other in self.dimensions.values() if isinstance(other, Range) and other.at_most == name
        ]
        high = min(dimension.high, known_params[dimension.at_most]) if dimension.at_most else dimension.high
        lower_bounds.append(math.ceil(dimension.least_share * known_params["lookback"]))
        low = min(high, max(dimension.low, *(bound for bound in lower_bounds if bound is not None)))
        if dimension.step:
            high = low + dimension.step * math.floor((high - low) / dimension.step + 1e-9)
        return replace(dimension, **round_params({"low": low, "high": high}))

    def build_model_config(self, params: Params, task: Task | None = None, seed: int | None = None) -> ModelConfig:
        """Build the model config for `params`. `task` and `seed` default to those of the search.

        Raises:
            InputError: If the values are invalid or incompatible.
        """
        options = {**self.restored_defaults, **self.fixed_params, **round_params(params)}
        lookback = options.pop("lookback", None)
        return (task or self.task).build_model_config(self.spec, options, lookback, self.seed if seed is None else seed)

    def build_trial_model_config(
        self, trial: BaseTrial, task: Task | None = None, seed: int | None = None
    ) -> ModelConfig:
        """Build the model config of `trial`. `task` and `seed` default to those of the search."""
        return self.build_model_config(get_param_overrides(trial), task, seed)

    def find_validation_error(self, params: Params) -> str | None:
        """Return the reason why `params` are invalid, or None if they are valid."""
        try:
            self.build_model_config(params)
        except InputError as error:
            return str(error)
        return None


def get_param_overrides(trial: BaseTrial) -> Params:
    """Return the values of `trial` that override the defaults: none for trial 0, which is always the default."""
    return trial.params if trial.number else {}


def round_params(params: Params) -> Params:
    """Round the floats in `params` to 12 significant digits, so that 3 × 0.1 equals 0.3."""
    return {name: float(f"{value:.12g}") if isinstance(value, float) else value for name, value in params.items()}


def format_params(params: Params) -> str:
    """Format `params` for a log line."""
    return ", ".join(f"{name}={f'{v:.3g}' if isinstance(v, float) else v}" for name, v in params.items())


def _contains_value(dimension: Range | Choice, value: Any) -> bool:
    if isinstance(dimension, Choice):
        return value in dimension.values
    if not isinstance(value, int | float) or not dimension.low <= value <= dimension.high:
        return False
    return not dimension.step or abs(math.remainder(value - dimension.low, dimension.step)) < 1e-9
