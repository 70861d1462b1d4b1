from typing import Any, Self

from pydantic import PositiveInt, model_validator

from zoo.options.patches import PatchOptions
from zoo.options.types import OptionalCount, Rate, defaults, require_whole_heads
from zoo_fedformer.options import PAPER_LAYOUT, PAPER_MULTISCALE_LAYOUT, FEDformerLayout, FEDformerOptions
from zoo_patchtst.layout import PatchTSTLayout
from zoo_scaleformer.options import ScaleOptions

_PAPER: dict[str, Any] = {
    "patch_len": 16,
    "layers": 2,
    "front_width": 128,
    "front_heads": 16,
    "front_ff_width": 256,
    "front_dropout": 0.05,
    "front_drafts": False,
    "refine_lookback": None,
    "encoder_layers": PAPER_LAYOUT["layers"],
    "calendar": True,
}


@defaults(layers=2, per_channel=True, sampled_channels=4, correction=0.1, loss="frequency")
class HybridOptions(ScaleOptions, FEDformerOptions, PatchOptions):
    """`patch_len`, `stride` and `layers` set the front end; `width`, `heads` and so on set FEDformer."""

    refine_lookback: OptionalCount = 48
    """How many of the newest steps the front end rewrites for FEDformer. None is the whole look-back."""
    encoder_layers: PositiveInt = 1
    """FEDformer's encoder layers, which share one core."""
    front_width: PositiveInt = 16
    """Features per patch in the front end."""
    front_heads: PositiveInt = 4
    """Attention heads of the front end; they must divide its width."""
    front_ff_width: PositiveInt = 64
    """Hidden features of the front end's feed-forward blocks."""
    front_dropout: Rate = 0.2
    """Dropout rate in the front end."""
    front_drafts: bool = True
    """The front end also drafts the forecast. If off, it only rewrites the look-back, and barely matters."""

    @model_validator(mode="after")
    def _check_front_heads(self) -> Self:
        require_whole_heads(self.front_width, self.front_heads, "front_")
        return self

    @property
    def front_end(self) -> PatchTSTLayout:
        return PatchTSTLayout(
            **self.model_dump(include=set(PatchOptions.model_fields)),
            width=self.front_width,
            heads=self.front_heads,
            ff_width=self.front_ff_width,
            dropout=self.front_dropout,
        )

    @property
    def backbone(self) -> FEDformerLayout:
        return FEDformerLayout(
            **self.model_dump(include=set(FEDformerOptions.model_fields)), layers=self.encoder_layers
        )

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {**super().paper(dataset), **PAPER_LAYOUT, **PAPER_MULTISCALE_LAYOUT, **_PAPER}
