"""The long-horizon protocol: one fit, then every window of the test split, in scaled units."""

from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any, Self

import numpy as np
import pandas as pd

from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.imputation import fill_forward
from zoo.core.metrics import WindowErrors, compute_pooled_mean, measure_errors
from zoo.core.model import Model
from zoo.core.panel import Panel
from zoo.core.progress import ProgressCallback
from zoo.core.ragged import RaggedArray
from zoo.core.time_axis import TimeAxis
from zoo.core.training_windows import hold_out
from zoo.core.windows import Origins, Windows
from zoo.errors import InputError
from zoo.frequency import format_time, get_frequency_defaults
from zoo.io.dataset import Dataset
from zoo.modeling.factory import build_model
from zoo.report import run_details

_MIN_DEFAULT_HORIZON = 4


@dataclass(frozen=True, eq=False)
class ScaledSplits:
    """A dataset standardised by its training rows, and truncated after the split that is scored.

    Attributes:
        inputs: The models' input: float32, with NaN in gaps.
        actuals: [T, C] in float64, with NaN in gaps and in channels that are only inputs.
        scored_start: The first row of the split that is scored.
        max_horizon: The longest horizon that fits in every split.
    """

    dataset: Dataset
    inputs: pd.DataFrame
    actuals: np.ndarray
    train_end: int
    validation_end: int
    scored_start: int
    max_horizon: int

    @classmethod
    def from_dataset(cls, dataset: Dataset, setting: str = "M", split: str = "test") -> Self:
        """Split and scale `dataset` for `setting` (M, MS or S), to score `split` (validation or test)."""
        train, validation, test = dataset.split_rows or compute_split_sizes(len(dataset.frame))
        if min(validation, test) < 1:
            raise InputError(f"{dataset.name} has too few rows ({len(dataset.frame)}) to split in three.")
        start, end = (train + validation, train + validation + test) if split == "test" else (train, train + validation)
        frame = dataset.frame.iloc[:end, -1:] if setting == "S" else dataset.frame.iloc[:end]

        train_rows = frame.iloc[:train]
        if (is_empty := train_rows.count() == 0).any():
            raise InputError(
                f"{dataset.name}: the column {is_empty.idxmax()!r} has no value in the first {train} rows, "
                "which are for training. Choose the other columns with --value."
            )
        scaled = (frame - train_rows.mean()) / train_rows.std(ddof=0).where(train_rows.max() > train_rows.min(), 1)
        actuals = scaled.to_numpy(copy=True)
        if setting == "MS":
            actuals[:, :-1] = np.nan
        for part, rows in {"validation": actuals[train : train + validation], split: actuals[start:]}.items():
            if np.isnan(rows).all():
                raise InputError(f"{dataset.name} has no value to score in its {part} rows.")
        inputs = scaled.astype("float32")
        return cls(dataset, inputs, actuals, train, train + validation, start, min(validation, test, train - 1))

    def get_default_horizon(self) -> int:
        half_of_validation = (self.validation_end - self.train_end) // 2
        return min(get_frequency_defaults(self.dataset.freq).horizon, max(half_of_validation, _MIN_DEFAULT_HORIZON))

    def limit_lookback(self, horizon: int, lookback: int) -> int:
        """Shorten `lookback` until at least half of the training windows of `horizon` remain."""
        return max(1, min(lookback, (self.train_end - horizon) // 2))

    def check_window_lengths(self, lookback: int, horizon: int) -> None:
        """Raise InputError unless windows of `lookback` and `horizon` fit in the splits."""
        name, rows = self.dataset.name, len(self.dataset.frame)
        if horizon > self.max_horizon:
            raise InputError(
                f"{name} has too few rows ({rows:,}) for a horizon of {horizon}: its validation and test splits "
                f"must each hold one. Choose --horizons from 1 to {self.max_horizon}, or bring more rows."
            )
        if lookback + horizon > self.train_end:
            raise InputError(
                f"{name} has too few training rows ({self.train_end:,}) for a look-back of {lookback} with a "
                f"horizon of {horizon}. Choose --lookback from 1 to {self.train_end - horizon}."
            )

    def evaluate(self, config: ModelConfig, device: str, on_progress: ProgressCallback) -> dict[str, Any]:
        """Fit the model of `config` on `device`, reporting to `on_progress`, and score every window of the split."""
        on_progress, losses = run_details.record_losses(on_progress)
        model, horizon = build_model(config, device), config.horizon
        panel = self.build_panel(model.traits.needs_imputation)
        known = panel.select(ends=self.validation_end)
        train, validation = hold_out(known, self.train_end)
        periods = np.arange(self.scored_start, len(self.actuals) - horizon + 1)
        windows = Windows(panel, Origins(np.zeros_like(periods), periods), horizon)
        context = FitContext(on_progress=on_progress, window_count=len(windows), is_public=True)

        fit_start = perf_counter()
        model.fit(train, replace(context, validation=validation) if model.traits.uses_validation else context)
        if model.traits.refits and self.scored_start >= self.validation_end:
            model = model.refit(known, context)
        fit_end = perf_counter()
        points = (batch[..., model.median_index] for batch in model.predict_batches(windows))
        errors = measure_errors(points, self.actuals[self.scored_start :], horizon)
        seconds = {"fit_seconds": fit_end - fit_start, "predict_seconds": perf_counter() - fit_end}

        details = run_details.compute_optional_details(
            "some figures", lambda: self._build_details(model, windows, errors)
        )
        details |= {"losses": run_details.summarize_losses(losses), "members": model.member_records}
        scores = {"windows": errors.window_count, "mse": errors.mse, "mae": errors.mae}
        return {**scores, **seconds, "parameters": model.parameter_count, "details": details}

    def build_panel(self, impute: bool) -> Panel:
        """One series with all channels, with gaps filled if `impute`. A channel that is only an input has weight 0."""
        target, is_scored = RaggedArray.from_dense(self.inputs.to_numpy()[None]), ~np.isnan(self.actuals)
        panel = Panel.from_target(target, TimeAxis.from_index(self.inputs.index))
        if (is_scored != panel.observed).any():
            panel = replace(panel, weights=is_scored.astype(np.float32))
        return fill_forward(panel, initial=0) if impute else panel  # 0 is the training mean

    def _build_details(self, model: Model, windows: Windows, errors: WindowErrors) -> dict[str, Any]:
        """Build the report's details. Streamed forecasts are not kept, so the example windows are forecast again."""

        def build_example(kind: str, index: int) -> dict[str, Any]:
            forecasts, period = model.predict_scales(windows.select([index])), self.scored_start + index
            squared_errors = (forecasts[1][0] - self.actuals[period : period + windows.horizon]).T ** 2
            channel = run_details.find_typical_and_worst(compute_pooled_mean(squared_errors))[kind]
            name, start = self.inputs.columns[channel], format_time(self.inputs.index[period])
            scales = {scale: values[0, :, channel] for scale, values in forecasts.items()}
            return run_details.build_example(name, start, self.actuals[:, channel], period, scales)

        indices = run_details.find_typical_and_worst(np.divide(*errors.by_window))
        return {
            "by_window": {**run_details.bin_errors(errors.by_window), "overlap": windows.horizon},
            "by_lead": run_details.bin_errors(errors.by_lead),
            "examples": {kind: build_example(kind, index) for kind, index in indices.items()},
        }


def compute_split_sizes(row_count: int) -> tuple[int, int, int]:
    """The training, validation and test row counts: 70 %, the remainder and 20 % of `row_count`."""
    train, test = 7 * row_count // 10, 2 * row_count // 10
    return train, row_count - train - test, test
