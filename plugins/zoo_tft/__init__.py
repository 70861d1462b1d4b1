"""Darts' Temporal Fusion Transformer (Lim et al. 2021)."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_tft.options import TFTOptions


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec("tft", "Darts' Temporal Fusion Transformer, with quantiles.", "zoo_tft.network:TFT", TFTOptions)
