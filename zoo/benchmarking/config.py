"""The configuration of a benchmark."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from zoo.config.base import Names, normalize_case, split_sources
from zoo.config.flag import Flag
from zoo.config.training import TrainingConfig
from zoo.errors import InputError
from zoo.options.types import Lengths
from zoo.registry import models, registry
from zoo.spec import ModelSpec

_Sources = Annotated[tuple[Any, ...], BeforeValidator(split_sources), Field(min_length=1)]
Split = Annotated[Literal["test", "validation"], normalize_case(str.lower), Flag()]
SeedCount = Annotated[int, Field(ge=1, le=1000), Flag("N")]
WorkerCount = Annotated[int | None, Field(ge=1, le=1024), Flag("N")]


class EvaluationConfig(TrainingConfig):
    """The arguments that a benchmark and a study share. In Python, `data` may also hold frames."""

    data: Annotated[_Sources, Flag("NAME|FILE,...")] = ("co2",)
    """Named datasets or files. Default: co2."""
    horizons: Annotated[Lengths | None, Flag("24,36")] = None
    """Periods to forecast. Default: by frequency."""
    setting: Annotated[Literal["M", "S", "MS"], normalize_case(str.upper), Flag()] = "M"
    """All channels (default), the target alone, or all in and the target out."""
    protocol: Annotated[Literal["long-horizon", "demand"], normalize_case(str.lower), Flag()] = "long-horizon"
    """How data is split and scored. Default: long-horizon."""
    split: Split = "test"
    """What to score. Use validation while you iterate."""
    seeds: SeedCount = 1
    """How many seeds to run. Default: 1."""
    workers: WorkerCount = None
    """Runs at a time, each in a process of its own. Default: 1, or all that a cluster has."""
    cluster: Annotated[str | None, Flag("ADDRESS")] = None
    """Run on a Ray cluster."""

    @property
    def seed_range(self) -> range:
        return range(self.seed, self.seed + self.seeds)

    def validate_options(self) -> dict[str, dict[str, Any]]:
        """Reject arguments that the protocol would ignore, and return the validated options by model name."""
        inapplicable_fields = (
            ("setting",) if self.protocol == "demand" else ("folds", "holidays", "static", "past", "future")
        )
        for name in inapplicable_fields:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"--{name} has no meaning under --protocol {self.protocol}.")
        return self.get_options_by_model()


class BenchmarkConfig(EvaluationConfig):
    """The arguments of `zoo bench` and `zoo.bench`."""

    models: Annotated[Names, Flag("A,B")] = ()
    """Models to compare, or all. The baselines are always added."""

    def get_specs(self) -> list[ModelSpec]:
        """Return the specs of the requested models, followed by the protocol's baselines."""
        if not self.models:
            names = ", ".join(spec.name for spec in models())
            raise InputError(f"Name the models to compare with --models: all, or any of {names}.")
        requested = models() if self.models == ("all",) else [registry().get(name) for name in self.models]
        baselines = [spec for spec in models() if self.protocol in spec.baseline_of]
        return list({spec.name: spec for spec in [*requested, *baselines]}.values())
