import numpy as np
import pandas as pd
import pytest
from scipy.stats import kruskal

import zoo
from zoo.forecasting.inputs.calendar import (
    compute_kruskal_p_value,
    count_holidays,
    find_suitable_fields,
    select_calendar_fields,
)


def select_fields(frame):
    return select_calendar_fields(zoo.read(frame, kind="measurement"))


@pytest.mark.parametrize(
    ("start", "freq", "counts"),
    [
        ("2024-12-24", "D", [0, 1, 1, 0]),
        ("2024-12-24 23:00", "h", [0, 1]),
        ("2024-12-16", "W-MON", [0, 2, 1]),
        ("2024-11-30", "ME", [0, 2, 1]),
    ],
)
def test_holidays_are_counted_in_their_period(start, freq, counts):
    assert count_holidays(pd.date_range(start, periods=len(counts), freq=freq), "DE").tolist() == counts


def test_calendar_features_need_a_history_in_which_their_cycle_repeats():
    assert find_suitable_fields(pd.date_range("2024", periods=100)) == ["weekday"]
    assert find_suitable_fields(pd.date_range("2024", periods=500)) == ["weekday", "day", "month"]
    assert find_suitable_fields(pd.date_range("2024", periods=100, freq="W")) == ["month"]


def test_the_day_of_the_month_is_an_input_only_where_it_matters():
    days = pd.date_range("2024", periods=300)
    frame = pd.DataFrame(np.random.default_rng(0).poisson(20, (300, 5)), days)
    assert select_fields(frame) == select_fields(0 * frame) == ["weekday"]
    assert select_fields(frame.add(8 * (days.day <= 3), axis=0)) == ["weekday", "day"]


def test_the_rank_test_equals_scipys_on_tied_values():
    groups = pd.Index(np.arange(200) % 31)
    values = pd.Series(np.random.default_rng(0).poisson(3 + (groups < 4)))
    expected = kruskal(*(group for _, group in values.groupby(groups))).pvalue
    assert compute_kruskal_p_value(values, groups) == pytest.approx(expected)
