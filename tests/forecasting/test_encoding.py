from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.core.ragged import RaggedArray
from zoo.forecasting.inputs.encoding import Encoding
from zoo.forecasting.inputs.history import RecentStatistics
from zoo.forecasting.inputs.transforms import compute_trailing_mean

LOOKBACK, MIN_HISTORY = 6, 3


@pytest.fixture
def dataset():
    """Of 30 days. The series "late" starts at period 10, and has a gap at period 14."""
    days, late = pd.date_range("2024", periods=30), np.r_[[np.nan] * 10, 1, 2, 6, 4, np.nan, np.arange(15) + 0.5]
    rows = [
        pd.DataFrame({"day": days, "id": name, "y": y, "heat": days.day * 1.5})
        for name, y in (("early", np.arange(30.0)), ("late", late))
    ]
    return zoo.read(pd.concat(rows), time="day", id="id", value="y", future="heat", kind="measurement")


def encode(dataset, impute=True):
    encoding = Encoding.from_dataset(dataset, True, None, False)
    unscaled = replace(encoding, centres=np.zeros(2), spreads=np.ones(2))
    return unscaled.encode(dataset, LOOKBACK, MIN_HISTORY, 0, impute)


def test_each_series_has_its_own_start_and_a_common_covariate_is_stored_once(dataset):
    assert dataset.panel.starts.tolist() == [0, 10]
    assert dataset.panel.future.values.shape == (30, 1)
    assert dataset.future["heat"]["late"].equals(dataset.future["heat"]["early"])
    assert encode(dataset).panel.future.is_shared


def test_padding_is_the_mean_of_the_first_periods_and_a_gap_takes_the_last_value(dataset):
    panel = encode(dataset).select_panel(np.array([1]), 30)
    values, (trailing_mean, observed) = panel.target.values[:, 0], panel.past.values.T
    assert panel.starts.tolist() == [7]
    assert values[:8].tolist() == [3, 3, 3, 1, 2, 6, 4, 4]
    assert observed[:8].tolist() == panel.observed[:8, 0].tolist() == [0, 0, 0, 1, 1, 1, 1, 0]
    assert trailing_mean[3] == pytest.approx((6 * 3 + 1) / 7)


def test_a_model_that_needs_no_imputation_gets_nan_in_gaps(dataset):
    panel = encode(dataset, impute=False).select_panel(np.array([1]), 30)
    assert np.flatnonzero(np.isnan(panel.target.values)).tolist() == [0, 1, 2, 7]
    assert np.isfinite(panel.past.values).all()


@pytest.mark.parametrize(("end", "starts"), [(4 * LOOKBACK, [-3, 7]), (4 * LOOKBACK - 1, [0, 7])])
def test_in_a_short_history_only_late_series_are_padded(dataset, end, starts):
    assert encode(dataset).select_panel(np.arange(2), end).starts.tolist() == starts


def test_the_trailing_mean_equals_a_rolling_mean_of_each_series():
    arrays = [np.random.default_rng(length).normal(size=(length, 1)) for length in (20, 3, 0, 1, 9)]
    expected = np.concatenate([pd.DataFrame(array).rolling(7, min_periods=1).mean() for array in arrays])
    np.testing.assert_allclose(compute_trailing_mean(RaggedArray.from_arrays(arrays, np.arange(5))), expected)


def test_recent_statistics_equal_numpys_and_are_zero_without_values():
    values = np.array([[np.nan, 0, 2, 7], [np.nan] * 4])
    expected = [[3, 0], [np.nanmean(values[0]), 0], [np.nanstd(values[0]), 0], [2 / 3, 0]]
    np.testing.assert_allclose(RecentStatistics.from_values(values), expected)
