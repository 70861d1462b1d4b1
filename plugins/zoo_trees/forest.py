"""A random forest, as one model for all steps ahead."""

import numpy as np
from sklearn.ensemble import RandomForestRegressor

from zoo.core.model import State
from zoo.modeling.regression.model import RegressionTask
from zoo.modeling.regression.per_lead import PerLeadRegression, Rows

_NODE_FIELDS = ("children_left", "children_right", "feature", "threshold", "value")


class RandomForest(PerLeadRegression):
    """Scikit-learn has no format but pickle, which changes between its releases. So the nodes are stored.

    Attributes:
        estimator: Only after a fit in this process. It predicts faster than the `nodes` do.
        nodes: The fields of all trees' nodes end to end, and the index of each tree's root.
    """

    estimator: RandomForestRegressor | None = None
    nodes: State

    def fit_rows(self, rows: Rows, task: RegressionTask) -> None:
        """Grow the trees on `rows`. `task` is not read."""
        self.estimator = RandomForestRegressor(
            self.options.trees,
            max_leaf_nodes=self.options.leaves,
            max_features=self.options.feature_share,
            min_samples_leaf=5,
            random_state=self.seed,
            n_jobs=-1 if rows.needs_threads else 1,
        ).fit(rows.features, rows.targets, sample_weight=rows.weights)
        self.nodes = extract_nodes(self.estimator)

    def predict_rows(self, features: np.ndarray) -> np.ndarray:
        """[N], from `features` [N, features]."""
        return _walk_trees(self.nodes, features) if self.estimator is None else self.estimator.predict(features)

    def export_estimator(self) -> State:
        """The `nodes`."""
        return self.nodes

    def restore_estimator(self, state: State) -> None:
        """Take back the `state` from `export_estimator`."""
        self.estimator, self.nodes = None, dict(state)


def extract_nodes(forest: RandomForestRegressor) -> State:
    """The nodes of the fitted `forest`, as plain arrays."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    fields = [(tree.children_left, tree.children_right, tree.feature, tree.threshold, tree.value) for tree in trees]
    nodes = {name: np.concatenate(parts).ravel() for name, *parts in zip(_NODE_FIELDS, *fields, strict=True)}
    return {**nodes, "roots": np.cumsum([0, *(tree.node_count for tree in trees[:-1])])}


def _walk_trees(nodes: State, features: np.ndarray) -> np.ndarray:
    """The mean over trees of the leaf that each row reaches."""
    left, right, feature, threshold, value = (nodes[field] for field in _NODE_FIELDS)
    total = np.zeros(len(features))
    for root in nodes["roots"]:
        node, moving = np.full(len(features), root), np.arange(len(features))
        while len(moving := moving[left[node[moving]] > node[moving] - root]):  # a child comes after its parent
            current = node[moving]
            goes_left = features[moving, feature[current]] <= threshold[current]
            node[moving] = root + np.where(goes_left, left[current], right[current])
        total += value[node]
    return total / len(nodes["roots"])
