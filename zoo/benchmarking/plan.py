"""Lists and validates every run of a benchmark before the first one starts."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

from zoo.benchmarking.config import BenchmarkConfig, EvaluationConfig
from zoo.benchmarking.tasks import Task, build_tasks
from zoo.config.model import ModelConfig
from zoo.core.device import check_device
from zoo.io.dataset import Dataset
from zoo.io.sources import read_all_series
from zoo.spec import ModelSpec, Options, Published

log = logging.getLogger("zoo")


@dataclass(frozen=True)
class Run:
    """One model with one seed on one task.

    Attributes:
        task: The dataset and horizon.
        spec: The model.
        model_config: Its options, look-back, horizon and seed.
        published: The model's published result, if the run is comparable with it.
    """

    task: Task
    spec: ModelSpec
    model_config: ModelConfig
    published: Published | None = None

    @property
    def dataset(self) -> Dataset:
        return self.task.dataset

    @property
    def options(self) -> Options:
        return self.spec.configure(self.model_config.options)

    def __str__(self) -> str:
        horizon, seed = self.model_config.horizon, self.model_config.seed
        return f"{self.dataset.name} · {self.spec.name} · horizon {horizon} · seed {seed}"


def plan_runs(config: BenchmarkConfig) -> list[Run]:
    """Return the runs of `config`, by dataset, horizon, model and seed. An invalid one raises `InputError`."""
    options_by_model = config.validate_options()  # validate before the slow reading of data
    check_device(config.device, is_local=not config.cluster)
    published_setup = config.protocol == "long-horizon" and config.setting == "M" and not config.top
    comparable = published_setup and config.split == "test"
    specs, runs = config.get_specs(), []
    for task in (task for dataset in read_datasets(config) for task in build_tasks(dataset, config, config.split)):
        for spec in specs:
            model_config = task.build_model_config(
                spec, options_by_model[spec.name], config.get_lookback(spec.name), config.seed
            )
            published = spec.published.get((task.dataset.benchmark or "", task.horizon)) if comparable else None
            runs += [Run(task, spec, model_config._replace(seed=seed), published) for seed in config.seed_range]
    return runs


def read_datasets(config: EvaluationConfig) -> Iterator[Dataset]:
    """Read each dataset of `config`, log its description, and make its name unique."""
    name_counts: Counter[str] = Counter()
    for source in config.data:
        dataset = read_all_series(
            source, config.to_read_options(), "demand" if config.protocol == "demand" else "measurement"
        )
        name_counts[dataset.name] += 1
        if name_counts[dataset.name] > 1:  # files with the same name in different directories
            dataset = replace(dataset, name=f"{dataset.name} ({name_counts[dataset.name]})")
        log.info(dataset.describe())
        if config.setting != "M":
            log.info(f"{dataset.name}: the target is {dataset.frame.columns[-1]!r}")
        yield dataset
