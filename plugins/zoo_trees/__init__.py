"""Tree ensembles: a random forest, XGBoost and LightGBM."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_trees.options import BoosterOptions, ForestOptions


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        "random-forest",
        "A random forest, one for all steps ahead.",
        "zoo_trees.forest:RandomForest",
        ForestOptions,
        pickle_migration="zoo_trees.migrations:extract_forest",
    )
    yield ModelSpec(
        "xgboost",
        "XGBoost, one model for all steps ahead.",
        "zoo_trees.xgboost:XGBoost",
        BoosterOptions,
        pickle_migration="zoo_trees.migrations:extract_xgboost",
    )
    yield ModelSpec(
        "lightgbm",
        "LightGBM, one model for all steps ahead.",
        "zoo_trees.lightgbm:LightGBM",
        BoosterOptions,
        pickle_migration="zoo_trees.migrations:extract_lightgbm",
    )
