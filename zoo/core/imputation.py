"""Imputation, for the models that cannot read a gap.

A saved model names the method that it was trained behind. So a method never changes: a new one gets a new name.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from zoo.core.panel import Panel


def fill_forward(panel: Panel, initial: np.ndarray | float) -> Panel:
    """Fill each gap in the target with the last value before it. The `observed` mask still shows the gap.

    Args:
        panel: The data, with NaN in its gaps.
        initial: For the gaps before a series' first value: a number, or [series, channels].
    """
    target, is_gap = panel.target, np.isnan(panel.target.values)
    if not is_gap.any():
        return panel
    source_rows = np.maximum.accumulate(np.where(is_gap, -1, np.arange(len(is_gap))[:, None]))
    rows, channels = np.nonzero(is_gap)
    series, source_rows = target.row_series[rows], source_rows[rows, channels]
    values, initial = target.values.copy(), np.broadcast_to(initial, (len(panel), target.width))
    is_leading = source_rows < (target.offsets + target.starts)[series]
    values[rows, channels] = np.where(is_leading, initial[series, channels], values[source_rows, channels])
    return replace(panel, target=target.replace_values(values))


DEFAULT_IMPUTATION = "forward-fill-1"
IMPUTATIONS: dict[str, Callable[[Panel, np.ndarray | float], Panel]] = {DEFAULT_IMPUTATION: fill_forward}
