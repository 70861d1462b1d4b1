import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.core.progress import ignore_progress
from zoo.forecasting.backtest import Backtest
from zoo.forecasting.config import ForecastConfig
from zoo.forecasting.forecaster import Forecaster
from zoo.forecasting.plan import ForecastPlan


@pytest.fixture
def sales():
    counts = np.random.default_rng(0).poisson(np.linspace(5, 30, 60), (240, 60))
    return pd.DataFrame(counts, pd.date_range("2024", periods=240, name="day"), [f"p{n}" for n in range(60)])


def run_backtest(frame, model="linear-regression", horizon=7):
    dataset = zoo.read(frame, kind="demand")
    plan = ForecastPlan.from_config(
        dataset, model, ForecastConfig.from_arguments({"model": model}), horizon, (0.1, 0.5, 0.9), 0
    )
    return Backtest.from_forecaster(Forecaster.fit(dataset, plan, "cpu", ignore_progress), dataset)


def test_the_baseline_is_the_week_before_and_windows_do_not_overlap(sales):
    backtest = run_backtest(sales, "seasonal-naive")
    starts = np.unique(backtest.origins.period)
    assert (starts[-1], set(np.diff(starts))) == (233, {7})
    scores, expected = backtest.compute_scores(), sales.diff(7)[starts[0] :].abs().mean(axis=None)
    assert (scores["baseline"]["mae"], scores["model"]["mae"]) == pytest.approx((expected, expected))


def test_neither_forecasts_nor_quantiles_depend_on_the_scored_periods(sales):
    before = run_backtest(sales)
    assert before.compute_coverage()["periods"] == pytest.approx(0.8, abs=0.05)
    sales.iloc[-7:] *= 3
    after = run_backtest(sales)
    np.testing.assert_allclose(after.forecasts.point, before.forecasts.point, rtol=0.02)  # the scaling has all periods
    np.testing.assert_allclose(after.forecasts.total_quantiles, before.forecasts.total_quantiles, rtol=0.02)
    assert after.compute_coverage()["totals"] < before.compute_coverage()["totals"] - 0.1


def test_one_held_out_window_gives_errors_but_no_coverage(sales):
    backtest = run_backtest(sales[:120], horizon=31)
    assert (len(backtest.compute_series_scores()), backtest.compute_coverage()) == (60, {})


def test_calibrating_on_a_sample_of_the_series_keeps_the_quantiles_and_backtests_them_all(monkeypatch):
    counts = np.random.default_rng(0).poisson(np.linspace(5, 30, 2400), (60, 2400))
    sales = pd.DataFrame(counts, pd.date_range("2024", periods=60, name="day")).add_prefix("p")
    lines = sales.melt(var_name="id", ignore_index=False).reset_index()
    settings = {"id": "id", "value": "value", "kind": "demand", "horizon": 7, "model": "linear-regression"}
    full = zoo.forecast(lines, **settings)
    monkeypatch.setattr("zoo.forecasting.held_out._MAX_CALIBRATION_WINDOWS", 8000)
    sampled = zoo.forecast(lines, **settings)
    assert [result.model.forecaster.calibration.window_count for result in (full, sampled)] == [19_200, 8000]
    for name in ("q0.1", "q0.9"):
        assert sampled.forecast[name].mean() == pytest.approx(full.forecast[name].mean(), rel=0.01)
        assert sampled.totals[name].mean() == pytest.approx(full.totals[name].mean(), rel=0.01)
    assert len(run_backtest(sales).compute_series_scores()) == 2400
