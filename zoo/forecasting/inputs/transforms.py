"""The steps from a dataset's panel to a model's. Each takes a panel with one channel, and returns a panel."""

from dataclasses import replace

import numpy as np

from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray

TRAILING_PERIODS = 7
"""The length of the moving average among the derived covariates."""


def scale_target(panel: Panel, centres: np.ndarray, spreads: np.ndarray) -> Panel:
    """Subtract from each series of `panel` its centre in `centres`, and divide by its spread in `spreads`."""
    lengths = panel.target.lengths
    values = (panel.target.values[:, 0] - centres.repeat(lengths)) / spreads.repeat(lengths)
    return replace(panel, target=panel.target.replace_values(values[:, None]))


def pad_target(panel: Panel, starts: np.ndarray, end: int) -> Panel:
    """Extend each series of `panel` by unobserved periods, to span from its start in `starts` up to `end`.

    The values become float32, which is what models read.
    """
    target = panel.target.replace_values(panel.target.values.astype(np.float32))
    target = target.resize(np.arange(len(panel)), starts, np.full(len(panel), end))
    return replace(panel, target=target, observed=~np.isnan(target.values))


def add_derived_covariates(panel: Panel) -> Panel:
    """Put the target's moving average and its observed mask before the past covariates of the imputed `panel`."""
    columns = [compute_trailing_mean(panel.target), panel.observed]
    if panel.past.width:
        columns.append(panel.past.resize(np.arange(len(panel)), panel.starts, panel.ends).values)
    return replace(panel, past=panel.target.replace_values(np.concatenate(columns, 1, dtype=np.float32)))


def compute_trailing_mean(array: RaggedArray) -> np.ndarray:
    """[rows, 1]: the mean of the last `TRAILING_PERIODS` values of `array`, or of fewer at the start of a series."""
    values, first_rows = array.values[:, 0].astype(np.float64), array.offsets + array.starts
    means = np.convolve(values, np.ones(TRAILING_PERIODS))[: len(values)] / TRAILING_PERIODS
    sums = np.zeros(len(first_rows))
    for index in range(TRAILING_PERIODS - 1):  # where the convolution reaches into the series before
        is_present = array.lengths > index
        rows = first_rows[is_present] + index
        sums[is_present] += values[rows]
        means[rows] = sums[is_present] / (index + 1)
    return means[:, None]


def fill_covariates(array: RaggedArray, means: np.ndarray, start: int, end: int) -> RaggedArray:
    """The covariates in `array` from the period `start` up to `end`, with their `means` [width] where unknown."""
    if not array.width:
        return array
    values = _to_dense(array, start, end)
    return _from_dense(np.where(np.isnan(values), means, values).astype(np.float32), start, len(array.starts))


def prepend_shared_covariates(array: RaggedArray, shared: np.ndarray, start: int) -> RaggedArray:
    """Put the columns `shared` [periods, k], which begin at the period `start`, before those of `array`."""
    own = _to_dense(array, start, start + len(shared))
    values = np.concatenate([np.broadcast_to(shared, (len(own), *shared.shape)), own], 2, dtype=np.float32)
    return _from_dense(values, start, len(array.starts))


def _to_dense(array: RaggedArray, start: int, end: int) -> np.ndarray:
    """[series, periods, width], with only one series if all share their values."""
    return (array.select(np.zeros(1, int)) if array.is_shared else array).to_dense(start, end)


def _from_dense(values: np.ndarray, start: int, series_count: int) -> RaggedArray:
    if len(values) == 1:
        return RaggedArray.from_shared(values[0], start, series_count)
    return RaggedArray.from_dense(values, start)
