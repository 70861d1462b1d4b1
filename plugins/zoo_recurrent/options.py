from typing import Annotated, Any, Literal

from pydantic import Field, PositiveInt

from zoo.options.training import USUAL_QUANTILES, NeuralOptions
from zoo.options.types import Rate, defaults
from zoo.space import Choice, Range, Space


@defaults(per_channel=True, sampled_channels=2, lr=1e-2, gradient_clip=1)
class LSTMOptions(NeuralOptions):
    width: PositiveInt = 32
    """The hidden size."""
    layers: PositiveInt = 1
    """LSTM layers."""
    dropout: Rate = 0
    """Dropout rate between layers."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "width": Choice(16, 32, 64), "layers": Range(1, 2)}


@defaults(per_channel=True, sampled_channels=2, lr=1e-2, gradient_clip=1)
class RNNOptions(LSTMOptions):
    cell: Literal["lstm", "gru", "rnn"] = "lstm"
    """The recurrent cell."""
    teacher_forcing: bool = True
    """Train each step from the true values before it, not from its own forecasts. Off for `rnn` with quantiles."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "teacher_forcing": Choice(True, False)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        """DeepAR's."""
        training = {"lr": 1e-3, "schedule": "constant", "batch_size": 64, "instance_norm": True, "per_channel": True}
        return {**super().paper(dataset), **training, "width": 40, "layers": 3}


@defaults(quantiles=USUAL_QUANTILES)
class DeepAROptions(RNNOptions):
    paths: Annotated[int, Field(ge=2, multiple_of=2)] = 16
    """After teacher forcing, how many sampled paths carry each step's uncertainty on to the next."""

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {**super().paper(dataset), "loss": "mae", "paths": 200}
