import gzip
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlwt

import zoo

DAYS = pd.date_range("2024-01-25", periods=40)
VALUES = np.c_[1234.5 + np.arange(40), -np.arange(40) / 4]


def make_csv(date_format="%Y-%m-%d", sep=",", format_number=str, header=("date", "a", "b")):
    rows = [
        [day.strftime(date_format), *map(format_number, row)] for day, row in zip(DAYS, VALUES.tolist(), strict=True)
    ]
    return "".join(sep.join(row) + "\n" for row in [header, *rows])


def format_german_currency(value):
    return f"{value:,.2f} €".translate(str.maketrans(",.", ".,"))


HEADER, *LINES = make_csv().splitlines(keepends=True)
FILE_VARIANTS = {
    "tabs": make_csv(sep="\t"),
    "pipes and spaces": make_csv(sep=" | "),
    "german": make_csv("%d.%m.%Y", ";", format_german_currency).encode("cp1252"),
    "dollars": make_csv("%m/%d/%y", format_number=lambda value: f'"${value:,}"'),
    "month names": make_csv("%d %b %Y"),
    "long dates": make_csv('"%B %d, %Y"'),
    "compact dates": make_csv("%Y%m%d"),
    "midnight with an offset": make_csv("%Y-%m-%dT00:00:00+01:00"),
    "serial days": HEADER + "".join(f"{45316 + index}{line[10:]}" for index, line in enumerate(LINES)),
    "utf-16": make_csv().encode("utf-16"),
    "bom and crlf": ("\ufeff" + make_csv().replace("\n", "\r\n")),
    "title": "Sales report,,\nExported,2024-05-01\n\n" + make_csv(),
    "empty rows and columns": make_csv().replace("\n", ",,\n\n,,,,\n"),
    "footer": make_csv() + "Total,1,2\nSource: the shop\n",
    "a total without a label": make_csv() + f",{VALUES[:, 0].sum()},{VALUES[:, 1].sum()}\n",
    "old Mac line ends": make_csv().replace("\n", "\r"),
    "comments": "# exported\n# by the till\nsep=;\n" + make_csv(sep=";"),
    "currency codes and trailing minus": make_csv(format_number=lambda value: f"CHF {abs(value)}{'-' * (value < 0)}"),
    "german month names": make_csv("%d. %b %Y", ";", format_german_currency)
    .replace("Mar", "März")
    .replace("Jan", "Jan."),
    "the end of the day before": HEADER
    + "".join(f"{day - pd.Timedelta(days=1):%F} 24:00{line[10:]}" for day, line in zip(DAYS, LINES, strict=True)),
    "a repeated header": HEADER + LINES[0] + HEADER + "".join(LINES[1:]),
    "a long preamble": "# a comment\n" * 300 + make_csv(),
    "dates in Chinese": make_csv("%Y年%m月%d日"),
    "a zone's name": make_csv("%Y-%m-%d 00:00 CET"),
    "newest first": HEADER + "".join(reversed(LINES)),
    "row numbers": "," + HEADER + "".join(f"{index},{line}" for index, line in enumerate(LINES)),
    "a column of labels": HEADER.replace("\n", ",unit\n") + "".join(LINES).replace("\n", ",kg\n"),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_format_variants_give_the_same_dataset_as_the_clean_file(variant, read_content):
    dataset = read_content(FILE_VARIANTS[variant])
    assert dataset.frame.to_numpy().tolist() == VALUES.tolist()
    assert list(dataset.frame) == ["a", "b"]
    assert dataset.fingerprint == read_content(make_csv()).fingerprint


def test_parquet_gzip_and_frames_give_the_same_dataset_as_csv(read_content):
    frame = pd.DataFrame(VALUES, DAYS, ["a", "b"])
    datasets = [
        read_content(frame.to_parquet(), "a.parquet"),
        read_content(frame.rename_axis("day").to_parquet(), "b.parquet"),
        read_content(gzip.compress(make_csv().encode()), "file.csv.gz"),
        zoo.read(frame),
        zoo.read(frame.reset_index()),
    ]
    assert {dataset.fingerprint for dataset in datasets} == {read_content(make_csv()).fingerprint}


@pytest.mark.parametrize("freq", ["10min", "h", "D", "B", "W-MON", "2W-SUN", "MS", "ME", "QS", "QE", "YS", "YE"])
def test_missing_rows_are_gaps_at_the_inferred_frequency(freq):
    times = pd.date_range("2024-01-01", periods=30, freq=freq)
    frame = zoo.read(pd.DataFrame({"y": range(30)}, times).drop(times[[7, 20]])).frame
    assert frame.index.equals(times)
    assert np.flatnonzero(frame["y"].isna()).tolist() == [7, 20]


def test_hours_across_a_daylight_saving_transition_have_no_gap_or_duplicate(read_content):
    frame = pd.DataFrame({"y": range(50)}, pd.date_range("2023-10-28", periods=50, freq="h", tz="Europe/Berlin"))
    for dataset in (zoo.read(frame), read_content(frame.to_csv())):
        assert dataset.frame["y"].tolist() == list(range(50))


@pytest.mark.parametrize(
    ("cells", "start", "freq"),
    [
        ("Q4 2023|Q1 2024|Q2 2024", "2023-10-01", "QS-JAN"),
        ("11.2023|12.2023|01.2024", "2023-11-01", "MS"),
        ("janv. 2024|févr. 2024|mars 2024", "2024-01-01", "MS"),
        ("20240101T100000|20240101T110000|20240101T120000", "2024-01-01 10:00:00", "h"),
        ("1/13/2024 11:00 AM|1/13/2024 12:00 PM|1/13/2024 1:00 PM", "2024-01-13 11:00:00", "h"),
        ("45292,25|45292,5|45292,75", "2024-01-01 06:00:00", "6h"),
    ],
)
def test_period_formats_give_the_expected_start_and_frequency(read_content, cells, start, freq):
    summary = read_content("date;y\n" + "".join(f"{cell};7\n" for cell in cells.split("|"))).summary()
    assert (summary["start"], summary["frequency"], summary["periods"]) == (start, freq, 3)


@pytest.mark.parametrize("first_hour", [0, 1])
def test_an_hour_number_column_is_joined_to_the_date(read_content, first_hour):
    rows = "".join(f"2024-01-0{1 + hour // 24},{first_hour + hour % 24},{hour}.5\n" for hour in range(48))
    assert read_content("date,hour,y\n" + rows).frame.index.equals(pd.date_range("2024", periods=48, freq="h"))


def test_integer_steps_are_accepted_as_times(read_content):
    assert read_content("t,y\n0,5\n1,7\n2,6\n3,1\n").frame.to_dict() == {"y": {0: 5, 1: 7, 2: 6, 3: 1}}


def test_steps_that_look_like_years_stay_steps(read_content):
    assert read_content("step,y\n2000,5\n2001,7\n2002,6\n").frame.index.tolist() == [2000, 2001, 2002]
    assert read_content("year,y\n2000,5\n2001,7\n2002,6\n").frame.index[1] == pd.Timestamp("2001")


def test_the_target_is_last_by_default_and_options_select_columns_and_missing_values(read_content):
    content = make_csv(header=("date", "OT", "b"))
    assert list(read_content(content).frame) == ["b", "OT"]
    frame = read_content(content, value=["ot", "B"], missing="-0.25").frame
    assert list(frame) == ["OT", "b"]
    assert frame["b"].isna().sum() == 1


def test_an_ambiguous_format_is_rejected_with_both_interpretations_and_their_flags(read_content):
    dates = "date,y\n01/02/2024,1\n02/02/2024,2\n03/02/2024,3\n"
    with pytest.raises(zoo.InputError, match=r"line 2, .*01 February 2024 \(--date-order dmy\) or 02 January"):
        read_content(dates)
    assert read_content(dates, date_order="mdy").freq == "MS"
    numbers = "date;y\n2024-01-01;1.234\n2024-01-02;2.345\n2024-01-03;999\n"
    with pytest.raises(zoo.InputError, match=r"line 2, column 'y': .* 1.234 \(--decimal \.\) or 1234"):
        read_content(numbers)
    assert read_content(numbers, decimal=",").frame["y"].tolist() == [1234, 2345, 999]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (make_csv().replace("1236.5", "twelve"), "line 4, column 'a': 'twelve'"),
        (make_csv().replace("1236.5", "inf"), "line 4, column 'a'"),
        (make_csv().replace("1236.5", "1236,5"), "line 4: it has more cells"),
        (make_csv().replace("2024-01-27", "2024-13-01"), "line 4, column 'date'"),
        (make_csv().replace("2024-01-25", "soon"), "line 2, column 'date'"),
        (make_csv().replace("2024-01-27", ""), "line 4, column 'date': the cell is empty"),
        (make_csv().replace("2024-01-27", "2024-01-26"), "line 4: the time 2024-01-26.* repeats"),
        (make_csv().replace("2024-01-27", "2024-01-27 05:00"), "line 4: .* off the regular step"),
        (make_csv().replace("2024-01-27", "1900-01-01"), "line 4: too much"),
        (make_csv().replace("2024-01-27", "2204-01-01"), "line 4: too much"),
        (make_csv(header=("date", "a", "a")), "'a' 2 times"),
        (make_csv().replace("1236.5", '"1236.5'), "line 4: a quote is not closed"),
        (make_csv() + ",5,6\n", "line 42, column 'date': the cell is empty"),
        ("date,y\nsoon,1\nlater,2\n", "line 2, column 'date': 'soon' is not a time"),
        ("".join(LINES), "no header"),
        ("a,b\n5,1\n2,7\n9,3\n", "no column holds times"),
        (HEADER, "no rows"),
        ("", "no rows"),
        (bytes(range(256)), "not a text file"),
    ],
    ids=lambda value: value if len(value) < 45 else "",
)
def test_invalid_files_are_rejected_with_the_error_location(content, message, read_content):
    with pytest.raises(zoo.InputError, match=message):
        read_content(content)


def test_other_columns_resolve_an_ambiguous_decimal_mark(read_content):
    rows = "date\titem\tqty\tprice\n2024-01-01\tA\t1.200\t{}\n2024-01-01\tA\t5\t2\n"
    assert read_content(rows.format("0,90 €")).counts.total == 1205
    assert read_content(rows.format("0.90")).counts.total == 6.2
    with pytest.raises(zoo.InputError, match=r"1.2 \(--decimal \.\) or 1200"):
        read_content(rows.format(1))


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_non_ascii_character_after_the_first_block_is_decoded(encoding, read_content):
    content = "date,item,qty\n" + "2024-01-01,tea,1\n" * 70_000 + "2024-01-02,café,2\n"
    assert read_content(content.encode(encoding)).frame.sum().to_dict() == {"café": 2, "tea": 70_000}


@pytest.mark.parametrize("name", ["book.xls", "book.xlsx", "really-xlsx.xls"])
def test_a_workbook_with_date_cells_a_title_and_a_notes_sheet_is_read(name, read_content, tmp_path):
    rows = [["Sales"], [], ["date", "a", "b"], *([day, *row] for day, row in zip(DAYS, VALUES.tolist(), strict=True))]
    if name == "book.xls":
        workbook, date_style = xlwt.Workbook(), xlwt.easyxf(num_format_str="DD/MM/YY")
        notes, sheet = workbook.add_sheet("notes"), workbook.add_sheet("data")
        for line, row in enumerate(rows):
            notes.write(line, 0, "a remark")
            for column, cell in enumerate(row):
                sheet.write(line, column, cell, *[date_style] * (column == 0))
    else:
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
    workbook.save(tmp_path / name)
    with warnings.catch_warnings(action="error"):
        assert zoo.read(tmp_path / name).fingerprint == read_content(make_csv()).fingerprint


def test_the_embedded_dataset_keeps_its_missing_values():
    frame = zoo.read().frame
    assert (len(frame), frame["co2"].isna().sum(), frame.index.freqstr) == (2284, 59, "W-SAT")


def test_a_file_that_does_not_match_its_named_dataset_is_rejected(tmp_path, monkeypatch):
    (tmp_path / "national_illness.csv").write_text(make_csv())
    monkeypatch.setenv("ZOO_DATA_DIR", str(tmp_path))
    with pytest.raises(zoo.InputError, match="not the ili dataset"):
        zoo.read("ili")
