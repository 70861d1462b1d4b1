"""Infer the order of day, month and year from a whole column of dates."""

import pandas as pd

from zoo.errors import InputError
from zoo.io.parsing.patterns import YEAR_LAST_DATE
from zoo.io.table import Table
from zoo.io.time_axis.grid import infer_grid


def infer_date_order(table: Table, time_column: str, candidates: dict[str, pd.Series]) -> str:
    """Return the order that parses the most cells; in a tie, the only one that gives regular dates.

    Args:
        table: The source, for error locations.
        time_column: The name of the parsed column.
        candidates: The parsed times under each order ("dmy", "mdy", "ymd", or "" if the format is unambiguous).
    """
    preferred = _select_most_parsed(
        {order: times for order, times in candidates.items() if order != "ymd"} or candidates
    )
    if "ymd" in candidates.keys() - preferred.keys() and "ymd" in _select_most_parsed(candidates):
        # Almost any date like 31/01/24 also parses as "ymd", so that order needs positive evidence.
        ymd_coverage = _compute_grid_coverage(table, candidates["ymd"])
        other_coverage = max(_compute_grid_coverage(table, times) for times in preferred.values())
        if ymd_coverage > other_coverage:
            return "ymd"
        ymd_span = _compute_span_seconds(candidates["ymd"])
        is_ymd_shortest = not any(_compute_span_seconds(times) <= ymd_span for times in preferred.values())
        if ymd_coverage == other_coverage and (ymd_coverage or is_ymd_shortest):
            preferred = _select_most_parsed(candidates)
    candidates = preferred
    if not _are_all_equal(candidates):
        regular = {order: times for order, times in candidates.items() if _compute_grid_coverage(table, times)}
        candidates = regular or candidates
    if _are_all_equal(candidates):
        return next(iter(candidates))
    line = (pd.DataFrame(candidates).drop_duplicates().nunique(axis=1) > 1).idxmax()
    alternatives = " or ".join(
        f"{times[line]:%d %B %Y} (--date-order {order})" for order, times in candidates.items() if pd.notna(times[line])
    )
    raise table.make_error(f"the date may be {alternatives}.", line, time_column)


def check_swapped_dates(table: Table, time_column: str, times: pd.Series) -> None:
    """Raise if a spreadsheet swapped day and month in `times`, the parsed `time_column` of `table`.

    A spreadsheet in another locale converts the dates whose day is at most 12, and leaves the others as text.
    """
    cells = table.cells[time_column][times.notna()].drop_duplicates()
    is_text, times = cells.astype("str").str.strip().str.match(YEAR_LAST_DATE), times[cells.index]
    converted = times[~is_text & (times.dt.day != times.dt.month)]
    if converted.empty or not is_text.any() or (is_text != (times.dt.day > 12)).any():
        return
    swapped = pd.to_datetime(converted.dt.strftime("%Y-%d-%m"))
    restored = pd.concat([swapped, times.drop(converted.index)])
    if _compute_span_seconds(restored.dt.normalize()) <= _compute_span_seconds(times.dt.normalize()):
        raise table.make_error(
            f"a spreadsheet seems to have made {converted.iloc[0]:%d %B %Y} of {swapped.iloc[0]:%d %B %Y}, since only "
            f"the days after the 12th are still written like {cells[is_text].iloc[0]!r}. "
            "Use the file that it was given.",
            converted.index[0],
            time_column,
        )


def _select_most_parsed(candidates: dict[str, pd.Series]) -> dict[str, pd.Series]:
    max_count = max(times.count() for times in candidates.values())
    return {order: times for order, times in candidates.items() if times.count() == max_count}


def _are_all_equal(candidates: dict[str, pd.Series]) -> bool:
    first, *others = candidates.values()
    return all(map(first.equals, others))


def _compute_grid_coverage(table: Table, times: pd.Series) -> float:
    """Return the fraction of their inferred grid that the dates of `times` cover; 0 if they are irregular."""
    days = times.dropna().dt.normalize().drop_duplicates()
    try:
        return len(days) / len(infer_grid(table, days).axis)
    except InputError:
        return 0


def _compute_span_seconds(times: pd.Series) -> float:
    return float((times.max() - times.min()).total_seconds())
