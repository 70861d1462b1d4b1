"""The text of a report agrees with its results."""

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.report.formatting import format_amount, format_count


def read_report_text(directory):
    return (directory / "report.html").read_text("utf-8").partition("<footer")[0]


@pytest.mark.parametrize(
    ("value", "range_width", "text"),
    [
        (1234.5678, np.nan, "1,235"),
        (1013.257, 0.4, "1,013.3"),
        (100.04, 0.03, "100.04"),
        (0.000094, np.nan, "0.000094"),
        (-2.6891, 5, "-2.69"),
        (99.96, 0, "100"),
        (1 / 3, 1e-17, "0.333333333"),
        (-0.0, np.nan, "0"),
        (np.nan, 1, "–"),
    ],
)
def test_a_number_has_the_digits_that_its_range_needs(value, range_width, text):
    assert format_amount(value, range_width) == text


def test_a_measurement_is_aggregated_by_its_mean(frame, tmp_path):
    zoo.forecast(frame + 1000, kind="measurement", model="naive", horizon=7, out=tmp_path)
    figures = zoo.figures(tmp_path)
    assert [row["value"] for row in figures["totals"].chart["data"]["values"]] == pytest.approx([1000] * 4, rel=0.2)
    mae_of_means, daily_mae = (
        figures[name].chart["data"]["values"][0]["value"] for name in ("metric-total-mae", "metric-mae")
    )
    assert mae_of_means <= daily_mae
    assert "of totals" not in read_report_text(tmp_path)


def test_a_model_that_made_no_forecast_is_not_credited(tmp_path):
    sales = pd.DataFrame({"day": pd.date_range("2024", periods=6), "sold": [3, 4, 0, 2, 5, 6]})
    zoo.forecast(sales, value="sold", model="linear-regression", out=tmp_path)
    assert "Made by simple rules" in read_report_text(tmp_path)
    assert "could not be tested" in read_report_text(tmp_path).partition('id="section-2"')[0]


def test_series_that_top_excludes_are_counted(sales, read_options, tmp_path):
    zoo.forecast(sales, **read_options, top=3, model="naive", out=tmp_path)
    assert "all but the largest 3 of 8 series" in read_report_text(tmp_path)


def test_only_a_wide_table_is_scaled_to_the_page_width(bench_directory, demand_directory):
    is_scaled = [
        r"\resizebox" in (directory / "results.tex").read_text() for directory in (bench_directory, demand_directory)
    ]
    assert is_scaled == [False, True]


def test_a_count_may_come_from_numpy():
    assert [format_count(count, "trial") for count in np.arange(3)] == ["0 trials", "1 trial", "2 trials"]


def test_a_forecast_outside_its_own_range_is_explained(frame, tmp_path):
    rising = frame.assign(up=np.arange(len(frame)))[["up"]]
    zoo.forecast(rising, kind="measurement", model="naive", horizon=5, out=tmp_path)
    assert "outside its range" in read_report_text(tmp_path)
