from pathlib import Path

from pydantic import PositiveInt

from zoo.options.types import Levels
from zoo.space import Choice, Space
from zoo.spec import Options


class ChronosOptions(Options):
    weights: str = "amazon/chronos-2"
    """A model on the Hugging Face Hub, or a directory with its config.json and model.safetensors."""
    history: PositiveInt = 512
    """Read at most this many newest steps."""
    per_channel: bool = False
    """Forecast each channel from itself alone."""
    quantiles: Levels = ()
    """Levels to forecast, such as 0.1,0.5,0.9. The point forecast is the median."""

    def files(self) -> list[Path]:
        return sorted(Path(self.weights).glob("*.safetensors"))

    @classmethod
    def space(cls) -> Space:
        return {"history": Choice(128, 256, 512, 1024, 2048), "per_channel": Choice(False, True)}
