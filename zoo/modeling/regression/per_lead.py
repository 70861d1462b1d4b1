"""A regression with one row for each window and lead time."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np

from zoo.core.model import State
from zoo.core.windows import Inputs
from zoo.modeling.regression.features import build_lead_features, subtract_recent_level
from zoo.modeling.regression.model import Examples, RegressionModel, RegressionTask

_MIN_ROWS_FOR_THREADS = 20_000
_MAX_TARGET = 8  # in spreads of the window


class Rows(NamedTuple):
    """A table for an estimator with one output.

    Attributes:
        features: [N, features]
        targets: [N]
        weights: [N]
    """

    features: np.ndarray
    targets: np.ndarray
    weights: np.ndarray

    @property
    def needs_threads(self) -> bool:
        """With few rows, threads mostly wait for each other, badly so on a busy machine."""
        return len(self.targets) >= _MIN_ROWS_FOR_THREADS


class PerLeadRegression(RegressionModel):
    """For an estimator with one output, such as a tree. Its options derive from `RegressorOptions`.

    Attributes:
        is_relative: Whether rows and targets count from the window's recent level. A stored state says which.
    """

    is_relative = True

    @abstractmethod
    def fit_rows(self, rows: Rows, task: RegressionTask) -> None:
        """Fit the estimator to `rows`, which were sampled from `task.train`."""

    @abstractmethod
    def predict_rows(self, features: np.ndarray) -> np.ndarray:
        """[N], from `features` [N, features]."""

    def fit_estimator(self, task: RegressionTask) -> None:
        """Sample at most `options.rows` rows of `task`, and fit to them."""
        self.is_relative = True
        rows = self.sample_rows(task.train, self.options.rows, task.random)
        if len(rows.targets) == 1:  # the estimators need two
            rows = Rows(*(part.repeat(2, 0) for part in rows))
        self.fit_rows(rows, task)

    def sample_rows(self, examples: Examples, max_count: int, random: np.random.Generator) -> Rows:
        """About `max_count` rows: for each window of `examples`, a few lead times drawn by `random`."""
        inputs, targets, weights = examples
        leads = random.random(targets.shape).argsort(1)[:, : max(1, max_count // len(targets))]
        inputs, level = self._subtract_level(inputs)
        # Between the window's units and the series': a busy window counts for more, but a few cannot rule the fit.
        parts = (targets - level).clip(-_MAX_TARGET, _MAX_TARGET), np.sqrt(weights) / np.sqrt(weights).mean()
        targets, weights = (np.take_along_axis(part, leads, 1).ravel() for part in parts)
        return Rows(build_lead_features(inputs, leads, self.season), targets, weights)

    def predict_normalised(self, inputs: Inputs) -> np.ndarray:
        """[B, H], from one row for each lead time of the `inputs`."""
        leads = np.tile(np.arange(self.horizon), (len(inputs.target), 1))
        inputs, level = self._subtract_level(inputs)
        return level + self.predict_rows(build_lead_features(inputs, leads, self.season)).reshape(leads.shape)

    def _subtract_level(self, inputs: Inputs) -> tuple[Inputs, np.ndarray | float]:
        return subtract_recent_level(inputs, self.season) if self.is_relative else (inputs, 0)

    def export_state(self) -> State:
        """With `is_relative` under "anchored"."""
        return {**super().export_state(), "anchored": np.array([self.is_relative])}

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        self.is_relative = bool(state["anchored"].item())
        super().restore_state({name: array for name, array in state.items() if name != "anchored"})
