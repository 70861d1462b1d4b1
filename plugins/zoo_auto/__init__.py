"""Fits a portfolio of registered models within a time budget, and combines them."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_auto.options import AutoOptions

ZOO_API = 3


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    """Register `auto`."""
    yield ModelSpec(
        "auto",
        "Fits several models within a time budget, and combines them by their validation forecasts.",
        "zoo_auto.model:AutoModel",
        AutoOptions,
        default_forecaster=True,
        pickle_migration="zoo_auto.model:extract_pickled_state",
    )
