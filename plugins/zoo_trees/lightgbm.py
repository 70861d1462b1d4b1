"""LightGBM, as one model for all steps ahead."""

import lightgbm
import numpy as np

from zoo.core.model import State
from zoo.modeling.regression.model import RegressionTask
from zoo.modeling.regression.per_lead import Rows
from zoo_trees.boosted import BoostedTrees


class LightGBM(BoostedTrees):
    """Stored in LightGBM's own text format."""

    booster: lightgbm.Booster

    def fit_rows(self, rows: Rows, task: RegressionTask) -> None:
        """Grow the trees on `rows`, and report to `task`."""
        options, on_tree = self.options, self.build_tree_callback(task)
        parameters = {
            "objective": options.loss,
            "num_leaves": options.leaves,
            "learning_rate": options.lr,
            "feature_fraction_bynode": options.feature_share,
            "max_bin": 63,
            "force_col_wise": True,
            "deterministic": True,
            "seed": self.seed,
            "num_threads": 0 if rows.needs_threads else 1,  # 0 follows OMP_NUM_THREADS
            "verbose": -1,
        }
        table = lightgbm.Dataset(rows.features, rows.targets, weight=rows.weights)
        callbacks = [lambda state: on_tree(state.iteration + 1, state.model.predict)]
        self.booster = lightgbm.train(parameters, table, options.trees, callbacks=callbacks)

    def predict_rows(self, features: np.ndarray) -> np.ndarray:
        """[N], from `features` [N, features]."""
        return np.asarray(self.booster.predict(features))

    def export_estimator(self) -> State:
        """The booster's text, as bytes."""
        return export_booster(self.booster)

    def restore_estimator(self, state: State) -> None:
        """Take back the `state` from `export_estimator`."""
        self.booster = lightgbm.Booster(model_str=state["booster"].tobytes().decode())


def export_booster(booster: lightgbm.Booster) -> State:
    """The text of the `booster`, as bytes."""
    return {"booster": np.frombuffer(booster.model_to_string().encode(), np.uint8)}
