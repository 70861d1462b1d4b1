import pandas as pd
import pytest

import zoo

ROWS = "tea,0,2,3,0\njam,4,0,6,7\n"
SALES = {"jam": [4, 0, 6, 7], "tea": [-1, 2, 3, 0]}  # -1: before the first sale


@pytest.mark.parametrize(
    ("periods", "start", "freq"),
    [
        ("2021,2022,2023,2024", "2021-01-01", "YS-JAN"),
        ("FY2021,FY2022,FY2023,FY2024", "2021-01-01", "YS-JAN"),
        ("Jan 2024,Feb 2024,Mar 2024,Apr 2024", "2024-01-01", "MS"),
        ("2024 Q1,2024 Q2,2024 Q3,2024 Q4", "2024-01-01", "QS-JAN"),
        ("2024-W01,2024-W02,2024-W03,2024-W04", "2024-01-01", "W-MON"),
        ("30/01/2024,31/01/2024,01/02/2024,02/02/2024", "2024-01-30", "D"),
        ("d_1,d_2,d_3,d_4", "1", None),
    ],
)
def test_period_headers_are_unpivoted(read_content, periods, start, freq):
    dataset = read_content(f"Sales by product\n\nproduct,{periods}\n{ROWS}")
    assert dataset.frame.fillna(-1).to_dict("list") == SALES
    assert [dataset.summary()[key] for key in ("start", "frequency", "rows_read")] == [start, freq, 2]


def test_total_rows_and_total_columns_are_skipped(read_content):
    dataset = read_content(
        "sku,2021,2022,2023,2024,Total sales\n1,0,2,3,0,5\n2,4,0,6,7,17\nTotal,4,2,9,7,22\nSource: till\n"
    )
    assert (list(dataset.frame), dataset.counts.total, dataset.counts.rows_skipped) == (["1", "2"], 22, 2)


def test_a_year_by_month_pivot_is_one_series(read_content):
    months = pd.date_range("2022", periods=24, freq="MS")
    table = pd.DataFrame({"Year": months.year, "Month": months.strftime("%b"), "y": range(1, 25)})
    for index, columns in (("Year", "Month"), ("Month", "Year")):
        pivot = table.pivot_table("y", index, columns, sort=False)
        pivot = pivot if index == "Year" else pivot.assign(**{"2024": None})
        assert read_content(pivot.to_csv()).frame["value"].to_dict() == dict(zip(months, range(1, 25), strict=True))


def test_stores_numbered_like_years_stay_series(read_content):
    dataset = read_content("date,2001,2002,2003\n2024-01-01,1990,2000,2010\n2024-01-02,1,2,3\n2024-01-03,1,2,3\n")
    assert dataset.frame.iloc[0].to_dict() == {"2001": 1990, "2002": 2000, "2003": 2010}


def test_the_error_for_an_invalid_cell_gives_its_line_and_column(read_content):
    with pytest.raises(zoo.InputError, match=r"line 3 cell 4.*'six'"):
        read_content(f"product,2021,2022,2023,2024\n{ROWS}".replace("6", "six"))


def test_a_saved_model_accepts_a_file_with_one_new_period_column(tmp_path):
    months = pd.date_range("2022", periods=25, freq="MS").strftime("%Y-%m")
    table = pd.DataFrame([range(25), range(100, 125)], pd.Index(["tea", "jam"], name="product"), months)
    zoo.forecast(table.iloc[:, :-1], value="sales", model="linear-regression", horizon=1, out=tmp_path)
    table.iloc[:, -1:].to_csv(tmp_path / "new.csv")
    forecast = zoo.predict(tmp_path, tmp_path / "new.csv").forecast
    assert forecast["forecast"].tolist() == pytest.approx([125, 25], abs=0.5)
