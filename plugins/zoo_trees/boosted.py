"""What the two boosters share."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zoo.core.model import Traits
from zoo.core.progress import TrainingProgress, ignore_progress
from zoo.modeling.regression.model import RegressionTask
from zoo.modeling.regression.per_lead import PerLeadRegression

_VALIDATION_ROW_COUNT, _REPORT_COUNT = 4000, 10
TreeCallback = Callable[[int, Callable[[np.ndarray], Any]], None]
"""Takes the number of trees grown so far, and a function that predicts with them."""


class BoostedTrees(PerLeadRegression):
    """Reports its validation error as it grows, so that a study can prune it."""

    traits = Traits(uses_validation=True)

    def build_tree_callback(self, task: RegressionTask) -> TreeCallback:
        """To call after each tree. After every few, it reports the error on `task.validation`."""
        if task.validation is None or task.on_progress is ignore_progress:
            return lambda tree_count, predict: None
        features, targets, weights = self.sample_rows(task.validation, _VALIDATION_ROW_COUNT, np.random.default_rng(0))
        planned_count = self.options.trees

        def report_error(tree_count: int, predict: Callable[[np.ndarray], Any]) -> None:
            if tree_count % max(1, planned_count // _REPORT_COUNT) == 0:
                error = float(np.mean(weights * (predict(features) - targets) ** 2))
                task.on_progress(TrainingProgress(tree_count / planned_count, error))

        return report_error
