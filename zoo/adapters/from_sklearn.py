"""A scikit-learn regressor as a `Model`."""

from typing import Any

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from zoo.adapters.estimator_bytes import dump_estimator, load_estimator
from zoo.core.model import State
from zoo.modeling.regression.model import RegressionTask
from zoo.modeling.regression.per_lead import PerLeadRegression, Rows
from zoo.options.covariates import RegressorOptions
from zoo.registry import get_constructor_arguments, registry


class SklearnModel(PerLeadRegression):
    """The options that its spec adds to `RegressorOptions` go to the regressor's constructor."""

    estimator: Any = None

    def fit_rows(self, rows: Rows, task: RegressionTask) -> None:
        """Fit a new regressor to `rows`. One that takes no weights gets a weighted resample. `task` is not read."""
        cls = registry().get(self.config.model).load()
        accepted = get_constructor_arguments(cls)
        arguments = {"random_state": self.seed} if "random_state" in accepted else {}
        arguments |= self.options.model_dump(exclude=set(RegressorOptions.model_fields))
        if "n_jobs" in accepted and not rows.needs_threads:
            arguments["n_jobs"] = 1
        self.estimator = cls(**arguments)
        if has_fit_parameter(self.estimator, "sample_weight"):
            self.estimator.fit(rows.features, rows.targets, sample_weight=rows.weights)
            return
        count = len(rows.targets)
        drawn = np.random.default_rng(self.seed).choice(count, count, p=rows.weights / rows.weights.sum())
        self.estimator.fit(rows.features[drawn], rows.targets[drawn])

    def predict_rows(self, features: np.ndarray) -> np.ndarray:
        """[N], from `features` [N, features]."""
        return self.estimator.predict(features)

    def export_estimator(self) -> State:
        """The regressor, in skops' format."""
        return {"estimator": dump_estimator(self.estimator)}

    def restore_estimator(self, state: State) -> None:
        """Take back the `state` from `export_estimator`."""
        self.estimator = load_estimator(state["estimator"], registry().get(self.config.model).load())
