"""Infer the time, id and value columns that the user did not name. An ambiguous choice is an error."""

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from zoo.io.parsing.cells import estimate_match_fraction
from zoo.io.parsing.patterns import DATE, HOUR_HEADERS, NUMBER, TIME_HEADER, TIME_OF_DAY, split_header_words
from zoo.io.table import Table

QUANTITY_WORDS = {
    "quantity",
    "qty",
    "units",
    "sales",
    "sold",
    "demand",
    "orders",
    "menge",
    "anzahl",
    "quantite",
    "quantité",
    "cantidad",
}
_VALUE_HEADERS = {"y", "value", "target"}
_MONEY_WORDS = {"price", "amount", "cost", "revenue", "tax", "discount", "eur", "usd"}
_ITEM_WORDS = {
    "item",
    "product",
    "article",
    "sku",
    "stock",
    "stockcode",
    "series",
    "unique",
    "store",
    "shop",
    "artikel",
    "ean",
    "upc",
    "barcode",
    "plu",
}
_KEY_WORDS = {"id", "no", "nr", "number", "code"}
_TRANSACTION_WORDS = {
    "invoice",
    "ticket",
    "transaction",
    "order",
    "receipt",
    "member",
    "customer",
    "client",
    "payment",
    "unnamed",
    "index",
}
_START_WORDS, _END_WORDS = {"from", "start", "begin", "von"}, {"to", "end", "until", "bis"}
_TIME_WORDS = {"time", "uhrzeit", "zeit", "heure", "hora"}
_DATE_PART_HEADERS = {"year", "quarter", "month", "week", "day", "weekday", "hour", "minute"}


def find_time_column(table: Table) -> str:
    """Return the date column of `table`; else a column that is named as a time, or is first and evenly spaced."""
    date_columns = [
        name
        for name, cells in table.cells.items()
        if is_datetime64_any_dtype(cells) or estimate_match_fraction(cells, DATE) > 0.5
    ]
    time_of_day_columns = [
        name
        for name in date_columns
        if may_be_time_part(name) and estimate_match_fraction(table.cells[name], TIME_OF_DAY) == 1
    ]
    # A time such as 18.30.00 matches both patterns.
    date_columns = [name for name in date_columns if name not in time_of_day_columns] or date_columns
    if (
        len(date_columns) == 2
        and split_header_words(date_columns[0]) & _START_WORDS
        and split_header_words(date_columns[1]) & _END_WORDS
    ):
        return date_columns[0]
    if len(date_columns) > 1:
        raise table.make_error(f"several columns hold dates. Choose one with --time: {', '.join(date_columns)}.")
    year_columns = [name for name in table.cells if name.lower() == "year"]
    step_columns = (
        name
        for name, cells in table.cells.items()
        if TIME_HEADER.search(name) or (name == table.cells.columns[0] and _is_evenly_spaced(cells))
    )
    if time_column := next(iter(date_columns or year_columns or step_columns), None):
        return time_column
    raise table.make_error(f"no column holds times. Name one with --time: {', '.join(table.cells.columns[:20])}.")


def find_time_part_columns(table: Table, time_column: str) -> list[str]:
    """Return the columns of `table` that complete `time_column`, such as a month for a year or a time for a date."""
    names_by_lowercase = {name.lower(): name for name in table.cells}
    if time_column.lower() == "year":
        layouts = (["month", "day"], ["month"], ["week"], ["quarter"])
        layout = next((layout for layout in layouts if names_by_lowercase.keys() >= set(layout)), [])
        parts = [names_by_lowercase[part] for part in layout]
        return parts + _find_hour_column(table, [time_column, *parts]) if len(parts) == 2 else parts
    if table.cells[time_column].dropna().head(200).astype(str).str.contains(":").any():
        return []
    time_of_day_columns = [
        name
        for name, cells in table.cells.items()
        if name != time_column and estimate_match_fraction(cells, TIME_OF_DAY) > 0.5
    ]
    return time_of_day_columns[:1] or _find_hour_column(table, [time_column])


def _find_hour_column(table: Table, date_columns: list[str]) -> list[str]:
    """Return the hour-number column of a table of hourly measurements, if any. Quantities are summed by day instead."""
    names = [name for name in table.cells if name.lower() in HOUR_HEADERS and name not in date_columns][:1]
    if not names or any(map(_is_quantity_header, table.cells)):
        return []
    time_parts = table.cells[date_columns + names].dropna()
    is_hourly = time_parts.duplicated(date_columns).any() and not time_parts.duplicated().any()
    return names if is_hourly and pd.to_numeric(time_parts[names[0]], errors="coerce").isin(range(25)).all() else []


def may_be_time_part(name: str) -> bool:
    """Return whether the header `name` suggests a component of a date or a time."""
    return name.lower() in _DATE_PART_HEADERS | HOUR_HEADERS or bool(split_header_words(name) & _TIME_WORDS)


def find_constant_id_column(table: Table, names: list[str], value_columns: list[str]) -> list[str]:
    """Find a constant column that names the only series of a table with one row per time.

    Args:
        table: The data rows.
        names: The columns that have no role yet.
        value_columns: The value columns that the user named, if any.

    Returns:
        A list of that column, or an empty list.
    """
    id_columns = [name for name in names if is_item_header(name) and table.cells[name].astype("str").nunique() == 1]
    other_names = [name for name in names if name not in id_columns]
    return id_columns[:1] if id_columns and len(value_columns or find_channel_columns(table, other_names)) == 1 else []


def is_item_header(name: str) -> bool:
    """Return whether the header `name` suggests an identifier of a product, store or series."""
    words = split_header_words(name)
    return bool(words & _ITEM_WORDS or (words and words <= _KEY_WORDS)) and not words & (QUANTITY_WORDS | _MONEY_WORDS)


def find_channel_columns(table: Table, names: list[str]) -> list[str]:
    """Return the columns among `names` that are series of the wide `table`.

    A partly numeric column is included, so that its other cells are reported as errors.
    """
    return [
        name
        for name in names
        if estimate_match_fraction(table.cells[name], NUMBER) > 0.1
        and name.lower() not in _DATE_PART_HEADERS
        and not (name.lower().startswith(("unnamed", "index", "#")) and _is_evenly_spaced(table.cells[name]))
    ]


def find_id_column(table: Table, names: list[str]) -> list[str]:
    """Return a list of the column among `names` that identifies the series of the long `table`, or an empty list."""
    varying_columns = [
        name
        for name in names
        if not split_header_words(name) & _TRANSACTION_WORDS and _has_multiple_values(table.cells[name])
    ]
    item_columns = list(filter(is_item_header, varying_columns))
    text_columns = [
        name
        for name in varying_columns
        if not item_columns and _is_text_column(table.cells[name]) and not split_header_words(name) & _DATE_PART_HEADERS
    ]
    # If no column varies, a constant item column still names the only series.
    candidates = item_columns or text_columns or list(filter(is_item_header, names))[:1]
    if not all(_is_one_to_one(table, candidates[0], other) for other in candidates[1:]):
        raise table.make_error(f"several columns could name the series. Choose with --id: {', '.join(candidates)}.")
    return candidates[:1]


def _is_text_column(column: pd.Series) -> bool:
    return all(estimate_match_fraction(column, pattern) <= 0.5 for pattern in (NUMBER, DATE, TIME_OF_DAY))


def _has_multiple_values(column: pd.Series) -> bool:
    return any(cells.astype("str").nunique() > 1 for cells in (column.iloc[:1000], column))


def _is_one_to_one(table: Table, first: str, second: str) -> bool:
    """Return whether two columns determine each other, as a product code and a product name do."""
    pairs = table.cells[[first, second]].drop_duplicates()
    return pairs[first].is_unique and pairs[second].is_unique


def find_value_column(table: Table, names: list[str]) -> list[str]:
    """Return a list of the column among `names` to forecast in the long `table`; empty if rows can only be counted."""
    numeric = [name for name in find_channel_columns(table, names) if not split_header_words(name) & _KEY_WORDS]
    label_words = _TRANSACTION_WORDS | _ITEM_WORDS
    numeric = [
        name
        for name in numeric
        if split_header_words(name) & (QUANTITY_WORDS | _MONEY_WORDS) or not split_header_words(name) & label_words
    ]
    quantity_columns = list(filter(_is_quantity_header, numeric))
    candidates = quantity_columns or [name for name in numeric if name.lower() in _VALUE_HEADERS] or numeric
    if len(candidates) > 1 or any(split_header_words(name) & _MONEY_WORDS for name in candidates):
        raise table.make_error(
            f"choose what to forecast with --value: {', '.join(candidates)}. Or count the rows with --count."
        )
    return candidates


def _is_quantity_header(name: str) -> bool:
    return bool(split_header_words(name) & QUANTITY_WORDS and not split_header_words(name) & _MONEY_WORDS)


def is_value_header(name: str) -> bool:
    """Return whether the header `name` suggests a quantity or a forecast target."""
    return _is_quantity_header(name) or name.lower() in _VALUE_HEADERS


def _is_evenly_spaced(column: pd.Series) -> bool:
    steps = pd.to_numeric(column, errors="coerce").dropna().sort_values().diff().dropna()
    return len(steps) > 1 and steps.nunique() == 1 and steps.iloc[0] > 0
