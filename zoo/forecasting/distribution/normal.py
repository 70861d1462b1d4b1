"""The standard normal distribution, without the import time of SciPy."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np


def compute_normal_scores(levels: Sequence[float] | np.ndarray) -> np.ndarray:
    """The quantiles of the standard normal distribution at `levels`, which lie strictly between 0 and 1."""
    return np.fromiter(map(NormalDist().inv_cdf, np.asarray(levels).tolist()), float)


def compute_stratified_normal_scores(count: int) -> np.ndarray:
    """The ascending scores at the midpoints of `count` equally likely intervals."""
    return compute_normal_scores((np.arange(count) + 0.5) / count)
