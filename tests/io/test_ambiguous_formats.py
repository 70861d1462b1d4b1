"""Date, number and total formats that could be misinterpreted."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.errors import InputError

DAYS = pd.date_range("2023-01-02", periods=60)
WEEKS = pd.date_range("2020-06-01", periods=60, freq="W-MON")
MONTHS = pd.date_range("1949-01-01", periods=300, freq="MS")
HOURS = pd.date_range("2023-05-10", periods=120, freq="h")


def make_csv(columns):
    return pd.DataFrame(columns).to_csv(index=False, sep=";")


def write_workbook(tmp_path, columns):
    pd.DataFrame(columns).to_excel(tmp_path / "book.xlsx", index=False)
    return tmp_path / "book.xlsx"


@pytest.mark.parametrize(
    ("times", "header", "time_format"),
    [
        *(
            (DAYS, "date", time_format)
            for time_format in ("%a %d/%m/%Y", "%y-%m-%d", "%y/%m/%d", "%d/%m/%y", "%Y. %m. %d.")
        ),
        *((MONTHS, "date", time_format) for time_format in ("%b-%y", "%b '%y", "%d-%b-%y", "%d/%m/%y", "%y-%m-%d")),
        *((WEEKS, "Week", time_format) for time_format in ("%G%V", "%G-%V", "%V/%G", "KW %V/%G", "W%V %G")),
        (pd.date_range("2024-01-01", periods=12, freq="W-MON"), "week", "%G-%V"),
        *((HOURS, "time", time_format) for time_format in ("%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S", "%Y-%m-%d %I %p")),
        (HOURS, "time;clock", "%m/%d/%Y;%I %p"),
        (HOURS, "Date;Time", "%d/%m/%Y;%H.%M.%S"),
        (HOURS, "year;month;day;hour", "%Y;%m;%d;%H"),
    ],
)
def test_each_time_format_is_parsed(read_content, times, header, time_format):
    text = f"{header};load\n" + "".join(f"{time:{time_format}};{index}.5\n" for index, time in enumerate(times))
    assert read_content(text).frame["load"].to_dict() == {time: index + 0.5 for index, time in enumerate(times)}


def test_an_equally_plausible_year_first_order_requires_date_order(read_content):
    text = make_csv({"date": DAYS[:20].strftime("%y-%m-%d"), "load": 1.5})
    with pytest.raises(InputError, match=r"23 January 2002 \(--date-order dmy\) or 02 January 2023 \(--date-order ymd"):
        read_content(text)
    assert read_content(text, date_order="ymd").frame.index.equals(DAYS[:20])


def test_an_invalid_date_does_not_switch_the_order_to_year_first(read_content):
    with pytest.raises(InputError, match="'30/02/23' is not a time"):
        read_content(make_csv({"date": [*DAYS.strftime("%d/%m/%y"), "30/02/23"], "qty": 1}))


@pytest.mark.parametrize("years", [range(2001, 2012), range(1990, 2020)])
def test_fiscal_years_are_labelled_by_their_first_year(read_content, years):
    dataset = read_content(make_csv({"year": [f"{year}/{(year + 1) % 100:02}" for year in years], "sales": 5}))
    assert dataset.frame.index.tolist() == [pd.Timestamp(year, 1, 1) for year in years]


@pytest.mark.parametrize(
    "names",
    [
        "gen feb mar apr mag giu lug ago set ott nov dic",
        "jan feb mrt apr mei jun jul aug sep okt nov dec",
        "jan fev mar abr mai jun jul ago set out nov dez",
    ],
)
def test_non_english_month_names_are_parsed(read_content, names):
    dataset = read_content(make_csv({"month": [f"{name}-24" for name in names.split()], "sales": 5}))
    assert dataset.frame.index.equals(pd.date_range("2024", periods=12, freq="MS"))


@pytest.mark.parametrize("days", [DAYS, pd.date_range("2023-01-01", "2023-12-31")])
def test_dates_that_a_spreadsheet_swapped_are_rejected(tmp_path, days):
    cells = [datetime(day.year, day.day, day.month) if day.day <= 12 else f"{day:%d/%m/%Y}" for day in days]
    with pytest.raises(InputError, match="made 01 February 2023 of 02 January 2023"):
        zoo.read(write_workbook(tmp_path, {"date": cells, "sales": 5}))


def test_mixed_date_formats_are_not_reported_as_swapped(read_content):
    cells = [f"{day:%Y-%m-%d}" if day.day <= 12 else f"{day:%d/%m/%Y}" for day in DAYS[:25]]
    assert read_content(make_csv({"date": cells, "sales": 5})).frame.index.equals(DAYS[:25])


@pytest.mark.parametrize(("cells", "options"), [([1.125, "2,5"], {}), ([1.125, 2.5], {"decimal": ","})])
def test_numeric_workbook_cells_are_not_parsed_as_thousands(tmp_path, cells, options):
    dataset = zoo.read(write_workbook(tmp_path, {"date": DAYS, "load": cells * 30}), **options)
    assert dataset.frame["load"].tolist() == [1.125, 2.5] * 30


def test_a_dash_with_a_currency_sign_is_zero(read_content):
    dataset = read_content(make_csv({"date": DAYS[:4], "load": [" $1.50 ", " $-   ", "- €", "-"]}), kind="measurement")
    assert dataset.frame["load"].tolist() == [1.5, 0, 0]


@pytest.mark.parametrize("options", [{}, {"freq": "W-MON"}, {"kind": "measurement"}])
def test_a_weekly_date_that_a_holiday_shifted_stays_in_its_week(read_content, options):
    shifted = WEEKS + pd.to_timedelta([0, 0, 1, 0, -1] + [0] * 55, unit="D")
    dataset = read_content(make_csv({"date": shifted, "sales": np.arange(1, 61)}), **options)
    assert dataset.frame["sales"].to_dict() == dict(zip(WEEKS, range(1, 61), strict=True))
    assert read_content(make_csv({"date": shifted, "sales": 1}), freq="D").frame["sales"][shifted].eq(1).all()


@pytest.mark.parametrize(
    "subtotal_rows",
    [
        ",A Total,3\n,B Total,6\n,Grand Total,9\n",
        "2024-01-03 Total,,3\n",
        "".join(f"2024-01-0{day},All products,3\n" for day in (1, 2, 3)),
        "Max,,2\nCount,,6\n合計,,9\n",
    ],
)
def test_subtotal_rows_are_skipped(read_content, subtotal_rows):
    transactions = "date,product,qty\n" + "".join(f"2024-01-0{day},A,1\n2024-01-0{day},B,2\n" for day in (1, 2, 3))
    dataset = read_content(transactions + subtotal_rows)
    assert dataset.frame.sum().to_dict() == {"A": 3, "B": 6}
    assert dataset.summary()["rows_skipped"] == subtotal_rows.count("\n")
    with pytest.raises(InputError, match="line 8, column 'date': the cell is empty"):
        read_content(transactions + ",Colgate Total,3\n")


def test_quarters_among_months_are_subtotals(read_content):
    dataset = read_content("product,Jan-24,Feb-24,Mar-24,Q1 2024,Apr-24\nA,1,2,3,6,4\nB,1,1,1,3,1\n", value="sales")
    assert dataset.frame["A"].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("sentinel", ["-32768", "65535", "1e+20"])
def test_a_data_logger_sentinel_is_reported(read_content, sentinel):
    text = make_csv({"date": DAYS[:5], "load": ["1.5", "2.5", sentinel, "2", "3"]})
    assert f"--missing {sentinel}" in read_content(text).summary()["suspects"][0]
    assert read_content(text, missing=sentinel).summary()["total"] == 9
