"""FEDformer: Zhou et al. 2022, "Frequency Enhanced Decomposed Transformer"."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_fedformer.options import FEDformerModelOptions


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        name="fedformer",
        summary="FEDformer: a decomposing encoder-decoder with Fourier or multiwavelet cores.",
        model="zoo_fedformer.network:FEDformer",
        options=FEDformerModelOptions,
    )
