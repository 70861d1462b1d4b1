"""Property tests: random panels are saved in random formats, and then corrupted at random."""

import csv
import gzip
import io
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import zoo

SERIES_NAMES = ["tea", "Café crème", "0012", "NA", "=1+1", 'a "b"', "x, y; z", "4006381333931"]
DATE_FORMATS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%d.%m.%Y",
    "%m/%d/%Y",
    "%d %b %Y",
    "%B %d, %Y",
    "%d-%b-%y",
    "%Y-%m-%d %H:%M:%S",
]
NUMBER_FORMATTERS = {
    "plain": str,
    "grouped": "{:,.2f}".format,
    "dollars": "${:,.2f}".format,
    "comma": lambda value: str(value).replace(".", ","),
    "euros": lambda value: f"{value:,.2f} €".translate(str.maketrans(",.", ".,")),
    "spaced": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", "\u00a0,")),
    "accounting": lambda value: f"({-value:,.2f})" if value < 0 else f"{value:,.2f}",
}


@st.composite
def draw_panel(draw):
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    freq = draw(st.sampled_from(["D", "B", "W-WED", "ME", "QE"]))
    times = pd.date_range("2011-01-13", periods=draw(st.integers(8, 30)), freq=freq)
    names = sorted(draw(st.lists(st.sampled_from(SERIES_NAMES), min_size=2, max_size=4, unique=True)))
    values = rng.normal(500, 3000, (len(times), len(names))).round(2)
    values[1:-1][rng.random(values[1:-1].shape) < 0.05] = np.nan
    return pd.DataFrame(values, times, names)


@st.composite
def draw_csv_bytes(draw, panel):
    """Draw a CSV encoding of `panel` with a random layout, dialect and encoding."""

    def draw_choice(*choices):
        return draw(st.sampled_from(choices))

    format_number, dates = (
        NUMBER_FORMATTERS[draw_choice(*NUMBER_FORMATTERS)],
        panel.index.strftime(draw_choice(*DATE_FORMATS)),
    )
    cells = panel.map(lambda value: "" if np.isnan(value) else format_number(value)).set_axis(dates)
    time_header = draw_choice("date", " DATE ", "Day")
    header, rows = {
        "wide": ([time_header, *cells], [[day, *row] for day, row in cells.iterrows()]),
        "long": ([time_header, "Product", "y"], [[*key, cell] for key, cell in cells.stack().items()]),
        "across": (["Product", *dates], [[name, *column] for name, column in cells.items()]),
    }[draw_choice("wide", "long", "across")]
    rows = draw_choice(rows, rows[::-1], [rows[index] for index in np.random.default_rng(0).permutation(len(rows))])
    rows.insert(draw(st.integers(0, len(rows))), draw_choice([], [""] * len(header)))
    preamble = draw_choice([], [["Report"], []], [["# exported by the till"]])
    footer = draw_choice([], [[], ["Source: the shop"]], [["Total"]])
    text, padding = io.StringIO(), [""] * draw_choice(0, 2)
    quoting = draw_choice(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(
        text, delimiter=draw_choice(*",;\t|"), lineterminator=draw_choice("\n", "\r\n", "\r"), quoting=quoting
    )
    writer.writerows([*preamble, *(row + padding for row in [header, *rows]), *footer])
    return text.getvalue().encode(draw_choice("utf-8", "utf-8-sig", "utf-16", "cp1252"))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@settings(max_examples=80)
@given(panel=draw_panel(), data=st.data())
def test_every_csv_format_round_trips_the_panel(directory, panel, data):
    (directory / "panel.csv").write_bytes(data.draw(draw_csv_bytes(panel)))
    frame = zoo.read(directory / "panel.csv").frame
    assert frame.index.equals(panel.index)
    assert list(frame) == list(panel)
    np.testing.assert_array_equal(frame, panel)


def encode_file(csv_bytes, panel, suffix):
    if suffix in ("csv", "csv.gz"):
        return csv_bytes if suffix == "csv" else gzip.compress(csv_bytes, mtime=0)
    file = io.BytesIO()
    (panel.to_parquet if suffix == "parquet" else panel.rename_axis("date").to_excel)(file)
    return file.getvalue()


@settings(max_examples=120)
@given(panel=draw_panel(), suffix=st.sampled_from(["csv"] * 5 + ["csv.gz", "parquet", "xlsx"]), data=st.data())
def test_a_corrupt_file_is_read_or_rejected_but_never_crashes(directory, panel, suffix, data):
    content = bytearray(encode_file(data.draw(draw_csv_bytes(panel)), panel, suffix))
    rng = np.random.default_rng(data.draw(st.integers(0, 10**6)))
    for _ in range(rng.integers(1, 6)):
        index = rng.integers(len(content) + 1)
        replacement = [b"", b'"', b",", b"\n", b"-", b"9999", b"e", b":", rng.bytes(2)][rng.integers(9)]
        content[index : index + rng.choice([0, 1, 1, 2, 20, 10**6])] = replacement
    (path := directory / f"damaged.{suffix}").write_bytes(content)
    with suppress(zoo.InputError), warnings.catch_warnings(action="error"):
        assert zoo.read(path).describe()
