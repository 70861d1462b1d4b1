"""A table has a row per model and a column per task. A run is one of its cells with one seed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

from benchmarks.accuracy import data
from zoo.errors import InputError, unknown
from zoo.registry import registry


@dataclass(frozen=True)
class Row:
    """A model with its preset and options."""

    name: str
    model: str = ""
    """Unset, the row's name."""
    preset: str = "default"
    build_options: Callable[[], dict] = dict
    refitted: bool = False
    """Whether the model is fitted again for each fold."""
    on_request: bool = False
    """Whether it runs only if the flags name it."""

    @property
    def spec(self):
        return registry().get(self.model or self.name)

    def accepts_option(self, option):
        """Return whether `option`, NAME or MODEL.NAME, applies to this row's model."""
        model, _, name = option.rpartition(".")
        return model == self.spec.name if model else name in ("lookback", *self.spec.options.widened({}).model_fields)


@dataclass(frozen=True)
class Task:
    """A dataset and a horizon."""

    data: str
    horizon: int
    bench_keywords: dict = field(default_factory=dict)
    on_request: bool = False
    """Whether it runs only if the flags name it."""


@dataclass(frozen=True)
class Run:
    """One call of `zoo.bench`."""

    row: Row
    task: Task
    part: int
    """The index of the synthetic sample or of the refitted fold."""
    seed: int
    split: str
    overrides: dict
    """The options from `--set`."""

    @property
    def key(self):
        overrides = " ".join(f"{name}={value}" for name, value in sorted(self.overrides.items()))
        cell = {"row": self.row.name, "changes": overrides, "data": self.task.data, "horizon": self.task.horizon}
        return {**cell, "part": self.part, "seed": self.seed, "split": self.split}


def count_parts(row, task):
    """Return the number of datasets that the cell of `row` and `task` averages over."""
    if task.data == data.SYNTHETIC:
        return 0 if row.refitted else len(data.SYNTHETIC_SEEDS)
    return task.bench_keywords["folds"] if row.refitted else 1


@dataclass(frozen=True)
class Table:
    """Rows by tasks, with the function of `layouts` that renders them and the default number of seeds."""

    rows: list[Row]
    tasks: list[Task]
    layout: Callable
    seed_count: int = 1

    def render_markdown(self, results):
        """Return the stored `results` as Markdown tables."""
        return "\n\n".join(self.layout(self, results))

    def describe_contents(self):
        rows = (f"[{row.name}]" if row.on_request else row.name for row in self.rows)
        tasks = (("[{}-{}]" if task.on_request else "{}-{}").format(task.data, task.horizon) for task in self.tasks)
        return f"{', '.join(rows)}\n    on {', '.join(tasks)}"

    def plan_runs(self, config):
        """Return the runs that `config`, the parsed flags, selects, ordered by seed first."""
        rows = _select_by_attribute(self.rows, "name", config.models) if config.models else _select_defaults(self.rows)
        tasks = _select_by_attribute(
            self.tasks, "data", config.data or dict.fromkeys(task.data for task in _select_defaults(self.tasks))
        )
        default_datasets = {task.data for task in _select_defaults(tasks)}
        if config.horizons:
            tasks = _select_by_attribute(tasks, "horizon", config.horizons)
        else:
            tasks = [task for task in tasks if not task.on_request or task.data not in default_datasets]
        if unused := [name for name, _ in config.set if not any(row.accepts_option(name) for row in rows)]:
            raise InputError(f"None of these models takes --set {unused[0]}.")
        seeds = range(config.seed, config.seed + (config.seeds or self.seed_count))
        overrides = {
            row.name: {name.rpartition(".")[2]: value for name, value in config.set if row.accepts_option(name)}
            for row in rows
        }
        return [
            Run(row, task, part, seed, config.split, overrides[row.name])
            for seed, task, row in product(seeds, tasks, rows)
            for part in range(count_parts(row, task))[: config.parts]
        ]


def _select_defaults(items):
    return [item for item in items if not item.on_request]


def _select_by_attribute(items, attribute, names):
    known = dict.fromkeys(getattr(item, attribute) for item in items)
    for name in names:
        if name not in known:
            raise unknown(attribute, str(name), list(map(str, known)))
    return [item for name in names for item in items if getattr(item, attribute) == name]
