"""The forecast of a series that the model cannot forecast, from its own recent values."""

import numpy as np

from zoo.core.extrapolation import repeat_seasonal_mean
from zoo.core.metrics import suppress_empty_warnings


def forecast_fallback(recent: np.ndarray, horizon: int, season: int, is_demand: bool) -> np.ndarray:
    """[N, horizon]: a measurement's last value, or demand's mean, by phase once each has been seen twice.

    Args:
        recent: [N, periods]: the values before each origin, forward-filled, with NaN before the series' start.
        horizon: The periods to forecast.
        season: The periods in a season.
        is_demand: Whether the values are sales.
    """
    if not is_demand:
        return repeat_seasonal_mean(recent[:, -1:], 1, horizon)
    with suppress_empty_warnings():
        forecast = np.nan_to_num(repeat_seasonal_mean(recent, 1, horizon))
    if 2 * season <= recent.shape[1] and (is_seasonal := ~np.isnan(recent[:, -2 * season])).any():
        forecast[is_seasonal] = repeat_seasonal_mean(recent[is_seasonal], season, horizon)
    return forecast


def get_fallback_name(is_demand: bool) -> str:
    """What the `method` column calls the fallback, by whether the data `is_demand`."""
    return "recent mean" if is_demand else "last value"
