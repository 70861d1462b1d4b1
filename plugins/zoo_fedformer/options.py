"""The options of FEDformer, on its own or inside another model."""

from typing import Any, Literal, Self

from pydantic import PositiveInt, model_validator

from zoo.options.training import PAPER_HALVING, NeuralOptions
from zoo.options.types import Lengths, OptionalCount, Rate, defaults, require_whole_heads
from zoo.space import Choice, Range, Space
from zoo.spec import Options


class FEDformerOptions(Options):
    """All but the depth of the encoder, which goes by another name where `layers` is taken."""

    variant: Literal["fourier", "wavelet"] = "fourier"
    """The cores that mix time steps."""
    width: PositiveInt = 16
    """Features per time step."""
    heads: PositiveInt = 4
    """Heads of the Fourier cores; they must divide the width."""
    ff_width: PositiveInt = 32
    """Hidden features of the feed-forward blocks."""
    dropout: Rate = 0.05
    """Dropout rate in the encoder and decoder."""
    decoder_layers: PositiveInt = 1
    """Decoder layers, which share their cores."""
    modes: PositiveInt = 16
    """Frequency bins kept by the Fourier cores and the wavelet cross core."""
    mode_selection: Literal["low", "random"] = "low"
    """Which bins the Fourier cores keep."""
    wavelet_groups: PositiveInt = 2
    """Groups of 8 coefficients in the wavelet cross core. The self core has twice as many."""
    cross_activation: Literal["tanh", "softmax"] = "softmax"
    """Turns the cross core's complex scores into weights."""
    damp_cross: bool = False
    """Divide the cross core's output by width², which all but disconnects the encoder."""
    moving_average: Lengths = (25,)
    """Windows of the trend; several are mixed by a learnt gate."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "width": Choice(8, 16, 32), "dropout": Range(0, 0.3, step=0.05)}

    @property
    def cross_gain(self) -> float:
        return self.width**-2 if self.damp_cross else 1

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.variant == "fourier":
            require_whole_heads(self.width, self.heads)
        return self


class FEDformerLayout(FEDformerOptions):
    """The whole architecture."""

    layers: PositiveInt = 1
    """Encoder layers, which share one core."""
    level_window: OptionalCount = 24
    """Plain FEDformer's trend starts at the mean of this many newest steps. None is the whole look-back."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "layers": Range(1, 2), "modes": Choice(8, 16, 32)}


PAPER_LAYOUT: dict[str, Any] = {
    "width": 512,
    "heads": 8,
    "ff_width": 2048,
    "dropout": 0.05,
    "layers": 2,
    "decoder_layers": 1,
    "modes": 64,
    "wavelet_groups": 64,
    "cross_activation": "tanh",
    "damp_cross": True,
}
"""The published sizes, common to FEDformer and FEDformerMS."""

PAPER_MULTISCALE_LAYOUT: dict[str, Any] = {
    "variant": "wavelet",
    "mode_selection": "low",
    "moving_average": (25,),
}
"""Where FEDformerMS departs from plain FEDformer."""


@defaults(lr=1e-2)
class FEDformerModelOptions(NeuralOptions, FEDformerLayout):
    """The architecture and its training."""

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        plain = {
            "variant": "fourier",
            "mode_selection": "random",
            "moving_average": (24,),
            "level_window": None,
            "calendar": True,
        }
        return {**super().paper(dataset), **PAPER_HALVING, **PAPER_LAYOUT, **plain}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 36 if dataset == "ili" else 96
