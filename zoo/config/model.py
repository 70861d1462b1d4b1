"""The configuration of one model."""

from typing import Any, NamedTuple


class ModelConfig(NamedTuple):
    """All that determines a model before it sees data.

    Attributes:
        model: The registered name.
        options: Option values by name. Those that are absent take their defaults.
        lookback: Periods in an input window.
        horizon: Periods in a forecast.
        seed: Seeds every random choice of the fit.
    """

    model: str
    options: dict[str, Any]
    lookback: int
    horizon: int
    seed: int
