"""Scaleformer: Shabani et al. 2023, "Iterative Multi-scale Refining Transformers"."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_scaleformer.options import ScaleformerOptions


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        name="scaleformer",
        summary="Scaleformer: a backbone refines its forecast from coarse scales to fine. By default, FEDformerMS.",
        model="zoo_scaleformer.network:Scaleformer",
        options=ScaleformerOptions,
    )
