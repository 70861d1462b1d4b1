"""A paired significance test of two models' errors on the same windows."""

from typing import Any, NamedTuple

import numpy as np

_MIN_INDEPENDENT_WINDOWS = 3


class Difference(NamedTuple):
    """The difference between two models' mean errors.

    Attributes:
        value: The point estimate.
        low: The lower bound of its 95 % confidence interval; NaN if the test period is too short.
        high: The upper bound, likewise.
    """

    value: float
    low: float
    high: float

    @property
    def is_significant(self) -> bool:
        """Whether the confidence interval excludes zero."""
        return self.low > 0 or self.high < 0


def estimate_difference(model_runs: list[dict[str, Any]], reference_runs: list[dict[str, Any]]) -> Difference:
    """Estimate the difference in mean error, allowing for the variance over windows and over seeds.

    Args:
        model_runs: A model's `by_window` details, one per seed.
        reference_runs: Those of the model whose error is subtracted.
    """
    from scipy.special import stdtrit  # slow to import, and a forecast's report does not need it

    counts, overlap = np.array(model_runs[0]["counts"]), model_runs[0]["overlap"] / model_runs[0]["width"]
    model_errors, reference_errors = (
        np.array([run["sums"] for run in runs]) / counts.sum() for runs in (model_runs, reference_runs)
    )
    contributions = model_errors.mean(0) - reference_errors.mean(0)  # they sum to the difference
    value = float(contributions.sum())
    if (counts > 0).sum() < _MIN_INDEPENDENT_WINDOWS * max(1, overlap):
        return Difference(value, np.nan, np.nan)
    # Overlapping windows have correlated errors, so a block spans two horizons, or at most half of the windows.
    block_length = int(min(max(2 * overlap * (overlap > 1), len(counts) ** (1 / 3)), len(counts) // 2))
    block_count = len(counts) / block_length
    variance = (
        compute_bootstrap_variance(contributions - value * counts / counts.sum(), block_length)
        * block_count
        / (block_count - 1)
    )
    # Pairs of a variance and its degrees of freedom, of which overlapping blocks have 1.5 times as many.
    components = [(variance, (block_count - 1) * (1.5 if block_length > 1 else 1))]
    components += [
        (runs.sum(1).var(ddof=1) / len(runs), len(runs) - 1)
        for runs in (model_errors, reference_errors)
        if len(runs) > 1
    ]
    variances, component_dofs = np.transpose(components)
    if not variances.any():
        return Difference(value, value, value)
    # The Welch–Satterthwaite equation, because a variance from two or three seeds is itself very uncertain.
    dof = 1 / ((variances / variances.sum()) ** 2 / component_dofs).sum()
    margin = float(stdtrit(dof, 0.975) * np.sqrt(variances.sum()))
    return Difference(value, value - margin, value + margin)


def compute_bootstrap_variance(values: np.ndarray, block_length: int) -> float:
    """Compute the variance of the sum of `values` under a circular bootstrap of `block_length`, in closed form."""
    sums = np.convolve(np.r_[values, values[: block_length - 1]], np.ones(block_length), "valid")
    return float(sums.var() * len(values) / block_length)
