import numpy as np
import pandas as pd
import pytest
from dateutil.easter import EASTER_ORTHODOX, EASTER_WESTERN
from numpy.testing import assert_allclose
from sklearn.metrics import mean_pinball_loss

from zoo.core.calendar import compute_calendar_features, count_days_from_easter
from zoo.core.extrapolation import repeat_seasonal_mean, roll_out
from zoo.core.quantiles import compute_pinball_loss, fit_error_growth, interpolate_quantiles

LEVELS = np.array([0.1, 0.5, 0.8])


def test_the_pinball_loss_is_twice_scikit_learns():
    actual, quantiles = np.random.default_rng(0).normal(size=(2, 50))
    expected = [2 * mean_pinball_loss(actual, quantiles, alpha=level) for level in LEVELS]
    assert_allclose(compute_pinball_loss((actual - quantiles)[:, None], LEVELS).mean(0), expected)


@pytest.mark.parametrize("shape", [(6,), (4, 6)])
def test_quantiles_are_interpolated_as_by_numpy(shape):
    random = np.random.default_rng(0)
    quantiles, requested = np.sort(random.normal(size=(4, 3))), random.random(shape)
    rows = zip(np.broadcast_to(requested, (4, 6)), quantiles, strict=True)
    expected = [np.interp(levels, LEVELS, values) for levels, values in rows]
    assert_allclose(interpolate_quantiles(quantiles, LEVELS, requested), expected)


@pytest.mark.parametrize(("power", "expected"), [(-1, 0), (0.5, 0.5), (2, 1)])
def test_error_growth_is_a_power_from_0_to_1(power, expected):
    leads = np.array([1.0, 2, 5, 9])
    assert fit_error_growth(3 * leads**power, leads) == pytest.approx(expected)


def test_the_seasonal_mean_is_over_whole_seasons_and_known_values():
    assert repeat_seasonal_mean(np.array([[99, 1, np.nan, 3, 8]]), 2, 3).tolist() == [[2, 8, 2]]


@pytest.mark.parametrize("stride", [None, 1])
def test_a_roll_out_feeds_back_each_chunk(stride):
    done_counts = []

    def count_on(path, done_count):
        done_counts.append(done_count)
        return path[:, -1:] + np.array([1, 2])[:, None]

    assert roll_out(np.zeros((1, 1, 1)), 5, count_on, lambda chunk: chunk, stride=stride).ravel().tolist() == [
        1,
        2,
        3,
        4,
        5,
    ]
    assert done_counts == ([0, 1, 2, 3] if stride else [0, 2, 4])


def test_calendar_features_are_ratios_less_a_half():
    features = compute_calendar_features(pd.DatetimeIndex(["2024-01-03 23:00"]))
    assert_allclose(features[0], np.array([1, 2 / 6, 2 / 30, 2 / 365]) - 0.5)


def test_days_count_from_the_easter_of_their_own_year():
    days = np.array(["2024-03-31", "2025-04-18"], "datetime64[D]")
    assert count_days_from_easter(days, EASTER_WESTERN).tolist() == [0, -2]
    assert count_days_from_easter(days, EASTER_ORTHODOX).tolist() == [-35, -2]
