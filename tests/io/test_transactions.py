import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zoo

TRANSACTIONS = """store,product,category,date,quantity,member
1,A,tea,2024-01-01 09:15,2,901
1,A,tea,2024-01-01 17:40,3,902
2,A,tea,2024-01-02 10:05,4,903
1,B,jam,2024-01-02 11:30,1,901
1,B,jam,2024-01-03 12:10,-5,904
1,A,tea,2024-01-04 08:55,6,905
"""
DEMAND_BY_PRODUCT = {"A": [5, 4, 0, 6], "B": [-1, 1, 0, 0]}  # -1: before the first sale


def make_frame(content=TRANSACTIONS):
    return pd.read_csv(io.StringIO(content), dtype={"product": str}, keep_default_na=False)


def get_series_values(dataset):
    """Return the values by series id, with −1 for NaN."""
    return dataset.frame.fillna(-1).to_dict("list")


@pytest.fixture
def write_csv(tmp_path):
    def write_content(content=TRANSACTIONS, name="till.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return write_content


def test_transactions_are_summed_by_day_and_counted(write_csv):
    dataset = zoo.read(write_csv(TRANSACTIONS + ",,,Total,11,\n"), id="product", static="category")
    assert get_series_values(dataset) == DEMAND_BY_PRODUCT
    assert dataset.static["category"].tolist() == ["tea", "jam"]
    summary = dataset.summary()
    keys = ("kind", "series", "frequency", "start", "end", "rows_read", "rows_skipped", "filled", "floored", "total")
    assert [summary[key] for key in keys] == ["demand", 2, "D", "2024-01-01", "2024-01-04", 6, 1, 2, 1, 11]


def test_a_missing_day_is_zero_demand_but_a_gap_in_a_measurement(write_csv):
    path = write_csv("date,sales\n2024-01-01,5\n2024-01-02,7\n2024-01-04,6\n")
    demand, measurement = zoo.read(path), zoo.read(path, kind="measurement")
    assert (get_series_values(demand), get_series_values(measurement)) == (
        {"sales": [5, 7, 0, 6]},
        {"sales": [5, 7, -1, 6]},
    )
    assert demand.counts.filled == measurement.counts.filled == 1


def test_a_duplicate_time_is_summed_as_demand_and_rejected_as_a_measurement(write_csv):
    path = write_csv("date,item,qty\n2024-01-01,A,2\n2024-01-01,A,3\n2024-01-02,A,4\n")
    assert get_series_values(zoo.read(path)) == {"A": [5, 4]}
    with pytest.raises(zoo.InputError, match=r"line 3: the time 2024-01-01.* repeats .* line 2"):
        zoo.read(path, kind="measurement")


def test_ids_can_span_several_columns_and_rows_can_be_counted(write_csv):
    assert get_series_values(zoo.read(write_csv(), id="store,product", count=True)) == {
        "1/A": [2, 0, 0, 1],
        "1/B": [-1, 1, 1, 0],
        "2/A": [-1, 1, 0, 0],
    }
    assert zoo.read(make_frame()[["date", "product", "member"]]).counts.total == 6


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "csv.zip", "parquet", "xlsx"])
def test_ids_stay_text_in_every_format(suffix, tmp_path):
    ids = ["16777216", "16777217", "0012345678905", "4006381333931", "NA"]
    transactions = pd.DataFrame(
        {"id": [f" {name} " for name in ids] * 3, "date": pd.date_range("2024", periods=3).repeat(5), "qty": 1}
    )
    write = {"parquet": transactions.to_parquet, "xlsx": transactions.to_excel}.get(suffix, transactions.to_csv)
    write(tmp_path / f"lines.{suffix}", index=False)
    assert get_series_values(zoo.read(tmp_path / f"lines.{suffix}")) == {name: [1, 1, 1] for name in ids}


@given(rows=st.permutations(range(6)), columns=st.permutations(range(6)))
def test_row_and_column_order_do_not_affect_the_dataset(rows, columns):
    shuffled = make_frame().iloc[list(rows), list(columns)]
    assert zoo.read(shuffled, id="product").fingerprint == zoo.read(make_frame(), id="product").fingerprint


def test_consecutive_files_are_concatenated_and_overlapping_files_are_rejected(write_csv, tmp_path):
    first = write_csv(make_frame()[:3].to_csv(index=False), "sales-1.csv")
    second = write_csv(make_frame()[3:].iloc[:, ::-1].rename(columns=str.upper).to_csv(index=False), "sales-2.csv")
    for source in ([second, first], str(tmp_path / "sales-*.csv")):
        assert get_series_values(zoo.read(source, id="product")) == DEMAND_BY_PRODUCT
    with pytest.raises(zoo.InputError, match=r"till.csv, line 2: the files overlap, as .*sales-1.csv, line 2"):
        zoo.read([first, write_csv()], id="product")
    with pytest.raises(zoo.InputError, match=r"bad.csv, line 3, column 'quantity': 'twelve'"):
        zoo.read(
            [first, write_csv(make_frame()[3:].to_csv(index=False).replace("-5", "twelve"), "bad.csv")], id="product"
        )


def test_timezone_aware_transactions_are_summed_by_local_day():
    hours = pd.date_range("2024-03-01", "2024-03-20 23:00", freq="h", tz="America/Los_Angeles")
    transactions = pd.DataFrame(
        {"date": hours[hours.hour.isin(range(9, 21))] + pd.Timedelta(minutes=7), "item": "A", "qty": 1}
    )
    assert get_series_values(zoo.read(transactions.loc[transactions.index.repeat(2)])) == {"A": [24] * 20}
    hourly = pd.DataFrame({"sales": 1}, pd.date_range("2023-10-28", "2023-10-30 23:00", freq="h", tz="Europe/Berlin"))
    assert get_series_values(zoo.read(hourly, freq="D")) == {"sales": [24, 25, 24]}


@pytest.mark.parametrize(
    ("part", "second_time"), {"month": "2021-02-01", "week": "2021-01-11", "quarter": "2021-04-01"}.items()
)
def test_a_year_is_joined_with_its_part_column_and_a_single_product_keeps_its_name(part, second_time):
    frame = zoo.read(pd.DataFrame({part: [1, 2, 3], "year": 2021, "product": "A", "qty": 5})).frame
    assert (list(frame), len(frame), frame.index[1]) == (["A"], 3, pd.Timestamp(second_time))


def test_incomplete_weeks_are_skipped_and_counted():
    days = pd.DataFrame({"date": pd.date_range("2024-01-03", "2024-01-30"), "sales": 1})
    dataset = zoo.read(days, freq="W")
    assert dataset.frame["sales"].to_dict() == dict.fromkeys(pd.date_range("2024-01-08", periods=3, freq="7D"), 7)
    assert (dataset.counts.rows_read, dataset.counts.rows_skipped) == (21, 7)


def test_covariates_are_forward_filled_and_future_ones_extend_past_the_history():
    rows = {"ds": pd.date_range("2024", periods=5), "y": [1, 0, 3, None, None], "price": [None, 2, None, 4, 5]}
    dataset = zoo.read(pd.DataFrame({**rows, "promo": ["no", "yes", "no", None, None]}), future="price", past="promo")
    assert dataset.future["price"]["y"].fillna(-1).tolist() == [-1, 2, 2, 4, 5]
    assert dataset.past["promo"]["y"].tolist() == [0, 1, 0]


def test_a_workbook_with_several_data_sheets_requires_the_sheet_option(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as workbook:
        make_frame().to_excel(workbook, sheet_name="sales", index=False, startrow=2)
        make_frame()[:2].to_excel(workbook, sheet_name="other")
    with pytest.raises(zoo.InputError, match="--sheet: sales, other"):
        zoo.read(tmp_path / "book.xlsx")
    assert get_series_values(zoo.read(tmp_path / "book.xlsx", sheet="sales", id="product")) == DEMAND_BY_PRODUCT


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TRANSACTIONS, {}, "--id: store, product"),
        (TRANSACTIONS, {"id": "prodcut"}, "Did you mean 'product'"),
        (TRANSACTIONS.replace("quantity", "amount"), {"id": "product"}, "--value: amount.*--count"),
        (
            TRANSACTIONS.replace("2,A,tea", "2,A,jam"),
            {"id": "product", "static": "category"},
            "line 4, column 'category'",
        ),
        (TRANSACTIONS.replace("2,A,", "2,,"), {"id": "product"}, "line 4, column 'product': the id is empty"),
        (TRANSACTIONS.replace("2024-01-02 10", "1900-01-01 10"), {"id": "product"}, "line 4: too much"),
        (TRANSACTIONS.replace("2024-01-02 10", "2204-01-01 10"), {"id": "product"}, "line 4: too much"),
        (TRANSACTIONS.replace(",4,903", ",4,5,903"), {"id": "product"}, "line 4: it has more cells"),
        (TRANSACTIONS, {"id": "product", "past": "category"}, "line 2, column 'category': 'tea' is not a number"),
        (TRANSACTIONS, {"id": "product", "freq": "fortnight"}, "Unknown frequency"),
        (TRANSACTIONS, {"id": "product", "value": "quantity", "past": "quantity"}, "two roles"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_invalid_input_is_rejected_with_the_error_location(write_csv, content, options, message):
    with pytest.raises(zoo.InputError, match=message):
        zoo.read(write_csv(content), **options)


@pytest.mark.parametrize(
    "total_row",
    [
        ",,,,11,\n",
        "Subtotal,,,,5,\n",
        ",Total,,2024-01-01,5,\n",
        ",Grand total,,2024-01-04 08:55,6,\n",
    ],
)
@pytest.mark.parametrize("options", [{}, {"time": "date", "value": "quantity"}])
def test_a_total_row_is_skipped_with_a_note(write_csv, total_row, options):
    dataset = zoo.read(write_csv(TRANSACTIONS + total_row), id="product", **options)
    assert (get_series_values(dataset), dataset.counts.rows_skipped) == (DEMAND_BY_PRODUCT, 1)
    assert "line 8" in dataset.notes[0]


def test_a_product_named_total_is_kept(write_csv):
    assert list(zoo.read(write_csv(TRANSACTIONS.replace(",B,", ",Total Care,")), id="product").frame) == [
        "A",
        "Total Care",
    ]


def test_a_note_in_a_column_that_is_not_loaded_is_still_counted(write_csv):
    dataset = zoo.read(
        write_csv(TRANSACTIONS + "\n,,,,,\nPrinted by the till,,,,,\n"), time="date", id="product", value="quantity"
    )
    assert dataset.counts.rows_skipped == 1
    assert "line 10" in dataset.notes[0]


def test_line_numbers_account_for_multiline_cells(write_csv):
    content = TRANSACTIONS.replace("1,A,tea,2024-01-01 09", '1,A,"tea,\ngreen",2024-01-01 09')
    assert get_series_values(zoo.read(write_csv(content), id="product")) == DEMAND_BY_PRODUCT
    with pytest.raises(zoo.InputError, match="line 7, column 'quantity'"):
        zoo.read(write_csv(content.replace("-5", "five")), id="product")


def test_an_unclosed_quote_in_an_unused_column_is_rejected(write_csv):
    content = TRANSACTIONS.replace("tea,2024-01-01 17", '"7 tea,2024-01-01 17').replace(
        "jam,2024-01-03", 'jam",2024-01-03'
    )
    with pytest.raises(zoo.InputError, match="line 3: a quote is not closed"):
        zoo.read(write_csv(content), time="date", id="product", value="quantity")


def test_a_product_code_and_its_name_are_not_ambiguous_ids():
    transactions = zoo.sample(3, 30).drop(columns=["storeNo", "product_category"])
    assert zoo.read(transactions).reading.id == ("product_no",)


def test_the_sample_is_seeded_and_labelled():
    transactions = zoo.sample(5, 30)
    assert transactions.equals(zoo.sample(5, 30))
    assert not transactions.equals(zoo.sample(5, 30, seed=1))
    assert transactions["product_name"].astype(str).str.startswith("Synthetic").all()


@pytest.mark.parametrize(
    ("name", "series_count", "row_count", "total"),
    [
        ("french_bakery_transactions.csv.gz", 149, 234_005, 359_988),
        ("online_retail_ii_transactions.csv.gz", 5304, 1_044_847, 10_441_843),
        ("m5_small_daily.csv", 8, 15_752, 26_922),
        ("bread_basket_transactions.csv", 95, 21_293, 21_293),
    ],
)
def test_real_files_are_read_without_flags(public_demand, name, series_count, row_count, total):
    dataset = zoo.read(public_demand / name)
    assert (dataset.frame.shape[1], dataset.counts.rows_read, dataset.counts.total) == (series_count, row_count, total)
    assert (dataset.is_demand, dataset.freq) == (True, "D")
    assert np.nanmin(dataset.frame) == 0
