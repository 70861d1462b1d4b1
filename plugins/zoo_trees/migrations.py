"""The trees in a Darts pickle of release 0.3 or earlier, whose `attributes` hold the estimator under "model"."""

from typing import Any

from zoo.core.model import State


def extract_forest(attributes: dict[str, Any]) -> State:
    """The nodes, which the `attributes` of a restored forest hold already."""
    from zoo_trees.forest import extract_nodes

    return attributes["model"] if isinstance(attributes["model"], dict) else extract_nodes(attributes["model"])


def extract_lightgbm(attributes: dict[str, Any]) -> State:
    """The booster. The `attributes` of a restored model hold it without its scikit-learn wrapper."""
    from lightgbm import Booster

    from zoo_trees.lightgbm import export_booster

    estimator = attributes["model"]
    return export_booster(estimator if isinstance(estimator, Booster) else estimator.booster_)


def extract_xgboost(attributes: dict[str, Any]) -> State:
    """The booster among the `attributes`."""
    from zoo_trees.xgboost import export_booster

    return export_booster(attributes["model"])
