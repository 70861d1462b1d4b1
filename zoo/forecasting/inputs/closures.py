"""Detects the days of the year on which a shop is closed, from its sales."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from dateutil.easter import EASTER_ORTHODOX, EASTER_WESTERN

from zoo.core.calendar import count_days_from_easter
from zoo.io.dataset import Dataset

_EASTER_METHODS = {"Easter": EASTER_WESTERN, "Orthodox Easter": EASTER_ORTHODOX}
_EASTER_HOLIDAY_OFFSETS = (-2, -1, 0, 1, 39, 49, 50)
_COMMON_HOLIDAYS = {"12-24", "12-25", "12-26", "12-31", "01-01", "Easter -2", "Easter +0", "Easter +1"}
_MAX_CLOSED_SHARE, _MAX_EXPECTED_FALSE_POSITIVES, _YEAR_COUNT = 0.1, 0.25, 4


def detect_closed_days(dataset: Dataset) -> list[str]:
    """The days, such as "12-25" or "Easter +1", on which `dataset` has no sale in any recent year.

    One occurrence is enough for a common holiday. Any other day must recur too often for chance.
    """
    if dataset.freq is None or dataset.freq.freqstr not in ("D", "B"):
        return []
    is_closed = pd.Series(~dataset.get_activity().any(0), dataset.times).iloc[-_YEAR_COUNT * 366 :]
    is_closed = is_closed[is_closed.groupby(is_closed.index.dayofweek).transform("mean") < 0.5]  # not weekly closures
    closed_share = is_closed.mean()
    if not 0 < closed_share < _MAX_CLOSED_SHARE:  # sparse demand has days without a sale anyway
        return []
    labelled = pd.concat([is_closed.set_axis(labels) for labels in _label_days(is_closed.index)])
    days = labelled.groupby(level=0).agg(["all", "size"])
    is_recurrent = (365 * closed_share ** days["size"] < _MAX_EXPECTED_FALSE_POSITIVES) & (days["size"] > 1)
    return sorted(days.index[days["all"] & (days.index.isin(_COMMON_HOLIDAYS) | is_recurrent) & (days.index != "")])


def mark_closed_days(times: pd.DatetimeIndex, closed_days: Sequence[str]) -> np.ndarray:
    """A mask of the `times` that are among the `closed_days`."""
    return np.isin(_label_days(times), closed_days).sum(0) > 0


def _label_days(times: pd.DatetimeIndex) -> list[np.ndarray]:
    """Label each day by its date, and by its offset from each Easter, or "" if that is no holiday's."""
    labels = [times.strftime("%m-%d").to_numpy(str)]
    for name, method in _EASTER_METHODS.items():
        offsets = count_days_from_easter(times.to_numpy(), method).tolist()
        labels.append(np.array([f"{name} {days:+}" if days in _EASTER_HOLIDAY_OFFSETS else "" for days in offsets]))
    return labels
