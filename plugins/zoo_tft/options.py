from typing import Any, Self

from pydantic import PositiveInt, model_validator

from zoo.options.training import USUAL_QUANTILES, NeuralOptions
from zoo.options.types import Rate, defaults, require_whole_heads
from zoo.space import Choice, Range, Space


@defaults(
    quantiles=USUAL_QUANTILES,
    per_channel=True,
    sampled_channels=1,
    lr=1e-2,
    epochs=24,
    patience=8,
    burn_in=200,
    gradient_clip=1,
)
class TFTOptions(NeuralOptions):
    width: PositiveInt = 16
    """The hidden size."""
    heads: PositiveInt = 2
    """Attention heads; they must divide the width."""
    layers: PositiveInt = 1
    """LSTM layers."""
    continuous_width: PositiveInt = 8
    """Features per input variable."""
    dropout: Rate = 0.1
    """Dropout rate."""
    interpolate: bool = False
    """Resize skip connections by interpolation, as published, instead of by a faster linear map."""

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        require_whole_heads(self.width, self.heads)
        return self

    @classmethod
    def space(cls) -> Space:
        sizes = {"width": Choice(8, 16, 32), "heads": Choice(1, 2, 4)}
        return {**super().space(), **sizes, "dropout": Range(0, 0.3, step=0.05)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        sizes = {"width": 48, "heads": 8, "dropout": 0.3, "continuous_width": 8, "interpolate": True}
        training = {
            "lr": 5e-3,
            "schedule": "constant",
            "batch_size": 64,
            "epochs": 40,
            "patience": 7,
            "gradient_clip": 0.1,
        }
        return {**super().paper(dataset), **sizes, **training, "loss": "mae"}

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 90
