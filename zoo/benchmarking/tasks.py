"""Evaluation tasks: a dataset and a horizon under a protocol, on which any model can be configured and scored."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from zoo.benchmarking.config import EvaluationConfig
from zoo.benchmarking.long_horizon import ScaledSplits, compute_split_sizes
from zoo.config.model import ModelConfig
from zoo.core.progress import ProgressCallback
from zoo.errors import InputError
from zoo.forecasting.evaluation import DECILES, FoldEvaluation
from zoo.forecasting.plan import ForecastPlan
from zoo.frequency import get_demand_horizon, get_frequency_defaults
from zoo.io.dataset import Dataset
from zoo.spec import ModelSpec


@dataclass(frozen=True, eq=False)
class LongHorizonTask:
    """A task of the long-horizon protocol.

    Attributes:
        splits: The scaled dataset and its split boundaries.
        horizon: Periods in a forecast.
        preset: The name of the option preset that models start from.
    """

    splits: ScaledSplits
    horizon: int
    preset: str

    @property
    def dataset(self) -> Dataset:
        return self.splits.dataset

    @property
    def split_indices(self) -> list[int]:
        """The end rows of the training split, the validation split and the scored data."""
        return [self.splits.train_end, self.splits.validation_end, len(self.splits.actuals)]

    @property
    def max_lookback(self) -> int:
        """The longest look-back that leaves enough training windows."""
        return self.splits.limit_lookback(self.horizon, self.splits.train_end)

    def build_model_config(
        self, spec: ModelSpec, user_options: dict[str, Any], lookback: int | None, seed: int
    ) -> ModelConfig:
        """Build the config of the model `spec` for this task.

        Args:
            spec: The model.
            user_options: The options that the user set, which override the preset.
            lookback: None selects the model's default for the dataset.
            seed: The seed of the fit.

        Raises:
            InputError: If the model cannot run the task with these values.
        """
        splits, dataset = self.splits, self.dataset
        if splits.inputs.shape[1] > 1 and not spec.capabilities.multivariate:
            raise InputError(f"{spec.name} takes one channel, but {dataset.name} has several. Use --setting S.")
        options = spec.configure(user_options, self.preset, dataset.benchmark)
        paper_lookback = options.paper_lookback(dataset.benchmark) if self.preset == "paper" else None
        default_lookback = paper_lookback or options.usual_lookback(get_frequency_defaults(dataset.freq).lookback)
        lookback = lookback or splits.limit_lookback(self.horizon, default_lookback)
        splits.check_window_lengths(lookback, self.horizon)
        spec.check(options, lookback, self.horizon, dataset.name)
        return ModelConfig(spec.name, options.model_dump(mode="json", exclude_unset=True), lookback, self.horizon, seed)

    def evaluate(self, model_config: ModelConfig, device: str, on_progress: ProgressCallback) -> dict[str, Any]:
        """Fit `model_config` on `device`, calling `on_progress` during the fit, and return its scores."""
        return self.splits.evaluate(model_config, device, on_progress)


@dataclass(frozen=True, eq=False)
class DemandTask:
    """A task of the demand protocol.

    Attributes:
        folds: The dataset and its rolling forecast origins.
        horizon: Periods in a forecast.
        preset: The name of the option preset that models start from.
        holidays: The country code of the holiday calendar, if any.
    """

    folds: FoldEvaluation
    horizon: int
    preset: str
    holidays: str | None

    @property
    def dataset(self) -> Dataset:
        return self.folds.dataset

    @property
    def split_indices(self) -> list[int]:
        """The row of each fold's forecast origin."""
        return self.folds.origins

    @property
    def max_lookback(self) -> int:
        return ForecastPlan.get_max_lookback(self.folds.training_dataset.period_count, self.horizon)

    def build_model_config(
        self, spec: ModelSpec, user_options: dict[str, Any], lookback: int | None, seed: int
    ) -> ModelConfig:
        """Build the config of `spec` from `user_options`, `lookback` and `seed`, as `LongHorizonTask` does."""
        return self._build_plan(
            ModelConfig(spec.name, user_options, lookback or 0, self.horizon, seed), self.preset
        ).model_config

    def evaluate(self, model_config: ModelConfig, device: str, on_progress: ProgressCallback) -> dict[str, Any]:
        """Fit `model_config` on `device`, calling `on_progress` during the fit, and return its scores."""
        return self.folds.evaluate_plan(self._build_plan(model_config), device, on_progress)

    def _build_plan(self, requested_config: ModelConfig, preset: str = "default") -> ForecastPlan:
        return ForecastPlan.from_model_config(
            self.folds.training_dataset, requested_config, preset, DECILES, self.holidays
        )


Task = LongHorizonTask | DemandTask


def build_tasks(dataset: Dataset, config: EvaluationConfig, split: str) -> Iterator[Task]:
    """Yield a task on `dataset` for each horizon of `config`, which scores `split` (validation or test)."""
    if config.protocol == "demand":
        for horizon in dict.fromkeys(config.horizons or [get_demand_horizon(dataset.freq)]):
            folds = FoldEvaluation.from_dataset(dataset, horizon, config.folds, config.top, split)
            yield DemandTask(folds, horizon, config.preset, config.holidays)
        return
    train_row_count, _, _ = dataset.split_rows or compute_split_sizes(len(dataset.frame))
    splits = ScaledSplits.from_dataset(dataset.select_largest(config.top, train_row_count), config.setting, split)
    for horizon in dict.fromkeys(config.horizons or [splits.get_default_horizon()]):
        yield LongHorizonTask(splits, horizon, config.preset)
