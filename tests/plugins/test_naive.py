import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

import zoo


def build_counter(freq, length=400):
    return TimeSeries(pd.date_range("1980-01-01", periods=length, freq=freq), np.arange(length, dtype=float))


def test_naive_repeats_the_last_value():
    assert zoo.create("naive").fit(build_counter("D")).predict(2).values().ravel().tolist() == [399, 399]


@pytest.mark.parametrize(
    ("freq", "season"),
    {"15min": 96, "h": 24, "D": 7, "B": 5, "W-TUE": 52, "MS": 12, "ME": 12, "QS": 4, "YS": 1}.items(),
)
def test_the_season_follows_the_frequency(freq, season):
    forecast = zoo.create("seasonal-naive").fit(build_counter(freq, 100)).predict(season + 1)
    assert forecast.values().ravel().tolist() == [*range(100 - season, 100), 100 - season]


def test_a_given_season_and_a_backtest_that_starts_after_it():
    model = zoo.create("seasonal-naive", season=3)
    forecasts = model.historical_forecasts(build_counter("D", 6), forecast_horizon=1)
    assert forecasts.values().ravel().tolist()[-2:] == [1, 2]


def test_both_can_average():
    assert zoo.create("naive", mean_of=3).fit(build_counter("D")).predict(2).values().ravel().tolist() == [398, 398]
    forecast = zoo.create("seasonal-naive", season=2, seasons=2).fit(build_counter("D")).predict(3)
    assert forecast.values().ravel().tolist() == [397, 398, 397]
