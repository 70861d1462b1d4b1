"""The vectorised operations of the core, against a loop over plain per-series arrays."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from zoo.core.imputation import fill_forward
from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray
from zoo.core.scaling import compute_series_moments
from zoo.core.time_axis import TimeAxis
from zoo.core.training_windows import TrainingWindows, hold_out
from zoo.core.windows import Origins, Windows
from zoo.errors import InputError

DAILY = TimeAxis(pd.Timestamp("2024-01-01"), pd.offsets.Day())
SPANS = st.lists(st.tuples(st.integers(-5, 9), st.integers(0, 8)), min_size=1, max_size=5)
BOUNDS = st.integers(-7, 19)


def build_series(spans, gap_share=0.0):
    random = np.random.default_rng(len(spans))
    frames = [pd.DataFrame(random.normal(size=(length, 2)), range(start, start + length)) for start, length in spans]
    frames = [frame.mask(random.random(frame.shape) < gap_share) for frame in frames]
    array = RaggedArray.from_arrays([frame.to_numpy() for frame in frames], np.array([start for start, _ in spans]))
    return frames, Panel.from_target(array, DAILY)


@given(SPANS, BOUNDS, BOUNDS)
def test_a_selection_holds_exactly_the_selected_periods(spans, start, end):
    frames, panel = build_series(spans, gap_share=0.3)
    indices = np.r_[np.arange(len(spans))[::-1], 0]
    selected = panel.select(indices, start, end)
    expected = [frames[index].loc[start : end - 1].to_numpy() for index in indices]
    assert_array_equal(selected.target.values, np.concatenate(expected))
    assert_array_equal(selected.observed, ~np.isnan(selected.target.values))
    for position, values in enumerate(expected):
        assert_array_equal(selected.target.get_series(position), values)


@given(SPANS, BOUNDS, st.integers(1, 12))
def test_absent_periods_are_nan(spans, start, length):
    frames, panel = build_series(spans)
    expected = np.array([frame.reindex(range(start, start + length)) for frame in frames])
    every = np.arange(len(spans))
    assert_array_equal(panel.target.to_dense(start, start + length), expected)
    resized = panel.target.resize(every, 0 * every + start, 0 * every + start + length)
    assert_array_equal(resized.values, expected.reshape(-1, 2))
    windows = Windows(panel, Origins(every, 0 * every + start + length), 1)
    assert_array_equal(windows.gather_history(length), expected)
    assert_array_equal(windows.gather_observed(length), ~np.isnan(expected))


@given(SPANS)
def test_imputation_stays_within_a_series_and_keeps_the_mask(spans):
    frames, panel = build_series(spans, gap_share=0.4)
    imputed = fill_forward(panel, np.arange(len(spans))[:, None])
    expected = [frame.ffill().fillna(index) for index, frame in enumerate(frames)]
    assert_array_equal(imputed.target.values, np.concatenate(expected))
    assert_array_equal(imputed.observed, np.concatenate([frame.notna() for frame in frames]))


@given(SPANS)
def test_moments_leave_out_gaps(spans):
    frames, panel = build_series(spans, gap_share=0.3)
    means, deviations = compute_series_moments(panel.target)
    assert_allclose(means, [frame.mean() for frame in frames], atol=1e-12)
    assert_allclose(deviations, [frame.std(ddof=0).where(frame.count() > 1, 1) for frame in frames])


def test_a_shared_covariate_is_stored_once_and_cut_at_the_end_of_a_selection():
    _, panel = build_series([(0, 8), (2, 6), (1, 7)])
    shared = RaggedArray.from_shared(np.arange(-2.0, 12)[:, None], -2, 3)
    selected = Panel.from_target(panel.target, DAILY, past=shared, future=shared).select(np.array([2, 0]), ends=5)
    assert selected.past.values.ravel().tolist() == list(range(-2, 5))
    inputs = Windows.from_ends(selected, 3).gather_inputs(2)
    assert inputs.past[..., 0].tolist() == [[3, 4]] * 2
    assert inputs.future[..., 0].tolist() == [[3, 4, 5, 6, 7]] * 2


def test_no_view_of_a_window_reaches_its_origin():
    panel = Panel.from_target(RaggedArray.from_dense(np.arange(40.0).reshape(2, 20, 1) % 20), DAILY)
    windows = Windows(panel, Origins(np.array([1, 0]), np.array([7, 7])), 3)
    views = [windows.gather_history(30), windows.gather_inputs(4).target, windows.to_panel(30).target.values]
    views += [history.values for history in windows.iterate_series()]
    assert [np.nanmax(view) for view in views] == [6] * 5


def test_held_out_targets_are_not_among_the_training_targets():
    target = RaggedArray.from_arrays([np.arange(0.0, 12)[:, None], np.arange(3.0, 10)[:, None]], np.array([0, 3]))
    train, validation = hold_out(Panel.from_target(target, DAILY), np.array([9, 8]))
    learnt, held_out = TrainingWindows.from_panel(train, 3, 2), validation.build_windows(3, 2)
    assert learnt.gather_targets()[0][..., 0].tolist() == [[7, 8], [6, 7], [5, 6], [4, 5], [3, 4], [6, 7]]
    assert held_out.gather_targets()[0][..., 0].tolist() == [[10, 11], [9, 10], [8, 9]]
    with pytest.raises(InputError, match=r"Series 1 has 5 steps, .* needs 6"):
        TrainingWindows.from_panel(train, 4, 2)


def test_an_imputed_value_has_no_weight_and_padding_costs_no_weights():
    def build_windows(values):
        panel = Panel.from_target(RaggedArray.from_dense(np.array(values)[None, :, None]), DAILY)
        return TrainingWindows.from_panel(fill_forward(panel, 0), 2, 2)

    assert build_windows([np.nan, 1, 2, 3]).weights is None
    assert build_windows([0, 1, np.nan, 3]).gather_targets()[1].ravel().tolist() == [0, 1]


@pytest.mark.parametrize("frequency", ["15min", "D", "B", "bh", "W-TUE", "MS", "ME", "QS", "YE"])
def test_periods_and_times_convert_both_ways(frequency):
    times = pd.date_range("1990-01-01", periods=60, freq=frequency)
    axis = TimeAxis.from_index(times[20:])
    assert axis.get_times(-20, 40).equals(times)
    for offset in (pd.Timedelta(0), pd.Timedelta(minutes=1)):
        assert [axis.find_period(time + offset) for time in times] == list(range(-20, 40))


def test_an_undated_axis_keeps_its_step():
    axis = TimeAxis.from_index(pd.RangeIndex(10, 20, 2))
    assert (list(axis.get_times(-1, 2)), axis.find_period(7), axis.season) == ([8, 10, 12], -2, 1)
