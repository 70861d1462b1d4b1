"""Aggregate `Records` into series on one regular time axis."""

from contextlib import suppress

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype
from pandas.tseries.offsets import Tick

from zoo.config.reading import Kind
from zoo.errors import InputError
from zoo.io.checks import diagnostics
from zoo.io.checks.file_overlap import check_file_overlap
from zoo.io.checks.row_counts import count_rows
from zoo.io.checks.size_limits import check_size_limits
from zoo.io.dataset import Dataset, build_dataset_fields
from zoo.io.inference.series_kind import infer_kind
from zoo.io.parsing.cells import factorize_cells, to_labels
from zoo.io.records import ID_SEPARATOR, Records
from zoo.io.time_axis.grid import TimeGrid, build_grid, infer_grid, is_regular
from zoo.io.time_axis.incomplete_period import is_last_period_incomplete
from zoo.io.time_axis.timezones import FixedOffsetClock


def build_dataset(name: str, records: Records, default_kind: Kind | None = None) -> Dataset:
    """Aggregate rows by series and period: demand is summed, and measurements are averaged.

    Args:
        name: The dataset's name.
        records: The parsed rows.
        default_kind: The kind of a table with one row per series and time; None infers it from the values.
    """
    table, options = records.table, records.options
    id_codes = np.zeros(len(records.times), int) if records.ids is None else records.ids.cat.codes.to_numpy(int)
    id_count = 1 if records.ids is None else len(records.ids.cat.categories)
    kind, has_duplicates = _resolve_kind(records, id_codes, default_kind)
    (axis, positions), clock = _select_grid_and_clock(records, kind, has_duplicates)
    check_size_limits(table, id_count * records.values.shape[1], len(axis), records.covariates.shape[1])
    row_bins, is_demand = id_codes * len(axis) + positions, kind == "demand"

    def aggregate_column(column: pd.Series, use_sum: bool) -> np.ndarray:
        """Return [periods, ids]: the sum or the mean of the rows in each bin, and NaN for an empty bin."""
        valid = column.notna().to_numpy() & (positions >= 0)
        bins, numbers = (row_bins, column.to_numpy()) if valid.all() else (row_bins[valid], column.to_numpy()[valid])
        row_counts, sums = (np.bincount(bins, weights, len(axis) * id_count) for weights in (None, numbers))
        return (sums / np.where(row_counts > 0, 1 if use_sum else row_counts, np.nan)).reshape(id_count, len(axis)).T

    values = np.vstack([aggregate_column(column, is_demand).T for _, column in records.values.items()]).T
    observed_periods = np.flatnonzero(~np.isnan(values).all(1))
    if not len(observed_periods):
        raise table.make_error("every value is missing.")
    first, last = observed_periods[[0, -1]]
    values, history_axis, extended_axis = values[first : last + 1], axis[first : last + 1], axis[first:]
    ids = _build_series_names(records)
    series_id_codes = np.tile(np.arange(id_count), records.values.shape[1])

    def build_covariate(column: str, times: pd.Index) -> pd.DataFrame:
        """Forward-fill `column` over `times`, but not past a series' last value beyond the history."""
        numbers = aggregate_column(records.covariates[column], use_sum=False)[first:, series_id_codes][: len(times)]
        frame = pd.DataFrame(numbers, times, ids)
        known_periods = np.flatnonzero(~np.isnan(numbers).all(1))
        if not len(known_periods):
            raise table.make_error("it has no values.", column=column)
        is_past_end = frame.bfill().isna() & (np.arange(len(frame)) >= len(history_axis))[:, None]
        return frame.ffill().mask(is_past_end).iloc[: max(len(history_axis), known_periods[-1] + 1)]

    is_missing = np.isnan(values)
    has_started = np.maximum.accumulate(values > 0 if is_demand else ~is_missing)
    counts, notes = count_rows(records, positions, last, is_demand)
    counts = counts._replace(
        filled=int((is_missing & has_started).sum()), floored=int((values < 0).sum()) if is_demand else 0
    )
    if is_demand:
        np.fmax(values, 0, out=values)
        values[~has_started] = np.nan
    frame = pd.DataFrame(values, history_axis, ids, copy=False)

    has_value = records.values.notna().any(axis=1).to_numpy()
    timestamps = (records.clock_times if clock else records.times)[has_value]
    is_incomplete = is_last_period_incomplete(timestamps, positions[has_value], axis)
    warnings = diagnostics.report_sentinel_values(records, is_demand)
    warnings += diagnostics.report_rounded_ids(ids) + diagnostics.report_similar_ids(ids)
    if is_demand:
        warnings += diagnostics.report_cancelled_transactions(records)
        warnings += [] if is_incomplete else diagnostics.report_final_demand_drop(frame)
    static = _build_static_table(records).iloc[series_id_codes].set_axis(ids)
    past = {column: build_covariate(column, history_axis) for column in options.past}
    future = {column: build_covariate(column, extended_axis) for column in options.future}
    return Dataset(
        name,
        **build_dataset_fields(frame, static, past, future),
        reading=options.to_read_options(kind=kind),
        counts=counts,
        time_range=(timestamps.min(), timestamps.max()) if is_datetime64_any_dtype(timestamps) else None,
        notes=notes,
        suspects=tuple(warnings),
        clock=clock,
        incomplete_period=frame.iloc[-1].copy() if is_incomplete else None,
    )


def _resolve_kind(records: Records, id_codes: np.ndarray, default_kind: Kind | None) -> tuple[Kind, bool]:
    """Return the kind, and whether a series has several rows for one time, which only demand allows."""
    table = records.table
    time_codes, unique_times = pd.factorize(records.clock_times)
    row_keys = pd.Series(id_codes * len(unique_times) + time_codes, records.times.index)
    check_file_overlap(records, row_keys)
    # Sorting is faster than hashing here.
    duplicate_fraction = np.count_nonzero(np.diff(np.sort(row_keys.to_numpy())) == 0) / len(row_keys)
    kind = records.options.kind or infer_kind(records, duplicate_fraction, default_kind)
    if kind == "measurement" and duplicate_fraction:
        line = row_keys.duplicated().idxmax()
        time, first_location = records.times[line], table.format_location((row_keys == row_keys[line]).idxmax())
        hint = "To tell series apart use --id, and to add up sales, --kind demand"
        if isinstance(time, pd.Timestamp) and time != time.normalize() and time.hour < 4 and not records.clock:
            hint = f"If the clocks went back then, name the zone, as in --timezone Europe/Berlin. {hint}"
        raise table.make_error(f"the time {time} repeats that of {first_location}. {hint}.", line)
    return kind, bool(duplicate_fraction)


def _select_grid_and_clock(
    records: Records, kind: Kind, has_duplicates: bool
) -> tuple[TimeGrid, FixedOffsetClock | None]:
    """Use the fixed-offset clock for periods of up to an hour, and for sub-daily ones that all rows align with."""
    if records.clock:
        with suppress(InputError):
            axis, _ = grid = _select_grid(records, records.clock_times, kind, has_duplicates)
            if isinstance(axis.freq, Tick) and (
                axis.freq <= pd.Timedelta(hours=1) or records.clock_times.isin(axis).all()
            ):
                return grid, records.clock
    return _select_grid(records, records.times, kind, has_duplicates), None


def _select_grid(records: Records, times: pd.Series, kind: Kind, has_duplicates: bool) -> TimeGrid:
    table = records.table
    if records.options.freq:
        return build_grid(table, times, records.options.freq)
    if kind == "measurement" or not is_datetime64_any_dtype(times):
        return infer_grid(table, times)
    # Transactions have timestamps to the minute, so their periods are days or coarser.
    time_codes, unique_times = factorize_cells(times)
    id_count = 1 if records.ids is None else len(records.ids.cat.categories)
    is_aggregated = not has_duplicates and 2 * len(times) > id_count * len(unique_times)
    is_hour_aligned = bool((unique_times.dt.floor("h") == unique_times).all())
    days = unique_times.dt.normalize()
    candidates = (unique_times, days) if is_aggregated or is_hour_aligned else (days,)
    regular_times = next((candidate for candidate in candidates if is_regular(table, candidate)), None)
    axis, positions = (
        build_grid(table, unique_times, "D") if regular_times is None else infer_grid(table, regular_times)
    )
    return TimeGrid(axis, positions[time_codes])


def _build_series_names(records: Records) -> pd.Index:
    if records.ids is None:
        return pd.Index(records.values.columns, dtype="str")
    ids = records.ids.cat.categories.astype("str")
    if records.values.shape[1] == 1:
        return ids
    return pd.Index([f"{label}{ID_SEPARATOR}{column}" for column in records.values for label in ids], dtype="str")


def _build_static_table(records: Records) -> pd.DataFrame:
    """Return the static columns as text, a row per id. A column must be constant within each id."""
    if records.ids is None:
        return pd.DataFrame(index=[0])
    static = pd.DataFrame(index=records.ids.cat.categories)
    for name in records.options.static:
        labels = to_labels(records.table.cells[name])
        pairs = pd.DataFrame({"id": records.ids, "label": labels}).dropna().drop_duplicates()
        if (is_conflict := pairs["id"].duplicated()).any():
            line = is_conflict.idxmax()
            series_id, label = pairs.loc[line]
            first_label = pairs["label"][pairs["id"] == series_id].iloc[0]
            raise records.table.make_error(
                f"{series_id!r} has {label!r} here but {first_label!r} before, so this is not static.", line, name
            )
        static[name] = pairs.set_index(pairs["id"].astype("str"))["label"].reindex(static.index).fillna("")
    return static
