"""Parse a table's rows into times, ids and numbers, before they are aggregated on a time axis."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype

from zoo.config.reading import ReadOptions
from zoo.io.argument_validation import resolve_timezone
from zoo.io.inference import column_roles, summary_rows
from zoo.io.parsing import dates
from zoo.io.parsing.cells import to_labels, to_text
from zoo.io.parsing.numbers import parse_numbers
from zoo.io.table import Table
from zoo.io.time_axis.grid import is_regular
from zoo.io.time_axis.timezones import FixedOffsetClock, to_fixed_offset_times, to_local_times

ID_SEPARATOR = "/"


@dataclass(frozen=True)
class Records:
    """The parsed rows of a table. All series and frames are indexed by line, in file order.

    Attributes:
        table: The cells of the data rows.
        options: The read options, completed with the inferred columns.
        times: Local times, or integer steps.
        clock_times: The times on `clock`; equal to `times` without one.
        clock: The fixed-offset clock of sub-daily times whose UTC offset is known.
        ids: Categorical series ids; None in a wide table, where each value column is a series.
        values: The value columns, as float64.
        covariates: The past and future covariate columns, as float64.
        skipped_rows: The cells of notes and totals.
        unused_columns: The columns of a wide table that are not series.
    """

    table: Table
    options: ReadOptions
    times: pd.Series
    clock_times: pd.Series
    clock: FixedOffsetClock | None
    ids: pd.Series | None
    values: pd.DataFrame
    covariates: pd.DataFrame
    skipped_rows: pd.DataFrame
    unused_columns: list[str]


def parse_records(table: Table, options: ReadOptions) -> Records:
    """Parse the rows of `table`, and infer the column roles and formats that `options` leaves unset."""
    table = table.filter_rows(table.cells.notna().any(axis=1))
    if table.cells.empty:
        raise table.make_error("it has no rows of data.")
    time_column = table.resolve_columns([options.time])[0] if options.time else column_roles.find_time_column(table)
    part_columns = column_roles.find_time_part_columns(table, time_column)
    order, timestamps = dates.parse_timestamps(table, time_column, part_columns, options.date_order)
    has_time = timestamps["written"].notna()
    if not has_time.any():
        line = table.cells[time_column].notna().idxmax()
        cell = table.cells[time_column][line]
        raise table.make_error(f"{cell!r:.60} is not a time. Write 2024-01-31, or give --time.", line, time_column)
    data, timestamps = table.filter_rows(has_time), timestamps if has_time.all() else timestamps[has_time]
    zone = options.timezone and resolve_timezone(options.timezone)
    if zone and not is_datetime64_any_dtype(timestamps["written"]):
        raise table.make_error("--timezone needs dates, but the times are plain numbers.")

    times, (clock_times, clock) = to_local_times(timestamps, zone), to_fixed_offset_times(data, timestamps, zone)
    options = options.to_read_options(time=time_column, date_order=order or options.date_order, timezone=zone)
    options, unused_columns = _assign_column_roles(data, options, part_columns, times, clock_times)
    numbers = parse_numbers(data, [*options.value, *options.past, *options.future], options.decimal, options.missing)
    values = numbers[list(options.value)] if options.value else pd.DataFrame({"count": 1.0}, data.cells.index)
    skipped_rows = table.cells[~has_time]
    ids = _parse_ids(data, list(options.id)) if options.id else None
    _check_untimed_rows(table.filter_rows(~has_time), options, values, ids)
    if ids is not None and zone:
        clock_times, clock = to_fixed_offset_times(data, timestamps, zone, ids)
    if ids is not None and (is_total := summary_rows.find_total_rows(ids, times, values)).any():
        skipped_rows, data = pd.concat([skipped_rows, data.cells[is_total]]).sort_index(), data.filter_rows(~is_total)
        times, clock_times, values, numbers = (rows[~is_total] for rows in (times, clock_times, values, numbers))
        ids = ids[~is_total].cat.remove_unused_categories()
    non_empty_lines = {line for _, column in skipped_rows.items() for line in to_text(column).index}
    skipped_rows = skipped_rows.reindex(sorted({*non_empty_lines, *table.unloaded_lines}))
    covariates = numbers[[*options.past, *options.future]]
    return Records(data, options, times, clock_times, clock, ids, values, covariates, skipped_rows, unused_columns)


def _assign_column_roles(
    data: Table, options: ReadOptions, part_columns: list[str], times: pd.Series, clock_times: pd.Series
) -> tuple[ReadOptions, list[str]]:
    """Return `options` with each role resolved to the table's column names, and a wide table's unused columns."""
    requested = options.model_dump(include={"id", "value", "static", "past", "future"})
    roles = {role: data.resolve_columns(names) for role, names in requested.items()}
    assigned = [options.time, *part_columns, *roles["id"], *roles["value"], *roles["past"], *roles["future"]]
    if repeated := [name for name in assigned if assigned.count(name) > 1]:
        raise data.make_error(f"the column {repeated[0]!r} is given two roles.")
    if options.count and roles["value"]:
        raise data.make_error("--count counts rows, so it cannot go with --value.")
    unassigned = [name for name in data.cells if name not in assigned and name not in roles["static"]]

    has_one_row_per_time, unused_columns = False, []
    if not roles["id"]:
        has_one_row_per_time = clock_times.is_unique and (
            len(times) < 3 or is_regular(data, times) or is_regular(data, clock_times)
        )
        roles["id"] = (
            column_roles.find_constant_id_column(data, unassigned, roles["value"])
            if has_one_row_per_time
            else column_roles.find_id_column(data, unassigned)
        )
    unassigned, is_wide = [name for name in unassigned if name not in roles["id"]], not roles["id"]
    if not roles["value"] and not options.count:
        roles["value"] = (
            column_roles.find_channel_columns(data, unassigned)
            if is_wide
            else column_roles.find_value_column(data, unassigned)
        )
        if is_wide and not roles["value"] and has_one_row_per_time:
            raise data.make_error(
                f"no column of numbers stands beside the time column {options.time!r}. "
                "Use --value, or --count with --id."
            )
        if is_wide:
            roles["value"].sort(key=lambda name: name.upper() == "OT")  # the long-horizon target goes last
            unused_columns = [
                name for name in unassigned if name not in roles["value"] and not name.startswith("unnamed")
            ]
    if is_wide and roles["static"]:
        raise data.make_error("--static describes the series of a long table. Name their column with --id.")
    return options.to_read_options(count=not roles["value"], **roles), unused_columns


def _check_untimed_rows(untimed: Table, options: ReadOptions, values: pd.DataFrame, ids: pd.Series | None) -> None:
    """Raise if a row without a valid time, in `untimed`, is data rather than a note or a total."""
    if untimed.cells.empty:
        return
    time_column, value_columns = str(options.time), list(options.value)
    series_ids = pd.Index([]) if ids is None else ids.cat.categories
    is_data = summary_rows.find_data_rows(untimed.cells, time_column, value_columns, list(options.id), series_ids)
    if not is_data.any():
        return
    line = is_data.idxmax()
    time_cell = untimed.cells[time_column][line]
    if pd.isna(time_cell) and is_data.sum() == 1 and value_columns and not options.id:
        sums = parse_numbers(untimed.filter_rows(is_data), value_columns, options.decimal, options.missing)
        if summary_rows.matches_column_sums(values.to_numpy(), sums.to_numpy()[0]):  # an unlabelled total
            return
    message = "the cell is empty." if pd.isna(time_cell) else f"{time_cell!r} is not a time like the others."
    raise untimed.make_error(message, line, time_column)


def _parse_ids(table: Table, names: list[str]) -> pd.Series:
    """Join the columns `names` into one categorical id per row, with sorted categories."""
    codes, labels = _factorize_labels(table, names[0])
    for name in names[1:]:
        column_codes, column_labels = _factorize_labels(table, name)
        codes, pair_codes = pd.factorize(codes * len(column_labels) + column_codes)
        labels = (
            labels[pair_codes // len(column_labels)] + ID_SEPARATOR + column_labels[pair_codes % len(column_labels)]
        )
    if (is_duplicate := labels.duplicated()).any():
        line = table.cells.index[(codes == is_duplicate.argmax()).argmax()]
        raise table.make_error(f"two different series would both be called {labels[is_duplicate][0]!r}.", line)
    ids = pd.Categorical.from_codes(codes, labels, validate=False)
    return pd.Series(ids.reorder_categories(labels.sort_values()), table.cells.index)


def _factorize_labels(table: Table, name: str) -> tuple[np.ndarray, pd.Index]:
    """Return each row's code in the column `name`, and the label of each code."""
    codes, cells = pd.factorize(table.cells[name], use_na_sentinel=False)
    label_codes, labels = pd.factorize(to_labels(pd.Series(cells)))
    codes = label_codes[codes]
    if (codes < 0).any():
        raise table.make_error(
            "the id is empty. Fill it in, or delete the row.", table.cells.index[codes.argmin()], name
        )
    return codes, labels
