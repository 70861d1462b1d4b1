"""The pretrained Chronos-2."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_chronos.options import ChronosOptions


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        "chronos2",
        "Amazon's pretrained Chronos-2. It needs no training; 480 MB are fetched on first use.",
        "zoo_chronos.model:Chronos2",
        ChronosOptions,
    )
