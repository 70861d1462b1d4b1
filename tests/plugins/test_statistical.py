"""ARIMA and ETS against Darts' and statsmodels' own forecasts, and what Chronos-2 says when it has no weights."""

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries, models

import zoo
from zoo.adapters.conversion import DartsData, to_panel
from zoo.core.windows import Origins, Windows
from zoo.testing import waves


def draw_walk(length=150):
    steps = np.random.default_rng(0).normal(size=(2, length))
    values = steps[0].cumsum() + steps[1]
    return waves(length=length).with_values(((values - values[:100].mean()) / values[:100].std())[:, None])


def predict_at(model, series, periods):
    origins = Origins(np.zeros(len(periods), int), np.array(periods))
    return model.model.predict_all(Windows(to_panel(DartsData([series])), origins, 5))[..., 0, 0]


@pytest.mark.parametrize("order", [{"p": 2, "d": 1, "q": 1}, {"p": 1, "d": 0, "q": 0}])
def test_arima_filters_forward_as_darts_does(order):
    series = draw_walk()
    ours, darts = zoo.create("arima", season=1, **order), models.ARIMA(**order, trend="n").fit(series[:100])
    expected = [darts.predict(5, series=series[:row]).values()[:, 0] for row in (100, 123, 150)]
    np.testing.assert_allclose(predict_at(ours.fit(series[:100]), series, [100, 123, 150]), expected, atol=1e-3)


@pytest.mark.parametrize(("trend", "damped"), [(False, False), (True, False), (True, True)])
def test_ets_follows_the_holt_winters_recursion(trend, damped):
    values = (draw_walk() + waves(length=150)).values()[:, 0]
    model = zoo.create("ets", trend=trend, damped=damped).model
    fitted = model.estimate_parameters(values[:100], 7)
    alpha, beta, gamma, phi = 0.3, 0.1 * trend, 0.2, 0.9 if damped else 1
    fitted["rates"] = np.where(np.isnan(fitted["rates"]), np.nan, [alpha, beta, gamma, phi])
    level, slope, season = fitted["level"], 0, list(fitted["profile"])
    for value in values[:130]:
        error = value - level - phi * slope - season[-7]
        level, slope = level + phi * slope + alpha * error, phi * slope + alpha * beta * error
        season.append(season[-7] + gamma * error)
    expected = level + slope * np.cumsum(phi ** np.arange(1, 10)) + np.resize(season[-7:], 9)
    np.testing.assert_allclose(model.extrapolate_series(fitted, values, np.array([130]), 9)[0], expected, atol=1e-8)


@pytest.mark.parametrize("name", ["arima", "ets"])
def test_each_channel_is_estimated_once_and_learns_a_weekly_wave(name, monkeypatch):
    series, cls, calls = waves(2, 300), type(zoo.create(name).model), []
    estimate = cls.estimate_parameters
    monkeypatch.setattr(cls, "estimate_parameters", lambda *arguments: calls.append(1) or estimate(*arguments))
    model = zoo.create(name).fit(series[:200])
    forecasts = np.concatenate([predict_at(model, series, range(start, start + 48)) for start in (200, 248)])
    actual = np.lib.stride_tricks.sliding_window_view(series.values()[200:, 0], 5)
    assert len(calls) == 2
    assert np.mean((forecasts - actual) ** 2) < 0.06  # noise: 0.04


@pytest.mark.parametrize("name", ["arima", "ets"])
@pytest.mark.parametrize("cycle", [[3.0], [0, 0, 0, 0, 0, 5, 9]], ids=["constant", "exact season"])
def test_a_series_without_noise_goes_on_as_it_was(name, cycle):
    series = TimeSeries(pd.date_range("2024-01-01", periods=70), np.resize(cycle, 70).astype(float))
    np.testing.assert_allclose(zoo.create(name).fit(series).predict(7).values()[:, 0], np.resize(cycle, 7), atol=1e-3)


def test_a_saved_model_keeps_the_history_that_it_estimates_from(frame, tmp_path):
    zoo.forecast(frame[:190], horizon=3, model="ets", out=tmp_path)
    pd.testing.assert_frame_equal(*(zoo.predict(tmp_path, rows).forecast for rows in (frame, frame[190:])))


def test_chronos_says_what_to_do_without_its_weights(tmp_path):
    for weights, message in {str(tmp_path): "lacks config.json", "no/such/model": "chronos2.weights=DIRECTORY"}.items():
        with pytest.raises(zoo.ZooError, match=message):
            zoo.create("chronos2", weights=weights).fit(waves()).predict(1)


@pytest.mark.parametrize("name", ["arima", "ets"])
@pytest.mark.parametrize("dated", [True, False])
def test_a_saved_model_follows_newer_data_as_the_one_in_memory_does(name, dated, tmp_path):
    series = draw_walk()
    data = pd.DataFrame({"t": series.time_index if dated else range(len(series)), "y": series.values()[:, 0]})
    model = zoo.forecast(data[:100], time="t", kind="measurement", model=name, horizon=5).model
    model.save(tmp_path)
    pd.testing.assert_frame_equal(zoo.predict(tmp_path, data).forecast, model.predict(data).forecast)
