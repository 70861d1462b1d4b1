"""The config that all training commands share, validated before any data is read. Imports no heavy library."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from zoo.config.base import normalize_case
from zoo.config.flag import Flag
from zoo.config.reading import ReadOptions
from zoo.errors import InputError, unknown
from zoo.options.composite import Seconds
from zoo.registry import models
from zoo.spec import PRESETS, ModelSpec


class TrainingConfig(ReadOptions):
    """The fields that `zoo forecast`, `zoo bench` and `zoo tune` have in common."""

    lookback: Annotated[PositiveInt | None, Flag("N")] = None
    """Periods that a model sees. Default: by frequency."""
    preset: Annotated[str, normalize_case(str.lower), Flag("|".join(PRESETS))] = "default"
    """Recommended or published settings."""
    options: Annotated[dict[str, Any], Flag("[MODEL.]OPTION=VALUE", list[str], "--set")] = Field(default_factory=dict)
    """Set a model's option; repeatable."""
    holidays: Annotated[str | None, normalize_case(str.upper), Flag("COUNTRY")] = None
    """Add the public holidays of a country, such as FR or DE-BY."""
    folds: Annotated[PositiveInt, Flag("N")] = 3
    """Backtest windows under the demand protocol. Default: 3."""
    seed: Annotated[int, Field(ge=0, lt=2**31), Flag("N")] = 0
    """The random seed. Default: 0."""
    device: Annotated[str, normalize_case(str.lower), Flag("auto|cpu|cuda")] = "auto"
    """Where to run. Default: a CUDA GPU if there is one."""
    budget: Annotated[Seconds | None, Flag("TIME", str)] = None
    """The most time for each run of a model that keeps to one, as 90s. Default: 5m."""
    out: Annotated[Path | None, Flag("DIR")] = None
    """Where to write."""

    def get_specs(self) -> list[ModelSpec]:
        """Return the specs of the selected models."""
        raise NotImplementedError

    def get_lookback(self, model: str) -> int | None:
        """Return the look-back of `model` from `options`, or else `lookback`. None means the default."""
        override = self.options.get(f"{model}.lookback", self.options.get("lookback"))
        return self.lookback if override is None else TrainingConfig.from_arguments({"lookback": override}).lookback

    def get_options_by_model(self) -> dict[str, dict[str, Any]]:
        """Distribute `options` to the selected models, and validate them.

        `model.option` goes to that model, and an unqualified `option` to each model that declares it. The options
        of a model that is not selected go to the selected ensembles, as options of a member.
        """
        specs = self.get_specs()
        options_by_model: dict[str, dict[str, Any]] = {spec.name: {} for spec in specs}
        shared_options: dict[str, Any] = {}
        member_options: dict[str, dict[str, Any]] = {}
        ensembles = [spec.name for spec in specs if "member_options" in spec.options.model_fields]
        for key, value in self.options.items():
            model, _, option = key.rpartition(".")
            if not model or model in options_by_model:
                (options_by_model[model] if model else shared_options)[option] = value
            elif ensembles:
                member_options.setdefault(model, {})[option] = value
            else:
                raise InputError(
                    f"{key} sets an option of {model!r}, but the models are: {', '.join(options_by_model)}."
                )
        for model in ensembles if member_options else ():
            options_by_model[model]["member_options"] = member_options
        for model, options in options_by_model.items():
            self.get_lookback(model)  # validates the value
            options.pop("lookback", None)
        shared_options.pop("lookback", None)
        fields = {
            spec.name: spec.options.widened({**shared_options, **options_by_model[spec.name]}).model_fields
            for spec in specs
        }
        if self.budget:
            if not any("budget" in names for names in fields.values()):
                supported = ", ".join(spec.name for spec in models() if "budget" in spec.options.model_fields)
                raise InputError(f"{specs[0].name} would ignore --budget. These models keep to one: {supported}.")
            shared_options["budget"] = self.budget
        for option, value in shared_options.items():
            recipients = [model for model in options_by_model if option in fields[model]]
            if not recipients:
                raise unknown("option", option, sorted(set().union(*fields.values())))
            for model in recipients:
                options_by_model[model].setdefault(option, value)
        for spec in specs:
            spec.configure(options_by_model[spec.name], self.preset)
        return options_by_model
