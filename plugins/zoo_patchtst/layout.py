"""The architecture options of PatchTST, on its own or as another model's front end."""

from typing import Self

from pydantic import PositiveInt, model_validator

from zoo.options.patches import PatchOptions
from zoo.options.types import Rate, require_whole_heads
from zoo.space import Choice, Range, Space


class PatchTSTLayout(PatchOptions):
    width: PositiveInt = 16
    """Features per patch."""
    heads: PositiveInt = 4
    """Attention heads; they must divide the width."""
    ff_width: PositiveInt = 128
    """Hidden features of the feed-forward blocks."""
    dropout: Rate = 0.3
    """Dropout rate in the encoder."""
    head_dropout: Rate = 0
    """Dropout rate on the forecast."""
    residual_attention: bool = True
    """Add each layer's attention scores to the next layer's."""
    end_padding: bool = True
    """Add a last patch, padded with the newest value."""
    individual: bool = False
    """Give every channel its own head."""
    revin_affine: bool = False
    """Learn a gain and a shift per channel after RevIN."""
    subtract_last: bool = False
    """Centre RevIN on the newest value instead of the mean."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "width": Choice(8, 16, 32), "dropout": Range(0, 0.5, step=0.05)}

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        require_whole_heads(self.width, self.heads)
        return self
