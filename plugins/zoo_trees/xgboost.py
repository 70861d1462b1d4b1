"""XGBoost, as one model for all steps ahead."""

from typing import Any

import numpy as np
from xgboost import XGBRegressor
from xgboost.callback import TrainingCallback

from zoo.core.model import State
from zoo.modeling.regression.model import RegressionTask
from zoo.modeling.regression.per_lead import Rows
from zoo_trees.boosted import BoostedTrees, TreeCallback


class _TreeReporter(TrainingCallback):
    def __init__(self, on_tree: TreeCallback) -> None:
        self.on_tree = on_tree

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        self.on_tree(epoch + 1, model.inplace_predict)
        return False


class XGBoost(BoostedTrees):
    """Stored in XGBoost's own binary JSON format."""

    estimator: XGBRegressor

    def fit_rows(self, rows: Rows, task: RegressionTask) -> None:
        """Grow the trees on `rows`, and report to `task`."""
        options = self.options
        self.estimator = XGBRegressor(
            objective={"mse": "reg:squarederror", "mae": "reg:absoluteerror"}[options.loss],
            n_estimators=options.trees,
            max_leaves=options.leaves,
            max_depth=0,
            grow_policy="lossguide",
            learning_rate=options.lr,
            colsample_bynode=options.feature_share,
            min_child_weight=10,
            max_bin=64,
            random_state=self.seed,
            n_jobs=None if rows.needs_threads else 1,
            callbacks=[_TreeReporter(self.build_tree_callback(task))],
        )
        self.estimator.fit(rows.features, rows.targets, sample_weight=rows.weights)
        self.estimator.callbacks = None  # they hold the validation rows

    def predict_rows(self, features: np.ndarray) -> np.ndarray:
        """[N], from `features` [N, features]."""
        return self.estimator.predict(features)

    def export_estimator(self) -> State:
        """The booster, as bytes."""
        return export_booster(self.estimator)

    def restore_estimator(self, state: State) -> None:
        """Take back the `state` from `export_estimator`."""
        self.estimator = XGBRegressor()
        self.estimator.load_model(bytearray(state["booster"]))


def export_booster(estimator: XGBRegressor) -> State:
    """The booster of the `estimator`, as bytes."""
    return {"booster": np.frombuffer(estimator.get_booster().save_raw("ubj"), np.uint8)}
