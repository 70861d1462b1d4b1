import io

import numpy as np
import pandas as pd
import pytest

from zoo.io.csv_format import format_csv


def format_with_pandas(table):
    return table.to_csv(index=False, lineterminator="\n").encode()


def test_floats_of_every_magnitude_are_formatted_as_pandas_does():
    random = np.random.default_rng(0)
    values = random.normal(size=20_000) * 10.0 ** random.integers(-12, 20, 20_000)
    special = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-4, 9.999e-5, 1e9, 999_999_999.0, 1e16, 5e-324]
    table = pd.DataFrame({"full": np.r_[values, special], "rounded": np.r_[values.round(2), special]})
    assert format_csv(table) == format_with_pandas(table)


@pytest.mark.parametrize("rows", [slice(None), slice(1, 2), slice(0)], ids=["all", "only missing", "none"])
def test_columns_of_every_type_are_formatted_as_pandas_does(rows):
    table = pd.DataFrame(
        {
            "text, quoted": ['say "a,b"', None, "two\nlines", " é "],
            "date": pd.to_datetime(["2024-01-01", None, "2024-01-02", "2024-01-01"]),
            "time": pd.to_datetime(["2024-01-01 00:00", None, "2024-01-01 09:30", "2024-01-02 00:00"]),
            "zoned": pd.date_range("2024-03-30", periods=4, tz="Europe/Paris"),
            "integer": [1, -2, 10**15, 1],
            "nullable": pd.array([1, None, 3, 4], "Int64"),
            "boolean": [True, False, True, True],
            "single": np.array([0.1, np.nan, 2, 1e-7], np.float32),
            "category": pd.Categorical(["a", None, "", "a"]),
        }
    )[rows]
    assert format_csv(table) == format_with_pandas(table)
    assert format_csv(table[["nullable"]]) == format_with_pandas(table[["nullable"]])


def test_a_carriage_return_in_a_cell_does_not_split_its_row():
    table = pd.DataFrame({"id": ["a\rb"], "value": [1.5]})
    pd.testing.assert_frame_equal(pd.read_csv(io.BytesIO(format_csv(table))), table)
