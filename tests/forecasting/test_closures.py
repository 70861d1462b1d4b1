import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.forecasting.inputs.closures import detect_closed_days


def detect_in_sales(table):
    return detect_closed_days(zoo.read(table, kind="demand"))


def build_sales(start, end, closed, rate=20):
    days = pd.date_range(start, end)
    table = pd.DataFrame(np.random.default_rng(0).poisson(rate, (len(days), 3)), days, ["A", "B", "C"])
    table.loc[days.isin(pd.to_datetime(closed))] = 0
    return table


def test_once_is_enough_for_a_common_holiday_but_not_for_another_day():
    table = build_sales("2023-01-02", "2024-02-01", ["2023-04-10", "2023-06-14", "2023-12-25"])
    assert detect_in_sales(table) == ["12-25", "Easter +1"]


def test_another_day_counts_if_it_is_closed_every_year():
    closed = ["2022-07-14", "2023-07-14", "2022-04-24", "2023-04-16", "2022-12-25"]
    assert detect_in_sales(build_sales("2022-01-02", "2023-12-30", closed)) == ["07-14", "Orthodox Easter +0"]


def test_neither_weekly_closures_nor_sparse_demand_count():
    assert detect_in_sales(build_sales("2022-01-02", "2023-12-20", pd.date_range("2022", "2024", freq="W-SUN"))) == []
    assert detect_in_sales(build_sales("2022-01-02", "2023-12-20", ["2022-12-25"], rate=0.3)) == []


@pytest.mark.parametrize(("model", "closes"), [("gp", True), ("linear-regression", True), ("seasonal-naive", False)])
def test_a_closed_day_is_forecast_as_zero_also_by_the_saved_model(model, closes, tmp_path):
    table = build_sales("2023-10-01", "2024-12-20", ["2023-12-25"])
    zoo.forecast(table[:-10], kind="demand", horizon=7, model=model, out=tmp_path)
    forecast = zoo.predict(tmp_path, table[["B"]]).forecast.set_index("time")["forecast"]
    assert list(forecast.index[forecast < 2]) == [pd.Timestamp("2024-12-25")] * closes
