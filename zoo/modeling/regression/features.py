"""A row of features for each window and lead time, so that one estimator serves all steps ahead."""

import numpy as np

from zoo.core.scaling import normalise_windows
from zoo.core.windows import Inputs

_LEVEL_HALF_LIFE = 1.5  # spans


def build_lead_features(inputs: Inputs, leads: np.ndarray, season: int) -> np.ndarray:
    """[B·k, features], from normalised `inputs`, for `leads` [B, k] that count from 0, and data with this `season`."""
    z, past, future, static = inputs
    lookback, horizon = z.shape[1], future.shape[1] - z.shape[1]
    season, span = season if season <= lookback else 1, _get_span(lookback, season)
    window = np.arange(len(z))[:, None]

    def average_newest(values: np.ndarray, step_count: int) -> np.ndarray:
        return values[:, -step_count:].mean(1)

    minimum = z.min(1)
    window_features = [
        *(average_newest(z, step_count) for step_count in (1, 2, 3, span, 2 * span, 4 * span, 8 * span)),
        *(minimum, np.median(z, 1), z.max(1), (z == minimum[:, None]).mean(1), z[:, -4 * span :].std(1)),
        *average_newest(past, 1).T,
        *average_newest(past, span).T,
        *average_newest(future[:, :lookback], span).T,
        *static.T,
    ]
    cycles = z[:, lookback % season :].reshape(len(z), -1, season)  # column j is the phase of lead j
    phase_features = [cycles[:, -min(lag, cycles.shape[1])] for lag in (1, 2, 7)]
    phase_features += [average_newest(cycles, 4), cycles.mean(1), np.median(cycles[:, -8:], 1)]
    parts = [
        np.stack(window_features, 1)[:, None].repeat(leads.shape[1], 1),
        np.stack(phase_features, 2)[window, leads % season],
        leads[..., None],
        future[window, lookback + leads],
        past[window, np.maximum(lookback + leads - horizon, 0)],  # a horizon before the step, so always known
    ]
    return np.concatenate(parts, 2, dtype=np.float32).reshape(leads.size, -1)


def subtract_recent_level(inputs: Inputs, season: int) -> tuple[Inputs, np.ndarray]:
    """The `inputs` relative to their recent level, and that level [B, 1], for data with this `season`.

    Trees cannot extrapolate, and would recognise a date by its level.
    """
    z = inputs.target
    half_life = _LEVEL_HALF_LIFE * _get_span(z.shape[1], season)
    decay = 0.5 ** (np.arange(z.shape[1], dtype=z.dtype)[::-1] / half_life)
    level = (z * decay).sum(1, keepdims=True) / decay.sum()
    return inputs._replace(target=z - level, past=normalise_windows(inputs.past)[0]), level


def _get_span(lookback: int, season: int) -> int:
    """A season, if the window holds several."""
    return season if 1 < season <= lookback // 4 else max(1, lookback // 12)
