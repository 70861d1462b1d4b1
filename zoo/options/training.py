"""The options that every neural model has."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from zoo.options.covariates import CovariateOptions
from zoo.options.types import Levels, OptionalCount, Rate
from zoo.space import Lookback, Range, Space

USUAL_QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)


class NeuralOptions(CovariateOptions):
    """How a network is scaled, trained and validated."""

    instance_norm: bool = True
    """Scale each window by its own mean and spread. If off, by those of the training data."""
    per_channel: bool = False
    """Forecast each channel from itself alone, with one network for all."""
    calendar: bool = False
    """Give the network the hour, weekday, day of month and day of year of every step."""
    quantiles: Levels = ()
    """Levels to forecast, such as 0.1,0.5,0.9. The point forecast is then the median."""
    loss: Literal["mae", "mse", "adaptive", "decaying-mae", "frequency"] = "mae"
    """Decaying-mae weighs lead t by 1/√t. Frequency adds the error's spectrum to mae, unless there are quantiles."""
    precision: Literal["auto", "float32", "tensorfloat32", "bfloat16"] = "auto"
    """Of the products in a training step. Auto is bfloat16 on a GPU that has it. Forecasts are always float32."""
    cuda_graphs: bool = False
    """On a GPU, replay each step as a CUDA graph if the network allows it. The results are the same."""
    lr: PositiveFloat = 2e-3
    """The peak learning rate."""
    weight_decay: NonNegativeFloat = 0
    """AdamW's weight decay."""
    gradient_clip: NonNegativeFloat = 0
    """The largest norm of a step's gradient. 0 is off."""
    schedule: Literal["one-cycle", "constant", "decay", "halving"] = "one-cycle"
    """How the learning rate moves."""
    warmup: Annotated[float, Field(gt=0, lt=1)] = 0.1
    """The share of the planned steps over which the one-cycle rate rises."""
    gentle_start: bool = False
    """Run the first epoch at lr/25, and Adam's β₁ at 0.95, as some published runs did."""
    averaging: Rate = 0.99
    """Validate and keep a moving average of the weights, with this decay per step. 0 is off."""
    batch_size: PositiveInt = 32
    """Windows in a training step."""
    epochs: PositiveInt = 40
    """The most epochs to train for."""
    patience: OptionalCount = 10
    """Stop after this many epochs with no better validation MSE, or pinball loss if there are quantiles."""
    burn_in: NonNegativeInt = 300
    """Steps before validation counts, as a short split often favours a barely trained network. 0 if patience is set."""
    epoch_batches: OptionalCount = 25
    """An epoch draws at most this many batches, and validates on a fixed sample of at most half as many."""
    sampled_channels: OptionalCount = 8
    """A network that treats channels alike trains on at most this many of each window's, drawn at random."""

    @model_validator(mode="before")
    @classmethod
    def _disable_burn_in_if_patience_is_set(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"burn_in": 0, **values} if "patience" in values else values

    @property
    def treats_channels_alike(self) -> bool:
        """Whether each channel is forecast from itself alone, by the same weights."""
        return self.per_channel

    @classmethod
    def space(cls) -> Space:
        lr = cls.model_fields["lr"].default
        return {**super().space(), "lookback": Lookback(), "lr": Range(lr / 5, lr * 5, log=True)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {
            "instance_norm": False,
            "per_channel": False,
            "loss": "mse",
            "precision": "float32",
            "lr": 1e-4,
            "weight_decay": 0,
            "averaging": 0,
            "burn_in": 0,
            "epoch_batches": None,
            "sampled_channels": None,
        }


PAPER_HALVING: dict[str, Any] = {
    "lr": 1e-4,
    "schedule": "halving",
    "gentle_start": False,
    "batch_size": 32,
    "epochs": 10,
    "patience": 3,
}
"""The training that many long-horizon papers share: the learning rate halves after each epoch."""
