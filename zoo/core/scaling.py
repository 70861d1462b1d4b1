"""Between the user's units and a model's."""

from typing import NamedTuple, Self

import numpy as np

from zoo.core.panel import Panel
from zoo.core.ragged import Array, RaggedArray


class Scaling(NamedTuple):
    """A mean and a standard deviation per column, in the float32 in which a model stores them.

    Attributes:
        centre: The means.
        spread: The standard deviations, and 1 for a constant column.
    """

    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def from_values(cls, values: np.ndarray) -> Self:
        """Of `values` [rows, columns]."""
        if not values.size:
            return cls(np.zeros(0, np.float32), np.ones(0, np.float32))
        centre, spread = compute_series_moments(RaggedArray.from_dense(values[None]))
        return cls(centre[0].astype(np.float32), spread[0].astype(np.float32))

    @classmethod
    def from_series(cls, panel: Panel, train: Panel | None = None) -> Self:
        """[series, channels], of each series of `panel`.

        A validation panel with as many series as `train` is taken to continue them, and gets their scaling.
        """
        reference = train if train is not None and len(train) == len(panel) else panel
        return cls(*(moment.astype(np.float32) for moment in compute_series_moments(reference.target)))


def compute_series_moments(array: RaggedArray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation [series, width] of the known values in `array`. A constant has deviation 1."""
    is_known = ~np.isnan(array.values)
    counts = array.replace_values(is_known).reduce_series(np.add)
    counts[counts == 0] = np.nan

    def average(values: np.ndarray) -> np.ndarray:
        return array.replace_values(np.where(is_known, values, 0)).reduce_series(np.add) / counts

    means = average(array.values)
    deviations = np.sqrt(average(np.square(array.values - means[array.row_series])))
    return means, np.where(array.reduce_series(np.fmax) > array.reduce_series(np.fmin), deviations, 1)


def normalise_windows(x: Array) -> tuple[Array, Array, Array]:
    """Windows `x` [B, L, …] with zero mean and unit spread, and the centre and spread that undo it.

    No epsilon is added to the variance: it would be a size in the user's units, and would flatten any
    series that is small beside it. A constant window has spread 0, so its forecast is that constant.
    """
    newest = x[:, -1:]
    offsets = x - newest  # exactly zero where the window is constant
    mean = offsets.mean(1)[:, None]
    centred = offsets - mean
    spread = (centred * centred).mean(1)[:, None] ** 0.5
    return centred / (spread + (spread == 0)), newest + mean, spread
