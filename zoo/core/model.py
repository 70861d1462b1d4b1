"""`Model`: the one interface through which every model is fitted, asked and stored."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.panel import Panel
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import Windows
from zoo.errors import InputError, ZooError
from zoo.options.types import median_index
from zoo.registry import registry

State = dict[str, np.ndarray]
"""All that a fit learnt, as plain arrays by name."""
_VALUES_PER_BATCH = 2**18  # keeps a batch in the cache


@dataclass(frozen=True)
class Traits:
    """How a model is to be treated.

    Attributes:
        reads_lookback: It learns to map a fixed look-back to a fixed horizon. If false, it decides itself how much
            history it reads, gets no padding, and forecasts any horizon.
        reads_calendar: It derives inputs from the dates of a window.
        needs_imputation: Gaps are filled before it sees them. If false, they are NaN.
        uses_validation: `fit` reads `context.validation`.
        uses_device: It runs on the `device` that it is given.
        trains_iteratively: `fit` survives `StopTraining`, and `refit` goes on from the weights in place.
        refits: Learning from the validation periods afterwards is part of its method, in a benchmark too.
        fits_each_series: A series that it has not seen costs it a fit.
        can_export: `export_state` holds all that it learnt.
        default_seed: Its seed when a Darts user gives no `random_state`. None draws a random one.
    """

    reads_lookback: bool = True
    reads_calendar: bool = False
    needs_imputation: bool = True
    uses_validation: bool = False
    uses_device: bool = False
    trains_iteratively: bool = False
    refits: bool = False
    fits_each_series: bool = False
    can_export: bool = True
    default_seed: int | None = None


class Attribution(NamedTuple):
    """A model's own account of N forecasts, by part: "static", "encoder" and "decoder".

    The encoder's columns are the target, the past covariates, the future ones and the relative time. The decoder has
    the last two kinds.

    Attributes:
        effects: Shares [N, columns] that add up to 1: how far each input moves the forecast.
        weights: The same for the weights that the model gives its inputs.
        attention: [N, lookback], oldest first. The rest of 1 goes to the horizon itself.
    """

    effects: dict[str, np.ndarray]
    weights: dict[str, np.ndarray]
    attention: np.ndarray


class Model(ABC):
    """A forecasting model on arrays. A subclass implements the four abstract methods; the others have defaults.

    Args:
        config: The registered name, the options, the lengths and the seed.
        device: "cpu", "cuda" or "auto". `resolve_device` settles the last, at the cost of importing torch.

    Attributes:
        options: The validated options, of the class that the model's `ModelSpec` names.
        quantile_levels: The level of each output, the median among them. Empty for a point forecast.
    """

    traits: Traits = Traits()
    quantile_levels: tuple[float, ...] = ()

    def __init__(self, config: ModelConfig, device: str = "cpu") -> None:
        self.config, self.device = config, device
        self.lookback, self.horizon, self.seed = config.lookback, config.horizon, config.seed
        self.options: Any = registry().get(config.model).configure(config.options)

    @abstractmethod
    def fit(self, panel: Panel, context: FitContext) -> None:
        """Learn from `panel`, as part of the job that `context` describes."""

    @abstractmethod
    def predict(self, windows: Windows) -> np.ndarray:
        """[B, horizon, channels, quantile levels or 1]: the forecasts of one batch of `windows`, in their units."""

    @abstractmethod
    def export_state(self) -> State:
        """All that `fit` learnt."""

    @abstractmethod
    def restore_state(self, state: State) -> None:
        """Take back the `state` that a model with the same config exported."""

    def refit(self, panel: Panel, context: FitContext) -> Self:
        """A model that has learnt from `panel`, which holds newer periods too. By default, a fresh fit in `context`."""
        model = type(self)(self.config, self.device)
        model.fit(panel, replace(context, validation=None))
        return model

    def get_min_history(self, axis: TimeAxis) -> int:
        """How many periods must precede an origin, for data on this `axis`."""
        return self.lookback

    def get_max_history(self, axis: TimeAxis) -> int:
        """How many periods before an origin it reads if they exist, for data on this `axis`."""
        return self.get_min_history(axis)

    def get_batch_size(self, windows: Windows) -> int:
        """How many of these `windows` to give `predict` at a time."""
        return max(1, _VALUES_PER_BATCH // (windows.horizon * windows.channel_count))

    def limit_window_count(self, count: int) -> int:
        """How many of `count` optional forecasts, to calibrate or to explain, the fitted model has time for."""
        return count

    def predict_scales(self, windows: Windows) -> dict[int, np.ndarray]:
        """By scale s, the point forecasts [B, ⌈horizon/s⌉, channels] of the means over s periods after `windows`."""
        return {1: self.predict_all(windows)[..., self.median_index]}

    def explain(self, windows: Windows) -> Attribution | None:
        """The model's own account of its forecasts from `windows`, if it has one."""
        return None

    @property
    def parameter_count(self) -> int | None:
        """How many numbers the fit learnt, where that is known."""
        return None

    @property
    def member_records(self) -> list[dict[str, Any]]:
        """What a model that combines others tried and chose, as plain data."""
        return []

    @property
    def median_index(self) -> int:
        """Which output is the point forecast."""
        return median_index(self.quantile_levels)

    def predict_batches(self, windows: Windows) -> Iterator[np.ndarray]:
        """`predict` on any number of `windows`, a batch at a time, with its input and its result checked."""
        if self.traits.reads_lookback and windows.horizon != self.horizon:
            raise InputError(f"{self.config.model} has a horizon of {self.horizon}, not {windows.horizon}.")
        for batch in windows.split(self.get_batch_size(windows)) if len(windows) else ():
            min_history, shortest = self.get_min_history(batch.axis), batch.history_lengths.min()
            if shortest < min_history:
                raise InputError(f"{self.config.model} reads {min_history} steps, but only {shortest} come first.")
            forecasts = self.predict(batch)
            if np.shape(forecasts) != (expected := self._get_forecast_shape(batch)):
                raise ZooError(f"The model returned forecasts of shape {np.shape(forecasts)}, not {expected}.")
            if not np.isfinite(forecasts).all():
                raise ZooError("The model returned a forecast that is not a finite number.")
            yield forecasts

    def predict_all(self, windows: Windows) -> np.ndarray:
        """The batches of `predict_batches` on `windows`, as one array."""
        batches = list(self.predict_batches(windows)) or [np.zeros(self._get_forecast_shape(windows))]
        return batches[0] if len(batches) == 1 else np.concatenate(batches)

    def _get_forecast_shape(self, windows: Windows) -> tuple[int, ...]:
        return len(windows), windows.horizon, windows.channel_count, len(self.quantile_levels) or 1
