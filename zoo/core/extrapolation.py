"""Two general ways to carry a series on: by its season, and by feeding forecasts back."""

from collections.abc import Callable
from typing import Any

import numpy as np

from zoo.core.ragged import Array


def repeat_seasonal_mean(history: np.ndarray, season: int, horizon: int) -> np.ndarray:
    """[B, horizon, …]: the mean of each phase over the whole seasons that end `history` [B, n, …].

    With one `season` of history this is the seasonal naive forecast. NaN is left out of a mean.
    """
    cycles = history[:, history.shape[1] % season :].reshape(len(history), -1, season, *history.shape[2:])
    return (cycles[:, 0] if cycles.shape[1] == 1 else np.nanmean(cycles, 1))[:, np.arange(horizon) % season]


def roll_out(
    history: Array,
    step_count: int,
    forecast_chunk: Callable[[Array, int], Array],
    select_feedback: Callable[[Array], Array],
    concatenate: Callable[[list[Any], int], Array] = np.concatenate,
    stride: int | None = None,
) -> Array:
    """Forecast past a model's horizon, a chunk at a time.

    Args:
        history: [B, n, C]
        step_count: How many steps to forecast.
        forecast_chunk: From the history with the feedback so far, and the count of those steps, to [B, H, C, …].
        select_feedback: From such a chunk to the values [B, H, C] that the next one reads.
        concatenate: `np.concatenate` or `torch.cat`.
        stride: How many steps of each chunk but the last are used. None is all.

    Returns:
        [B, step_count, C, …]
    """
    chunks: list[Array] = []
    done_count = 0
    while done_count + (chunk := forecast_chunk(history, done_count)).shape[1] < step_count:
        chunks.append(chunk[:, :stride])
        history = concatenate([history, select_feedback(chunks[-1])], 1)
        done_count += chunks[-1].shape[1]
    return (concatenate([*chunks, chunk], 1) if chunks else chunk)[:, :step_count]
