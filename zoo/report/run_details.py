"""The per-run data that a report shows beside the scores. Its size does not grow with the dataset."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from zoo.core.metrics import suppress_empty_warnings
from zoo.core.progress import ProgressCallback, TrainingProgress

log = logging.getLogger("zoo")
_MAX_POINTS = 400


def record_losses(on_progress: ProgressCallback) -> tuple[ProgressCallback, list[list[float | None]]]:
    """Wrap `on_progress`; return the wrapper and the list that it fills with [training loss, validation error]."""
    losses: list[list[float | None]] = []

    def record_progress(progress: TrainingProgress) -> None:  # a closure: Darts deep-copies objects
        if progress.error is not None:
            losses.append([progress.loss, progress.error])
        on_progress(progress)

    return record_progress, losses


def compute_optional_details(description: str, compute: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Return the result of `compute`. If it fails, warn that the report lacks `description` and return {}."""
    try:
        with suppress_empty_warnings():
            return compute()
    except Exception as error:
        log.debug("Traceback of the failure:", exc_info=True)
        log.warning(f"The report will lack {description}: {type(error).__name__}: {error}")
        return {}


def bin_errors(sums_and_counts: np.ndarray) -> dict[str, Any]:
    """Aggregate `sums_and_counts` [2, n] into bins of `width` consecutive entries."""
    length = sums_and_counts.shape[1]
    width = -(-length // _MAX_POINTS)
    sums, counts = np.add.reduceat(sums_and_counts, np.arange(0, length, width), axis=1)
    return {"width": width, "sums": sums.tolist(), "counts": counts.tolist()}


def summarize_losses(losses: list[list[float | None]]) -> dict[str, list[Any]]:
    """Subsample `losses`, as `record_losses` collects them, into columns of bounded length."""
    indices = np.unique(np.linspace(0, len(losses) - 1, min(len(losses), _MAX_POINTS)).astype(int)).tolist()
    return {
        "check": [index + 1 for index in indices],
        "training": [losses[index][0] for index in indices],
        "validation": [losses[index][1] for index in indices],
    }


def find_typical_and_worst(errors: np.ndarray) -> dict[str, int]:
    """Return the indices of the median and the maximum of `errors`, ignoring NaN."""
    sorted_indices = np.argsort(errors, kind="stable")[: (~np.isnan(errors)).sum()]
    return {"typical": int(sorted_indices[(len(sorted_indices) - 1) // 2]), "worst": int(sorted_indices[-1])}


def build_example(
    series: str, start: str, actual: np.ndarray, origin: int, scales: dict[int, np.ndarray]
) -> dict[str, Any]:
    """Build the plot data of one forecast window.

    Args:
        series: The name of the series.
        start: The formatted time of the first forecast period.
        actual: All values of the series.
        origin: The index in `actual` of the first forecast period.
        scales: Forecasts by block length: the final one under 1, and any coarser ones.
    """

    def encode_line(values: np.ndarray, first_step: int, step: int = 1) -> dict[str, Any]:
        stride = -(-len(values) // _MAX_POINTS)
        return {
            "first": first_step,
            "step": step * stride,
            "values": [float(f"{value:.6g}") for value in values[::stride]],
        }

    horizon = len(scales[1])
    history_length = min(origin, max(horizon, 24))
    return {
        "series": series,
        "start": start,
        "horizon": horizon,
        "actual": encode_line(actual[origin - history_length : origin + horizon], 1 - history_length),
        "scales": {str(scale): encode_line(values, 1, scale) for scale, values in scales.items()},
    }
