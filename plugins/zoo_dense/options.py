from typing import Any, Self

from pydantic import PositiveInt, model_validator

from zoo.options.training import NeuralOptions
from zoo.options.types import Lengths, Rate, defaults
from zoo.space import Choice, Range, Space

_PUBLISHED_TRAINING: dict[str, Any] = {"instance_norm": False, "per_channel": True, "lr": 1e-3, "batch_size": 256}


@defaults(per_channel=True)
class StackOptions(NeuralOptions):
    width: PositiveInt = 256
    """Hidden features."""
    layers: PositiveInt = 2
    """Hidden layers in a block."""
    blocks: PositiveInt = 1
    """Blocks in a stack."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "width": Choice(64, 128, 256, 512), "layers": Range(1, 4)}


class NBEATSOptions(StackOptions):
    stacks: PositiveInt = 3
    """Generic stacks, each of which forecasts what those before it left unexplained."""
    basis: PositiveInt = 32
    """Learnt basis functions for a block's backcast, and for its forecast."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "stacks": Range(1, 6)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {**super().paper(dataset), **_PUBLISHED_TRAINING, "loss": "mae", "stacks": 30, "layers": 4, "width": 512}


class NHiTSOptions(StackOptions):
    pooling: Lengths = (4, 2, 1)
    """For each stack, how many steps of the look-back are pooled into one."""
    downsampling: Lengths = (4, 2, 1)
    """For each stack, the steps between the points that it forecasts. It interpolates the rest."""
    dropout: Rate = 0
    """Dropout rate."""

    @model_validator(mode="after")
    def _check_stack_counts(self) -> Self:
        if len(self.pooling) != len(self.downsampling) or self.downsampling[-1] != 1:
            raise ValueError("pooling and downsampling need one entry per stack, and downsampling must end in 1")
        return self

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "dropout": Range(0, 0.3, step=0.05)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        sizes = {"width": 512, "pooling": (8, 4, 1), "downsampling": (24, 12, 1)}
        return {**super().paper(dataset), **_PUBLISHED_TRAINING, "loss": "mae", **sizes}


@defaults(per_channel=True)
class TiDEOptions(NeuralOptions):
    width: PositiveInt = 256
    """Hidden features."""
    layers: PositiveInt = 1
    """Encoder blocks."""
    decoder_layers: PositiveInt = 1
    """Decoder blocks."""
    decoder_width: PositiveInt = 8
    """Decoded features per step ahead."""
    temporal_width: PositiveInt = 32
    """Hidden features of the blocks that work on one step."""
    covariate_width: PositiveInt = 4
    """A step's past covariates, and its future ones, are projected to at most this many features."""
    dropout: Rate = 0.1
    """Dropout rate."""

    @classmethod
    def space(cls) -> Space:
        sizes: Space = {"width": Choice(64, 128, 256, 512), "layers": Range(1, 3)}
        return {**super().space(), **sizes, "dropout": Range(0, 0.5, step=0.05)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        sizes = {"layers": 2, "decoder_layers": 2, "temporal_width": 128, "dropout": 0.3}
        return {**super().paper(dataset), **sizes, "instance_norm": True, "per_channel": True, "calendar": True}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 104 if dataset == "ili" else 720
