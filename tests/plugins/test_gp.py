import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from pandas.tseries.frequencies import to_offset
from scipy.linalg import toeplitz
from scipy.special import softmax

import zoo
from zoo_gp.kernels import Cycles, compute_series_kernel, compute_shared_season_kernel
from zoo_gp.posterior import NOISE_VARIANCES, compute_posterior
from zoo_gp.shared_season import SharedSeason

DAYS = pd.date_range("2022-01-03", periods=730)
SUMMER_FACTORS = 1 + 1.5 * np.exp(-(((DAYS.dayofyear.to_numpy() - 210) / 25) ** 2))
JULY_INDEX = 365 + 180


def test_one_cholesky_factor_gives_the_plain_formula_for_windows_of_any_length():
    cycles, lags = Cycles.from_frequency(to_offset("D")), np.arange(60 + 5)
    windows = np.random.default_rng(0).normal(size=(3, 60)).cumsum(1)
    windows[1, 40:] = windows[2, 9:] = np.nan
    for window, actual in zip(windows, compute_posterior(windows, 5, cycles).forecast, strict=True):
        known = window[~np.isnan(window)]
        z, count, signal = known - known.mean(), len(known), compute_series_kernel(cycles, lags)
        forecasts, likelihoods = [], []
        for noise_variance in NOISE_VARIANCES:
            kernel = toeplitz(signal[:count]) + noise_variance * np.eye(count)
            weights = np.linalg.solve(kernel, z)
            forecasts.append([signal[lead : lead + count] @ weights for lead in range(1, 6)])
            likelihoods.append(-count / 2 * np.log(z @ weights) - np.linalg.slogdet(kernel)[1] / 2)
        assert actual == pytest.approx(known.mean() + softmax(likelihoods) @ forecasts, abs=1e-3)


@pytest.mark.parametrize("periods", [np.arange(-20, 500), np.array([[700, 701], [3, 4]])])
def test_the_convolution_gives_the_plain_formula_for_the_shared_season(periods):
    cycles, random = Cycles.from_frequency(to_offset("D")), np.random.default_rng(0)
    season = SharedSeason(np.sort(random.choice(400, 300, replace=False)) + 9, random.normal(0, 0.1, 300))
    expected = np.exp(compute_shared_season_kernel(cycles, np.abs(periods[..., None] - season.steps)) @ season.weights)
    np.testing.assert_allclose(season.compute_factors(periods, cycles), expected)


def test_the_shared_season_is_fitted_to_whole_series_that_are_longer_than_the_history():
    series = TimeSeries(DAYS, np.random.default_rng(0).poisson(50 * SUMMER_FACTORS).astype(float))
    state = zoo.create("gp", history=400).fit(series).model.export_state()
    assert bytes(state["start"].tolist()).decode() == DAYS[0].isoformat()
    assert state["steps"].tolist() == list(range(330, 730))


@pytest.mark.parametrize(
    ("freq", "short", "long"), [("h", 24, 168), ("D", 7, 365), ("B", 5, 261), ("W", 1, 52), ("ME", 1, 12), ("QS", 1, 4)]
)
def test_cycles_follow_the_frequency(freq, short, long):
    cycles = Cycles.from_frequency(to_offset(freq))
    assert (cycles.short, round(cycles.long)) == (short, long)


def test_a_yearly_peak_seen_once_recurs_and_a_closed_weekday_stays_zero():
    rate = 50 * SUMMER_FACTORS * (DAYS.dayofweek != 6)
    series = TimeSeries(DAYS, np.random.default_rng(0).poisson(rate).astype(float))[:JULY_INDEX]
    forecast = zoo.create("gp").fit(series).predict(42)
    values, is_closed = forecast.values()[:, 0], forecast.time_index.dayofweek == 6
    assert values.sum() == pytest.approx(rate[JULY_INDEX : JULY_INDEX + 42].sum(), rel=0.15)
    assert not values[is_closed].any()


def test_a_new_product_gets_the_shared_season_also_when_predicted_alone(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).poisson(8 * SUMMER_FACTORS[:, None], (730, 30)), DAYS).add_prefix(
        "p"
    )[:JULY_INDEX]
    table.iloc[:-60, 0] = 0
    transactions = (
        table.rename_axis("date").reset_index().melt("date", var_name="id", value_name="sales").query("sales > 0")
    )

    def forecast_total(**options):
        return zoo.forecast(transactions, model="gp", horizon=31, options=options, out=tmp_path).totals["forecast"][0]

    assert forecast_total(pooling=0) < 0.8 * (pooled := forecast_total())
    assert pooled == pytest.approx(8 * SUMMER_FACTORS[JULY_INDEX : JULY_INDEX + 31].sum(), rel=0.25)
    assert zoo.predict(tmp_path, transactions.query("id == 'p0'")).totals["forecast"][0] == pytest.approx(
        pooled, rel=1e-4
    )


@pytest.mark.parametrize("rate", [0.03, 0.1, 0.3])
def test_sparse_demand_has_a_zero_median_and_an_unbiased_total(rate):
    sales = np.random.default_rng(0).poisson(rate, (400, 100))
    result = zoo.forecast(pd.DataFrame(sales, DAYS[:400]).add_prefix("p"), kind="demand", model="gp", horizon=30)
    assert not result.forecast["forecast"].any()
    assert result.totals["forecast"].mean() == pytest.approx(30 * rate, rel=0.2)


@pytest.mark.parametrize("value", [0, 3, -3])
def test_a_constant_series_has_a_constant_forecast(value):
    series = TimeSeries(DAYS[:50], np.full(50, float(value)))
    assert zoo.create("gp").fit(series).predict(3).values().ravel() == pytest.approx(value)


def test_leading_constant_padding_does_not_change_the_forecast():
    values = np.random.default_rng(0).poisson(3, 100).astype(float)
    values[:41] = 2.5
    padded, model = TimeSeries(DAYS[:100], values), zoo.create("gp")
    assert model.fit(padded).predict(7).values() == pytest.approx(model.fit(padded[40:]).predict(7).values(), abs=1e-3)


@pytest.mark.parametrize(
    ("last_year", "this_year"),
    [("2022-05-26", "2023-05-18"), ("2022-06-02", "2023-05-25")],
    ids=["western", "orthodox"],
)
def test_the_ascension_peak_moves_with_easter(last_year, this_year):
    rate = np.where(DAYS.isin(pd.date_range(last_year, periods=4)), 150, 50)
    series = TimeSeries(DAYS, np.random.default_rng(0).poisson(rate[:, None], (730, 5)).astype(float))[:490]
    forecast = zoo.create("gp").fit(series).predict(31).to_dataframe().mean(axis=1)
    assert list(forecast.index[forecast > 80]) == list(pd.date_range(this_year, periods=4))
