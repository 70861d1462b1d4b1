"""Formats a table as the CSV that `DataFrame.to_csv` writes, a column at a time, which is several times faster."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_POSITIONAL_RANGE = 1e-4, 1e9  # in which Arrow, like Python, writes the shortest digits with no exponent


def format_csv(table: pd.DataFrame) -> bytes:
    """Return `table` as UTF-8 CSV with a header and LF line endings, and without its index."""
    if table.empty or table.shape[1] == 1:  # a row of one empty cell must be quoted
        return table.to_csv(index=False, lineterminator="\n").encode(errors="replace")
    cells = [_format_column(column) for _, column in table.items()]
    rows = pc.binary_join_element_wise(*cells, _to_text(","), null_handling="replace")
    body = pc.binary_join(pa.LargeListArray.from_arrays([0, len(rows)], rows), _to_text("\n"))[0]
    return b"".join([format_csv(table.iloc[:0]), body.as_buffer(), b"\n"])


def _format_column(column: pd.Series) -> pa.Array:
    """Return the text of each cell, or null for a missing value."""
    if column.dtype == np.float64:
        return _format_floats(column.to_numpy())
    codes, unique_values = pd.factorize(column)
    text = pd.Series(unique_values).astype("str")
    if (needs_quotes := text.str.contains('[,"\r\n]')).any():
        text = text.mask(needs_quotes, '"' + text.str.replace('"', '""') + '"')
    return pa.array(text.to_numpy(object), pa.large_string()).take(pa.array(codes, mask=codes < 0))


def _format_floats(values: np.ndarray) -> pa.Array:
    text, magnitudes = pa.array(values, from_pandas=True).cast(pa.large_string()), np.abs(values)
    if (is_integer := values == np.trunc(values)).any():
        text = pc.if_else(is_integer, pc.binary_join_element_wise(text, _to_text(".0"), _to_text("")), text)
    is_extreme = (magnitudes > 0) & (magnitudes < _POSITIONAL_RANGE[0]) | (magnitudes >= _POSITIONAL_RANGE[1])
    if is_extreme.any():
        text = pc.replace_with_mask(text, is_extreme, pa.array(map(repr, values[is_extreme].tolist()), text.type))
    return text


def _to_text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())
