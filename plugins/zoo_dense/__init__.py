"""Darts' fully connected networks: N-BEATS, N-HiTS and TiDE."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_dense.options import NBEATSOptions, NHiTSOptions, TiDEOptions


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec("nbeats", "Darts' N-BEATS: stacks of dense blocks.", "zoo_dense.networks:NBEATS", NBEATSOptions)
    yield ModelSpec("nhits", "Darts' N-HiTS: dense blocks at several rates.", "zoo_dense.networks:NHiTS", NHiTSOptions)
    yield ModelSpec("tide", "Darts' TiDE: a dense encoder and decoder.", "zoo_dense.networks:TiDE", TiDEOptions)
