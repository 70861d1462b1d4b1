"""A ridge regression from the look-back to every step ahead, plus the effect of each step's known inputs."""

from typing import Any

import numpy as np

from zoo.core.model import State
from zoo.core.scaling import Scaling
from zoo.core.windows import Inputs
from zoo.modeling.regression.model import RegressionModel, RegressionTask
from zoo_linear.normal_equations import NormalEquations

_MAX_CATEGORIES = 64
_MAX_STEP_ROWS = 200_000
_ROUND_COUNT = 3
_AMPLE_WINDOWS_PER_FEATURE = 40
_COVARIATE_KINDS = Inputs._fields[1:]


class LinearRegression(RegressionModel):
    """Two linear parts, fitted in turn, each to what the other leaves.

    Attributes:
        weights: "lags" and "intercept" map a window to its horizon, "steps" gives the effect of a step's future
            covariates, and "KIND.scaling" standardises each kind of covariate.
    """

    weights: State

    def fit_estimator(self, task: RegressionTask) -> None:
        """Fit both parts to `task.train`. The steps are sampled, as they are many."""
        inputs, targets, weights = task.train
        future_categories, static_categories = self._get_categories(inputs)
        all_categories = (0,) * inputs.past.shape[2], future_categories, static_categories
        self.weights = {
            f"{kind}.scaling": _compute_scaling(part[:, -1] if part.ndim == 3 else part, categories)
            for kind, part, categories in zip(_COVARIATE_KINDS, inputs[1:], all_categories, strict=True)
        }
        window_features, future = self._build_features(inputs)
        picks = np.unravel_index(task.random.permutation(targets.size)[:_MAX_STEP_ROWS], targets.shape)
        step_features = _encode_one_hot(future[picks], future_categories).astype(np.float64)
        penalty, lag_penalty = self.options.penalty * len(targets), None
        explained = np.full(targets.shape, np.average(targets, weights=weights))
        for _ in range(_ROUND_COUNT if step_features.size else 1):
            # The steps come first, or the many lags of a short history would soak up their effect.
            steps = NormalEquations.from_rows(step_features, (targets - explained)[picks], weights[picks])
            self.weights["steps"] = steps.solve(penalty)
            remainder = targets - self._compute_step_effects(future, future_categories)
            remainder = np.where(weights > 0, remainder, 0)  # a gap is taken as the window's mean
            lag_penalty = self._fit_lags(window_features, remainder, weights.mean(1), penalty, lag_penalty)
            explained = window_features @ self.weights["lags"] + self.weights["intercept"]

    def _fit_lags(
        self, features: np.ndarray, targets: np.ndarray, weights: np.ndarray, min_penalty: float, penalty: float | None
    ) -> float:
        """Returns the penalty. If None, few windows for many features raise it by their leave-one-out error."""
        feature_means, target_means = (np.average(part, 0, weights) for part in (features, targets))
        rows = features - feature_means, targets - target_means, weights
        equations = NormalEquations.from_rows(*rows)
        if penalty is None and 2 < len(features) < _AMPLE_WINDOWS_PER_FEATURE * features.shape[1]:
            penalties = min_penalty * np.logspace(0, 4, 9)
            penalty = penalties[equations.compute_leave_one_out_errors(*rows, penalties).argmin()]
        self.weights["lags"] = equations.solve(penalty or min_penalty)
        self.weights["intercept"] = target_means - feature_means @ self.weights["lags"]
        return penalty or min_penalty

    def predict_normalised(self, inputs: Inputs) -> np.ndarray:
        """[B, H]: the sum of both parts on the `inputs`."""
        window_features, future = self._build_features(inputs)
        step_effects = self._compute_step_effects(future, self._get_categories(inputs)[0])
        return window_features @ self.weights["lags"] + self.weights["intercept"] + step_effects

    def _get_categories(self, inputs: Inputs) -> tuple[tuple[int, ...], tuple[int, ...]]:
        return self.options.categories(inputs.future.shape[2], inputs.static.shape[1])

    def _build_features(self, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """Those of the whole window [B, F], and the future covariates of the horizon [B, H, ·]."""

        def standardise(kind: str, values: np.ndarray, columns: np.ndarray | slice = slice(None)) -> np.ndarray:
            centre, spread = self.weights[f"{kind}.scaling"][:, columns]
            return (values[..., columns] - centre) / spread

        future_categories, static_categories = self._get_categories(inputs)
        before, ahead = inputs.future[:, : self.lookback], inputs.future[:, self.lookback :]
        parts = [
            inputs.target,
            standardise("past", inputs.past[:, -self.horizon :]).reshape(len(before), -1),
            standardise("future", before, np.equal(future_categories, 0)).mean(1),  # their effect is in the level
            _encode_one_hot(standardise("static", inputs.static), static_categories),
        ]
        return np.concatenate(parts, 1, dtype=np.float64), standardise("future", ahead)

    def _compute_step_effects(self, future: np.ndarray, categories: tuple[int, ...]) -> np.ndarray:
        """[B, H]: the one-hot features times their weights, by look-up."""
        effects, start = np.zeros(future.shape[:2]), 0
        for column, count in zip(np.moveaxis(future, 2, 0), categories, strict=True):
            weights = self.weights["steps"][start : (start := start + (min(count, _MAX_CATEGORIES) or 1))]
            if count:  # a code without an indicator has no effect
                effects += np.append(weights, 0)[column.astype(int).clip(-1, len(weights))]
            else:
                effects += weights * column
        return effects

    @property
    def parameter_count(self) -> int:
        return sum(self.weights[name].size for name in ("lags", "intercept", "steps"))

    def export_estimator(self) -> State:
        """The `weights`."""
        return dict(self.weights)

    def restore_estimator(self, state: State) -> None:
        """Take back the `state` from `export_estimator`."""
        self.weights = dict(state)


def extract_pickled_state(attributes: dict[str, Any]) -> State:
    """The estimator's state, from the `attributes` of a Darts pickle of release 0.3 or earlier."""
    return attributes["weights"]


def _compute_scaling(values: np.ndarray, categories: tuple[int, ...]) -> np.ndarray:
    """[2, columns]: the centre and the spread, which leave category codes as they are."""
    centre, spread = Scaling.from_values(values)
    is_numeric = np.equal(categories, 0)
    return np.stack([np.where(is_numeric, centre, 0), np.where(is_numeric, spread, 1)])


def _encode_one_hot(values: np.ndarray, categories: tuple[int, ...]) -> np.ndarray:
    """Numbers as they are, and an indicator for each of the first codes of a category."""
    columns = [values[..., index, None] for index in range(values.shape[-1])]
    encoded = [
        column == np.arange(min(count, _MAX_CATEGORIES)) if count else column
        for column, count in zip(columns, categories, strict=True)
    ]
    return np.concatenate([values[..., :0], *encoded], -1, dtype=np.float32)
