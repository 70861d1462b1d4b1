import numpy as np
import pytest

from zoo.forecasting.distribution.calibration import Calibration
from zoo.forecasting.distribution.estimates import ErrorScale, Estimate
from zoo.forecasting.distribution.shocks import resample_common_shocks
from zoo.forecasting.inputs.history import RecentStatistics

LEVELS = (0.1, 0.5, 0.9)


def build_scale(estimate, recent, spreads, is_demand):
    return ErrorScale.from_estimate(estimate, RecentStatistics.from_values(recent), spreads, is_demand)


def test_crossed_quantiles_are_ordered_and_only_demand_is_floored():
    assert Estimate.from_outputs(np.array([[[12.0, 10, 11]]]), LEVELS, LEVELS, 0).quantiles.ravel().tolist() == [
        10,
        11,
        12,
    ]
    negative = np.array([[[-1.0], [-3]]])
    assert Estimate.from_outputs(negative, (), LEVELS, 0).point.tolist() == [[0, 0]]
    assert Estimate.from_outputs(negative, (), LEVELS, -np.inf).point.tolist() == [[-1, -3]]


def test_a_total_of_skewed_demand_adds_means_rather_than_medians():
    levels = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
    exponential = np.tile(-np.log1p(-np.array(levels)), (1, 31, 1))  # median 0.69, mean 1
    assert Estimate.from_outputs(exponential, levels, LEVELS, 0).total[0] == pytest.approx(31, rel=0.03)


def test_quantiles_that_are_far_too_wide_do_not_collapse():
    random = np.random.default_rng(0)
    widths = random.uniform(10, 20, (500, 12, 1))  # which say nothing of the errors
    estimate = Estimate(np.zeros((500, 12)), np.zeros(500), widths * [-1, 0, 1])
    scale = build_scale(estimate, random.normal(size=(500, 90)), np.ones(500), is_demand=False)
    calibration = Calibration.from_errors(
        estimate, scale, random.normal(size=(500, 12)), LEVELS, overlap=1, checks_width=True
    )
    assert np.ptp(calibration.compute_quantiles(estimate, scale, -np.inf)[0], axis=2) == pytest.approx(2.56, rel=0.4)
    accurate = estimate._replace(quantiles=estimate.quantiles / 12)
    assert not Calibration.from_errors(
        accurate, scale, random.normal(size=(500, 12)), LEVELS, 1, checks_width=True
    ).ignores_model_quantiles


def test_outlier_orders_of_one_product_do_not_widen_the_totals_of_the_others():
    random = np.random.default_rng(0)
    estimate = Estimate(np.full((60, 31), 10.0), np.full(60, 310.0), None)
    scale = build_scale(estimate, random.poisson(10, (60, 90)).astype(float), np.full(60, 10), is_demand=True)
    actual = random.poisson(10, (60, 31)).astype(float)
    actual[:10, 5] = 100_000
    assert (
        Calibration.from_errors(estimate, scale, actual, LEVELS, overlap=1)
        .compute_quantiles(estimate, scale, 0)[1][:, 2]
        .max()
        < 400
    )


def test_totals_are_calibrated_although_errors_are_correlated_and_grow():
    random = np.random.default_rng(0)
    estimate = Estimate(np.zeros((4000, 31)), np.zeros(4000), None)
    scale = build_scale(estimate, random.normal(size=(4000, 90)), np.ones(4000), is_demand=False)
    seen, unseen = random.normal(size=(2, 4000, 31)).cumsum(2)
    periods, totals = Calibration.from_errors(estimate, scale, seen, LEVELS, overlap=1).compute_quantiles(
        estimate, scale, -np.inf
    )
    by_lead = ((periods[..., 0] <= unseen) & (unseen <= periods[..., 2])).mean(0)
    assert by_lead == pytest.approx(0.8, abs=0.03)
    assert ((totals[:, 0] <= unseen.sum(1)) & (unseen.sum(1) <= totals[:, 2])).mean() == pytest.approx(0.8, abs=0.03)


def calibrate_shocked_demand(shock, series=200):
    """Exact forecasts of Poisson demand at four origins, but for a shock to all series. The history swings by 15 %."""
    random = np.random.default_rng(0)
    values = random.poisson(20 * np.exp(0.15 * np.sin(np.arange(400) / 20))[:, None], (400, series)).astype(float)
    origins = np.repeat([280, 310, 340, 370], series)
    estimate = Estimate(np.full((len(origins), 30), 20.0), np.full(len(origins), 600.0), None)
    scale = build_scale(
        estimate, random.poisson(20, (len(origins), 90)).astype(float), np.full(len(origins), 20), is_demand=True
    )
    actual = random.poisson(20 * shock, estimate.point.shape).astype(float)
    factors = resample_common_shocks(origins, estimate, scale, actual, values.T, overlap=1)
    return Calibration.from_errors(estimate, scale, actual, LEVELS, 1, factors).compute_quantiles(estimate, scale, 0)


@pytest.mark.parametrize("shock", [0.7, 1.4])
@pytest.mark.parametrize("series", [1, 200, 600])
def test_a_shock_to_all_series_widens_the_intervals_but_does_not_move_them(shock, series):
    periods, totals = calibrate_shocked_demand(shock, series)
    low, median, high = totals.mean(0)
    assert (periods[..., 1].mean(), median) == pytest.approx((20, 600), rel=0.04)
    assert low < 520 < 690 < high
    assert high - low > 1.5 * np.ptp(calibrate_shocked_demand(1, series)[1].mean(0))
