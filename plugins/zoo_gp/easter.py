"""The holidays that move with Easter, which no fixed lag aligns from year to year."""

import numpy as np
from dateutil.easter import EASTER_ORTHODOX, EASTER_WESTERN

from zoo.core.calendar import count_days_from_easter

NO_EASTER = 0
EASTER_METHODS = (NO_EASTER, EASTER_WESTERN, EASTER_ORTHODOX)
_HOLIDAY_OFFSETS = (-3, -2, -1, 0, 1, 39, 40, 41, 42, 48, 49, 50)  # the long weekends of Easter, Ascension and Whitsun


def encode_easter_holidays(days: np.ndarray, method: int) -> np.ndarray:
    """[days, holidays]: one-hot indicators for `days`, counted from 1970, by a `method` of `EASTER_METHODS`."""
    if method == NO_EASTER:
        return np.zeros((len(days), len(_HOLIDAY_OFFSETS)))
    return 1.0 * (count_days_from_easter(days, method)[:, None] == _HOLIDAY_OFFSETS)
