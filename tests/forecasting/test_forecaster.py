import numpy as np
import pandas as pd
import pytest

import zoo


def test_a_history_too_short_to_learn_from_is_still_read_whole():
    days = pd.date_range("2024-01-01", periods=32)
    table = pd.DataFrame({"weekly": 10.0 * (days.dayofweek < 5), "slow": 4.0 * np.isin(np.arange(32), [0, 15])}, days)
    result = zoo.forecast(table, kind="demand", horizon=31, model="lightgbm")
    weekly = result.forecast.query("id == 'weekly'")
    assert weekly["forecast"].tolist() == (10.0 * (weekly["time"].dt.dayofweek < 5)).tolist()
    assert result.totals.set_index("id")["forecast"]["slow"] == pytest.approx(8, rel=0.2)
