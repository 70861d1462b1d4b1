"""The options that the transformers share, and those of each."""

from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from zoo.options.patches import PatchOptions
from zoo.options.training import PAPER_HALVING, NeuralOptions
from zoo.options.types import Lengths, OptionalCount, Rate, defaults, require_whole_heads
from zoo.space import Choice, Range, Space


def _set_dropouts(rate: float) -> dict[str, Any]:
    return {"dropout": rate, "attention_dropout": rate}


class SizeOptions(NeuralOptions):
    layers: PositiveInt = 1
    """Encoder layers."""
    width: PositiveInt = 32
    """Features per token."""
    ff_width: PositiveInt = 64
    """Hidden features of the feed-forward blocks."""
    dropout: Rate = 0.05
    """Dropout rate."""

    @classmethod
    def space(cls) -> Space:
        width = cls.model_fields["width"].default
        sizes: Space = {"layers": Range(1, 3), "width": Choice(width // 2, width, 2 * width)}
        return {**super().space(), **sizes, "dropout": Range(0, 0.4, step=0.05)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        sizes = {"layers": 2, "width": 512, "ff_width": 2048, "dropout": 0.05, "calendar": True}
        return {**super().paper(dataset), **PAPER_HALVING, **sizes}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 36 if dataset == "ili" else 96


class AttentionOptions(SizeOptions):
    heads: PositiveInt = 2
    """Attention heads; they must divide the width."""
    attention_dropout: Rate = 0
    """Dropout rate on attention weights. On a CPU, any above 0 is much slower."""

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        require_whole_heads(self.width, self.heads)
        return self

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {**super().paper(dataset), "heads": 8, **_set_dropouts(0.05)}


@defaults(lr=5e-3, per_channel=True, sampled_channels=1, calendar=True)
class TransformerOptions(AttentionOptions):
    decoder_layers: PositiveInt = 1
    """Decoder layers."""


@defaults(layers=2)
class InformerOptions(TransformerOptions):
    factor: PositiveInt = 3
    """Of n queries, factor·⌈ln n⌉ attend. They are ranked on as many sampled keys."""


@defaults(instance_norm=False)
class NonstationaryOptions(TransformerOptions):
    """The network normalises each window itself. With `instance_norm`, it could no longer see what that removes."""

    factor_width: PositiveInt = 16
    """Hidden features of the two networks that steer the attention."""

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        widths: dict[str | None, int] = {"ili": 32, "exchange": 256, "etth1": 256}
        return {**super().paper(dataset), "factor_width": widths.get(dataset, 128)}


@defaults(lr=1e-2, width=16, ff_width=32, per_channel=True, sampled_channels=1, calendar=True)
class AutoformerOptions(SizeOptions):
    decoder_layers: PositiveInt = 1
    """Decoder layers."""
    factor: PositiveInt = 3
    """A sequence of n steps is mixed at its best ⌊factor·ln n⌋ delays."""
    moving_average: Lengths = (25,)
    """Windows of the trend; several are mixed by a learnt gate."""
    level_window: OptionalCount = None
    """The trend starts at the mean of this many newest steps. None is the whole look-back."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "factor": Range(1, 5), "calendar": Choice(True, False)}


@defaults(layers=2, lr=5e-3, per_channel=True, sampled_channels=2)
class PyraformerOptions(AttentionOptions):
    strides: Lengths = (4, 4, 4)
    """How many nodes of each level make one of the next. A level that would have none is left out."""
    radius: NonNegativeInt = 1
    """How many neighbours a node sees on each side."""
    bottleneck: PositiveInt = 16
    """Features of the convolutions that build the levels."""
    head_width: OptionalCount = None
    """Features per attention head. Unset, the heads share the width."""

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.head_width is None:
            require_whole_heads(self.width, self.heads)
        return self

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        sizes = {"layers": 4, "heads": 6, "head_width": 128, "ff_width": 512, "bottleneck": 128, "epochs": 5}
        small = {"width": 256, "lr": 1e-5} if dataset in ("ili", "exchange") else {}
        return {**super().paper(dataset), **sizes, **small, "strides": (2, 2, 2) if dataset == "ili" else (4, 4, 4)}


@defaults(width=16, ff_width=32, heads=1, dropout=0.1, lr=5e-3)
class CrossformerOptions(AttentionOptions):
    """Each encoder layer after the first works on segments twice as long."""

    patch_len: PositiveInt = 12
    """Steps in a segment."""
    routers: PositiveInt = 2
    """The tokens through which channels exchange what they know, at each segment."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "patch_len": Range(4, 24, at_most="lookback")}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        sizes = {"patch_len": 6, "routers": 10, "layers": 3, "width": 256, "ff_width": 512, "heads": 4}
        ili = {"layers": 2, "lr": 5e-4, **_set_dropouts(0.6)} if dataset == "ili" else {}
        return {**super().paper(dataset), **sizes, **_set_dropouts(0.2), "calendar": False, "epochs": 20, **ili}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 48 if dataset == "ili" else 96


@defaults(width=16, ff_width=32, dropout=0.3)
class CARDOptions(AttentionOptions, PatchOptions):
    rank: PositiveInt = 8
    """How many summaries of all channels each channel attends to."""
    blend: PositiveInt = 2
    """Neighbouring tokens of one head that are blended into one; it must divide the heads."""
    smoothing: Annotated[float, Field(gt=0, le=1)] = 0.5
    """The weight of the current token in the running mean of queries and keys. 1 is off."""
    sharp_attention: bool = False
    """Multiply the logits by √E, as the published runs did, instead of dividing them."""

    @model_validator(mode="after")
    def _check_blend(self) -> Self:
        if self.heads % self.blend:
            raise ValueError(f"blend={self.blend} must divide heads={self.heads}")
        return self

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        sizes = {
            "patch_len": 16,
            "width": 16,
            "ff_width": 32,
            "heads": 2,
            "sharp_attention": True,
            **_set_dropouts(0.3),
        }
        training = {"schedule": "one-cycle", "warmup": 0.001, "batch_size": 128, "epochs": 100, "patience": 20}
        inputs = {"instance_norm": True, "calendar": False}
        return {**super().paper(dataset), **sizes, **training, **inputs, "loss": "decaying-mae"}


@defaults(layers=2, width=64, ff_width=128, heads=4, dropout=0.3, calendar=True)
class ITransformerOptions(AttentionOptions):
    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        width = 128 if dataset in ("ili", "exchange") else 256
        return {
            **super().paper(dataset),
            "width": width,
            "ff_width": width,
            "instance_norm": True,
            **_set_dropouts(0.1),
        }
