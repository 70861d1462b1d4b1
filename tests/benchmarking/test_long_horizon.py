import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.benchmarking.long_horizon import ScaledSplits
from zoo.core.metrics import measure_errors
from zoo.frequency import get_frequency_defaults

REPEAT_LAST = {
    "ili": {24: (170, 6.2133), 36: (158, 7.7138), 48: (146, 7.8513), 60: (134, 6.8849)},
    "exchange": {96: (1422, 0.0811), 192: (1326, 0.1671), 336: (1182, 0.3057), 720: (798, 0.8101)},
    "etth1": {96: (2785, 1.2944), 192: (2689, 1.3249), 336: (2545, 1.3299), 720: (2161, 1.3351)},
    "ettm1": {96: (11425, 1.2139), 192: (11329, 1.2612), 336: (11185, 1.2866), 720: (10801, 1.3223)},
    "weather": {96: (10444, 0.2591), 192: (10348, 0.3092), 336: (10204, 0.3764), 720: (9820, 0.4652)},
}
BRIEF = {"horizons": 5, "lookback": 20, "options": {"epochs": 2}}


@pytest.mark.parametrize("name", REPEAT_LAST)
def test_repeat_last_on_the_public_datasets(name, public_data):
    results = zoo.bench("naive", name, horizons=list(REPEAT_LAST[name]))
    assert {row.horizon: (row.windows, round(row.mse, 4)) for row in results.itertuples()} == REPEAT_LAST[name]


def test_a_public_file_is_recognised_by_its_content(public_data):
    assert zoo.bench("naive", public_data / "ETTh1.csv.gz", horizons=96)["windows"][0] == 2785


@pytest.mark.parametrize(("setting", "channels"), [("M", [0, 1]), ("S", [1]), ("MS", [1])])
@pytest.mark.parametrize(("split", "start", "end"), [("test", 160, 200), ("validation", 140, 160)])
def test_scores_equal_a_loop_over_windows_that_skips_gaps(frame, setting, channels, split, start, end):
    frame.iloc[[30, 150, 159, 170, 171], 1] = np.nan
    z = ((frame - frame[:140].mean()) / frame[:140].std(ddof=0)).iloc[:, channels]
    errors = np.array([z[t : t + 5] - z[:t].ffill().iloc[-1] for t in range(start, end - 4)])
    row = zoo.bench("naive", frame, horizons=5, setting=setting, split=split).iloc[0]
    assert (row.windows, row.mse, row.mae) == pytest.approx(
        (len(errors), np.nanmean(errors**2), np.nanmean(abs(errors)))
    )


def test_test_rows_reach_neither_training_nor_scaling(frame):
    altered = frame.copy()
    altered[160:] *= -7
    before, after = (zoo.bench("hybrid", data, split="validation", **BRIEF)["mse"] for data in (frame, altered))
    assert before.tolist() == after.tolist()
    assert (
        ScaledSplits.from_dataset(zoo.read(frame))
        .inputs[:160]
        .equals(ScaledSplits.from_dataset(zoo.read(altered)).inputs[:160])
    )


def test_a_late_channel_is_not_filled_from_its_future_and_a_constant_one_is_finite(frame):
    frame.iloc[:10, 0], frame["OT"] = np.nan, 0.1
    load, constant = ScaledSplits.from_dataset(zoo.read(frame)).build_panel(impute=True).target.values.T
    assert (load[:10] == 0).all()
    assert np.abs(constant).max() < 1e-9


@pytest.mark.parametrize(
    ("freq", "rows", "lengths"),
    [("W", 966, (24, 104)), ("D", 7588, (96, 96)), ("h", 9000, (96, 336)), ("MS", 600, (12, 48)), ("W", 100, (5, 32))],
)
def test_default_lengths(freq, rows, lengths):
    splits = ScaledSplits.from_dataset(
        zoo.read(pd.DataFrame({"y": np.arange(rows)}, pd.date_range("2000", periods=rows, freq=freq)))
    )
    assert (
        splits.get_default_horizon(),
        splits.limit_lookback(lengths[0], get_frequency_defaults(splits.dataset.freq).lookback),
    ) == lengths


def test_a_short_last_batch_weighs_no_more_than_its_windows():
    assert measure_errors([np.ones((4, 1, 1)), np.full((1, 1, 1), 4)], np.zeros((5, 1)), 1)[:3] == (5, 4, 1.6)


def test_a_dropped_window_fails():
    with pytest.raises(zoo.ZooError, match="4 of 5"):
        measure_errors([np.ones((4, 1, 1))], np.zeros((5, 1)), 1)


def test_streamed_errors_by_window_and_by_lead_equal_the_plain_means():
    random = np.random.default_rng(0)
    actuals, forecasts = random.normal(size=(12, 2)), random.normal(size=(10, 3, 2))
    actuals[4, 1] = np.nan
    squares = np.array([forecast - actuals[at : at + 3] for at, forecast in enumerate(forecasts)]) ** 2
    errors = measure_errors([forecasts[:7], forecasts[7:]], actuals, 3)
    np.testing.assert_allclose(np.divide(*errors.by_window), np.nanmean(squares, (1, 2)))
    np.testing.assert_allclose(np.divide(*errors.by_lead), np.nanmean(squares, (0, 2)))
