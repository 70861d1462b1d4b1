"""The values around forecast origins, in the user's units."""

from typing import NamedTuple, Self

import numpy as np

from zoo.core.imputation import fill_forward
from zoo.core.panel import Panel
from zoo.core.windows import Origins
from zoo.io.dataset import Dataset


class RecentStatistics(NamedTuple):
    """Of the known values before each of N origins. Each is [N], and 0 where no value is known.

    Attributes:
        known_count: How many values are known.
        mean: Their mean.
        deviation: Their standard deviation.
        active_share: The fraction of them that is positive.
    """

    known_count: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    active_share: np.ndarray

    @classmethod
    def from_values(cls, values: np.ndarray) -> Self:
        """Of `values` [N, periods], in which NaN is unknown."""
        is_known = ~np.isnan(values)
        count = np.count_nonzero(is_known, 1)
        divisor, known = count.clip(1), np.where(is_known, values, 0)
        mean = known.sum(1) / divisor
        residuals = (known - mean[:, None]) * is_known
        variance = np.einsum("ij,ij->i", residuals, residuals) / divisor
        return cls(count, mean, np.sqrt(variance), np.count_nonzero(known > 0, 1) / divisor)

    @classmethod
    def from_dataset(cls, dataset: Dataset, origins: Origins, length: int) -> Self:
        """Of the `length` periods of `dataset` before the `origins`."""
        return cls.from_values(gather_recent(dataset, origins, min(length, origins.period.max(initial=1))))


def get_history_lengths(dataset: Dataset, origins: Origins) -> np.ndarray:
    """[N]: the periods from the first value of each series of `dataset` up to the `origins`."""
    return (origins.period - dataset.panel.starts[origins.series]).clip(0)


def gather_recent(dataset: Dataset, origins: Origins, length: int) -> np.ndarray:
    """[N, length]: the `length` values of `dataset` before the `origins`, with NaN where one is unknown."""
    return dataset.panel.target.gather_padded(*origins, np.arange(-length, 0))[..., 0]


def gather_recent_filled(dataset: Dataset, origins: Origins, length: int) -> np.ndarray:
    """As `gather_recent` of `dataset`, `origins` and `length`, with each gap filled by the last value before it."""
    series, renumbered = np.unique(origins.series, return_inverse=True)
    panel = dataset.panel
    target = panel.target.resize(series, panel.starts[series], np.full(len(series), dataset.period_count))
    filled = fill_forward(Panel.from_target(target, panel.axis), np.nan).target
    return filled.gather_padded(renumbered, origins.period, np.arange(-length, 0))[..., 0]


def gather_actuals(dataset: Dataset, origins: Origins, horizon: int) -> np.ndarray:
    """[N, horizon]: the `horizon` values of `dataset` from the `origins` on, with NaN where one is unknown."""
    return dataset.panel.target.gather_padded(*origins, np.arange(horizon))[..., 0]
