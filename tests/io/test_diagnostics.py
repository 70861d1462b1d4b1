"""Incomplete periods, series that start late or stop, and warnings about suspicious values."""

import numpy as np
import pandas as pd
import pytest

import zoo


def make_transactions(end, seed=0):
    """Return about 60 transactions a day from 9:00 to 18:00, only until 12:00 on Saturdays, and none on Sundays."""
    minutes = pd.date_range("2024-01-01", end, freq="min")
    is_open = (minutes.hour >= 9) & (minutes.hour < np.array([18] * 5 + [12, 0])[minutes.dayofweek])
    return pd.DataFrame({"time": minutes[is_open], "item": "A", "qty": 1}).sample(frac=1 / 9, random_state=seed)


@pytest.mark.parametrize(
    ("end", "incomplete"),
    [("2024-03-06 11:30", "2024-03-06"), ("2024-03-06 23:00", None), ("2024-03-09 23:00", None)],
)
def test_the_last_day_is_incomplete_if_it_ends_earlier_than_comparable_days(end, incomplete):
    assert {zoo.read(make_transactions(end, seed)).summary()["incomplete"] for seed in range(10)} == {incomplete}


def test_an_incomplete_day_is_forecast_and_excluded_from_training():
    transactions = make_transactions("2024-03-06 11:30")
    result = zoo.forecast(transactions, model="naive", horizon=1)
    previous_day_count = (transactions["time"].dt.normalize() == "2024-03-05").sum()
    assert result.forecast[["time", "forecast"]].values.tolist() == [[pd.Timestamp("2024-03-06"), previous_day_count]]
    assert result.model.predict(transactions).forecast.equals(result.forecast)


@pytest.mark.parametrize(("step", "freq", "periods"), [("h", "D", 24 * 5 + 23), ("15min", "h", 4 * 5 + 1)])
def test_a_regular_table_that_ends_within_a_period_has_an_incomplete_period(step, freq, periods):
    table = pd.DataFrame({"y": 1.5}, pd.date_range("2024", periods=periods, freq=step))
    dataset = zoo.read(table, freq=freq)
    assert (len(dataset.frame), len(dataset.drop_incomplete_period().frame)) == (6, 5)


def test_a_sharp_demand_drop_in_the_last_month_is_reported():
    sales = pd.DataFrame({"sales": [100, 120, 90] * 8}, pd.date_range("2022", periods=24, freq="MS"))
    assert not zoo.read(sales).suspects
    sales.iloc[-1] = 12
    assert "2023-12-01 has under half" in zoo.read(sales).suspects[0]


def test_closed_days_and_late_and_discontinued_products_are_counted():
    days = pd.date_range("2024-01-01", periods=200)
    sales = pd.DataFrame(np.random.default_rng(0).poisson([20, 20, 20, 0.05], (200, 4)), days, list("ABCD"))
    sales.loc[:"2024-03-01", "B"] = sales.loc["2024-03-01":, "C"] = 0
    result = zoo.forecast(sales[days.dayofweek < 6], model="linear-regression", horizon=7)
    summary = result.dataset.summary()
    assert [summary[key] for key in ("closed", "late", "discontinued")] == [28, 1, 1]
    assert result.totals.set_index("id")["forecast"]["C"] == 0


@pytest.mark.parametrize(("sentinel", "count"), [(-9999, 1), (999.9, 1), (-200, 3)])
def test_likely_sentinels_are_reported_unless_declared_missing(frame, sentinel, count):
    assert not zoo.read(frame).suspects
    frame.iloc[5 : 5 + count, 0] = sentinel
    [warning] = zoo.read(frame).summary()["suspects"]
    assert f"{count} cells of 'load'" in warning
    assert warning.endswith(f"--missing {sentinel}")
    declared = zoo.read(frame, missing=sentinel)
    assert (declared.suspects, declared.counts.filled, declared.counts.missing) == ((), count, count)


def test_an_outlier_transaction_that_a_return_cancels_is_reported(read_content):
    transactions = "date,item,qty\n" + "".join(f"2024-01-{day:02},A,2\n2024-01-{day:02},B,900\n" for day in range(1, 9))
    assert not read_content(transactions + "2024-01-03,A,-2\n").suspects
    [warning] = read_content(transactions + "2024-01-03,A,80995\n2024-01-04,A,-80995\n").suspects
    assert all(part in warning for part in ("80,995 of 'A'", "line 18", "line 19"))


def test_an_empty_series_is_skipped_with_a_note():
    table = pd.DataFrame(
        {"time": pd.date_range("2024", periods=3).repeat(2), "id": ["A", "B"] * 3, "y": [1.5, None] * 3}
    )
    dataset = zoo.read(table)
    assert (list(dataset.frame), dataset.notes) == (["A"], ("series skipped as without any value: 'B'",))


def test_ids_that_a_spreadsheet_rounded_are_reported(read_content):
    assert "'4.00638E+12'" in read_content("date,item,qty\n2024-01-01,4.00638E+12,1\n2024-01-01,A,1\n").suspects[0]


def test_ids_that_differ_in_case_or_whitespace_stay_separate_and_are_reported(read_content):
    dataset = read_content("date,item,qty\n2024-01-01,green tea,1\n2024-01-01,Green\u00a0tea,1\n")
    assert dataset.frame.shape[1] == 2
    assert "'Green\\xa0tea' and 'green tea'" in dataset.suspects[0]
