"""Parse a column of cells as timestamps."""

import re
import warnings
from datetime import date
from functools import partial

import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from zoo.io.parsing.cells import parse_unique_cells, to_labels, to_text
from zoo.io.parsing.date_order import check_swapped_dates, infer_date_order
from zoo.io.parsing.patterns import (
    DATE,
    HOUR_HEADERS,
    ISO_WEEK,
    MONTH_NAMES,
    TIME_HEADER,
    UTC_OFFSET,
    WEEK_THEN_YEAR,
    WEEKDAY,
    YEAR_LAST_DATE,
    ZONE_NAME,
    split_header_words,
)
from zoo.io.table import Table

_POSSIBLE_YEAR_HEADER = re.compile(r"year|yr|jahr|ann|año|date|datum|time|period|^ds$|^index$|^unnamed", re.I)
_WEEK_WORDS = {"week", "yearweek", "wk", "kw", "woche", "kalenderwoche", "semaine", "semana"}
_FORMAT_REWRITES = {
    r"^(\d{4})[mM]": r"\1-",
    r"^(\d{4}) ([qQ])": r"\1\2",
    r"^([qQ]\d)[-/ ]?(\d{4})$": r"\2\1",
    r"^(\d\d)\.(\d{4})$": r"\2-\1",
    r"^(\d{4})\. ?(\d+)\. ?(\d+)\.?": r"\1-\2-\3",
    r"^(\d{4})年(\d+)月$": r"\1-\2",
    r"^(\d{4})年(\d+)月(\d+)日": r"\1-\2-\3",
}
_ENGLISH_MONTHS = {name: month for month, names in MONTH_NAMES.items() for name in names.split()}
_MAX_YEARS_AHEAD = 10
"""A two-digit year expands to the latest matching year that is at most this far in the future."""


def parse_timestamps(
    table: Table, time_column: str, part_columns: list[str], order: str | None
) -> tuple[str, pd.DataFrame]:
    """Parse the time of each row, with one date order for the whole column.

    Args:
        table: The cells.
        time_column: The column with the date, or with its first component.
        part_columns: Columns with the remaining components, such as the month or the time of day.
        order: "dmy", "mdy" or "ymd"; None infers it.

    Returns:
        The date order ("" if the format is unambiguous), and a frame indexed by line. Its column `written` has the
        times as written, with NaT for unparsable cells. It also has a column `utc` if any time has an offset.
    """
    candidates = _parse_candidates(_join_time_parts(table, time_column, part_columns), order)
    order = infer_date_order(
        table, time_column, {order: timestamps["written"] for order, timestamps in candidates.items()}
    )
    if order:
        check_swapped_dates(table, time_column, candidates[order]["written"])
    return order, candidates[order]


def _join_time_parts(table: Table, time_column: str, part_columns: list[str]) -> pd.Series:
    """Concatenate `time_column` with the `part_columns` that hold the other components of each time."""
    timestamps = table.cells[time_column]
    for name in part_columns:
        separator = {"month": "-", "day": "-", "week": "-W", "quarter": "-Q"}.get(name.lower(), " ")
        part = to_labels(table.cells[name]).str.lstrip("QW").fillna("")
        if name.lower() in HOUR_HEADERS and (hours := pd.to_numeric(part, errors="coerce")).notna().any():
            part = (to_labels(hours - (hours.max() == 24)) + ":00").fillna("")  # hour 1 of 24 starts at midnight
        timestamps = to_labels(timestamps) + separator + (part.str.replace(r"^(\d+)\.(\d\d)\.", r"\1:\2:", regex=True))
    return timestamps.rename(time_column)


def _parse_candidates(column: pd.Series, order: str | None) -> dict[str, pd.DataFrame]:
    """Parse `column` under each possible date order."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return {"": column.dt.to_timestamp().to_frame("written")}
    if is_datetime64_any_dtype(column):
        utc_column = {} if column.dt.tz is None else {"utc": column.dt.tz_convert(None)}
        return {"": pd.DataFrame({"written": column.dt.tz_localize(None), **utc_column})}
    return parse_unique_cells(column, partial(_parse_text_candidates, order))


def _parse_text_candidates(order: str | None, column: pd.Series) -> dict[str, pd.DataFrame]:
    text = _rewrite_weeks_and_fiscal_years(to_text(column), str(column.name))
    date_text = text[text.str.fullmatch(DATE)].str.replace(f"(?i)^{WEEKDAY}", "", regex=True)
    if 2 * len(date_text) < len(text):
        numbers = pd.to_numeric(text.str.replace(r"^(\d{5}),", r"\1.", regex=True), errors="coerce")
        return {"": _parse_numeric_times(numbers.dropna(), str(column.name))}
    orders = ["dmy", "mdy"] if date_text.str.match(YEAR_LAST_DATE).any() else [""]
    if len(date_text) and date_text.str.match(r"\d\d[-/.]\d\d[-/.]\d\d\b").all():
        orders.append("ymd")
    return {
        candidate: _parse_normalized_dates(_normalize_dates(date_text, candidate))
        for candidate in ([order] if order in orders else orders)
    }


def _rewrite_weeks_and_fiscal_years(text: pd.Series, header: str) -> pd.Series:
    """Rewrite cells that would parse as months: 2024-07 under the `header` Week, and the fiscal year 2010/11."""
    if split_header_words(header) & _WEEK_WORDS:
        text = text.str.replace(r"^((?:19|20)\d\d)[-/.]?([0-5]\d)$", r"\1-W\2", regex=True)
        return text.str.replace(r"^(\d\d?)[-/.](\d{4})$", r"\2-W\1", regex=True)
    year_ranges = text[text.str.fullmatch(r"\d{4}[-/](?:\d\d){1,2}")]
    if len(year_ranges) > 1 and all((int(years[:4]) + 1) % 100 == int(years[-2:]) for years in year_ranges):
        return text.mask(text.index.isin(year_ranges.index), year_ranges.str[:4] + "-01")
    return text


def _normalize_dates(text: pd.Series, order: str) -> pd.Series:
    """Rewrite the dates in `text` to unambiguous formats, so that pandas does not guess the order cell by cell."""
    max_year = date.today().year + _MAX_YEARS_AHEAD

    def expand_year(year: str) -> str:
        return year if len(year) == 4 else str(max_year - (max_year - int(year)) % 100)

    year, month, day = ((order or "mdy").index(part) + 1 for part in "ymd")
    if text.str.match(r"\d{4}-(?:0\d|1[0-2])").all():
        return text
    text = text.str.replace(f"(?i)^{WEEK_THEN_YEAR}$", r"\2-W\1", regex=True)
    if text.str.fullmatch(ISO_WEEK, case=False).all():
        mondays = pd.to_datetime(text.str.replace(r"\D+", " ", regex=True) + " 1", format="%G %V %u", errors="coerce")
        return mondays.dropna().astype("str")
    if text.str.contains(r"[^\W\d]{3}|[äéû]").any():
        text = text.str.replace(
            r"([^\W\d]+)\.?", lambda match: _ENGLISH_MONTHS.get(match[1].lower(), match[0]), regex=True
        )
        short_year_pattern = r"^((?:\d\d?[-/ .]*)?[A-Za-z]{3})[-/,' ]*(\d\d)(?=$|,? \d\d?:)"
        text = text.str.replace(short_year_pattern, lambda match: f"{match[1]} {expand_year(match[2])}", regex=True)
    text = text.str.replace(
        YEAR_LAST_DATE, lambda match: f"{expand_year(match[year])}-{match[month]}-{match[day]}", regex=True
    )
    for pattern, replacement in _FORMAT_REWRITES.items():
        text = text.str.replace(pattern, replacement, regex=True)
    return text[~text.str.match(r"\d{4}[-/.](?:1[3-9]|[2-9]\d)")]  # pandas would swap month 13 with the day


def _parse_normalized_dates(text: pd.Series) -> pd.DataFrame:
    text = text.str.replace(f"(?i){ZONE_NAME}$", "", regex=True)  # ambiguous abbreviations: use local time
    local = text.str.replace(rf"(?i)(:\d\d(?:\.\d+)?){UTC_OFFSET}$", r"\1", regex=True)
    is_end_of_day = local.str.contains(r"[ T]24:00(?::00)?$")  # meters write the next midnight as 24:00
    written = _parse_as_utc(local.mask(is_end_of_day, local[is_end_of_day].str.replace("24:00", "00:00")))
    timestamps = pd.DataFrame({"written": written + is_end_of_day * pd.Timedelta(days=1)})
    return timestamps if local.equals(text) else timestamps.assign(utc=_parse_as_utc(text[local != text]))


def _parse_as_utc(text: pd.Series) -> pd.Series:
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    if times.isna().any():
        with warnings.catch_warnings(action="ignore"):
            times = times.fillna(pd.to_datetime(text[times.isna()], format="mixed", errors="coerce", utc=True))
    return times.dt.tz_localize(None)


def _parse_numeric_times(numbers: pd.Series, header: str) -> pd.DataFrame:
    """Parse `numbers` as compact dates, spreadsheet serial days or Unix times. Other integers stay step numbers."""

    def is_in_range(low: float, high: float) -> bool:
        return bool(numbers.between(low, high).all())

    def parse_digits(date_format: str) -> pd.Series:
        return pd.to_datetime(numbers.astype("int64").astype(str), format=date_format, errors="coerce")

    is_integer = bool((numbers % 1 == 0).all())
    for year_factor, date_format in ((10**4, "%Y%m%d"), (10**2, "%Y%m"), (1, "%Y")):
        may_be_date = is_integer and (year_factor > 1 or _POSSIBLE_YEAR_HEADER.search(header))
        if may_be_date and is_in_range(1500 * year_factor, 2300 * year_factor):
            return parse_digits(date_format).to_frame("written")
    for year_factor, date_format in ((10**6, "%Y%m%d%H"), (10**8, "%Y%m%d%H%M"), (10**10, "%Y%m%d%H%M%S")):
        if is_integer and is_in_range(1800 * year_factor, 2100 * year_factor):
            times = parse_digits(date_format)
            if times.notna().mean() > 0.9:  # else they are Unix times
                return times.to_frame("written")
    if TIME_HEADER.search(header) and is_in_range(10_000, 80_000):  # spreadsheet serial days
        return pd.to_datetime(numbers, unit="D", origin="1899-12-30").dt.round("s").to_frame("written")
    for unit, units_per_second in (("s", 1), ("ms", 1000)):
        if is_in_range(1e8 * units_per_second, 5e9 * units_per_second):
            return pd.DataFrame(dict.fromkeys(["written", "utc"], pd.to_datetime(numbers, unit=unit)))
    return numbers[(numbers % 1 == 0) & (numbers.abs() < 2**53)].to_frame("written")
