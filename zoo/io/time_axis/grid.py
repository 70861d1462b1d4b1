"""Build the regular time axis of a table, and map each row to a period of it."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api.types import is_datetime64_any_dtype
from pandas.tseries import offsets
from pandas.tseries.frequencies import to_offset

from zoo.errors import InputError
from zoo.io.argument_validation import parse_frequency
from zoo.io.checks.size_limits import check_size_limits
from zoo.io.table import Table

_START_FREQUENCIES = {offsets.MonthEnd: "MS", offsets.QuarterEnd: "QS", offsets.YearEnd: "YS"}


class TimeGrid(NamedTuple):
    """A regular time axis, and the period of each row.

    Attributes:
        axis: The period labels: dates, or integer steps.
        positions: The index in `axis` of each row; −1 for a row in an incomplete first or last period.
    """

    axis: pd.Index
    positions: np.ndarray


def is_regular(table: Table, times: pd.Series) -> bool:
    """Return whether `infer_grid` finds a grid for these `times` of `table`."""
    try:
        infer_grid(table, times)
    except InputError:
        return False
    return True


def _sort_unique_times(times: pd.Series) -> pd.Series:
    """Return the unique `times` in ascending order, indexed by the line of their first occurrence."""
    return times.drop_duplicates().sort_values()


def infer_grid(table: Table, times: pd.Series) -> TimeGrid:
    """Infer the regular axis that contains all `times`, gaps included.

    Args:
        table: The source, for error locations.
        times: Dates or integer steps, indexed by line.

    Raises:
        InputError: If the times are too few or irregular, or leave most of the axis empty.
    """
    times = _align_weekly_times(times)
    unique_times = _sort_unique_times(times)
    if len(unique_times) < 3:
        raise table.make_error(f"it has {len(unique_times)} distinct times, too few to tell how often they come.")
    ticks, unit = _convert_to_ticks(unique_times)
    step = int(pd.Series(np.diff(ticks)).mode()[0])
    phases = (ticks - ticks[0]) % step
    if (is_off_grid := phases != pd.Series(phases).mode()[0]).any():
        line = unique_times.index[is_off_grid.argmax()]
        raise table.make_error(
            f"the time {unique_times[line]} is off the regular step of the other rows. Mend it, or give --freq.", line
        )
    positions = (ticks - ticks[0]) // step
    if positions[-1] >= 2 * len(unique_times) or np.diff(positions).max() > max(len(unique_times) // 2, 3):
        raise _make_gap_error(table, unique_times, suggest_freq=np.diff(positions).max() < positions[-1] / 4)

    length = int(positions[-1]) + 1
    if unit is None:
        axis = pd.RangeIndex(ticks[0], ticks[0] + length * step, step)
    elif unit == offsets.Micro():
        first_periods = pd.date_range(unique_times.iloc[0], periods=8, freq=pd.Timedelta(microseconds=step))
        freq = to_offset(pd.infer_freq(first_periods))
        axis = pd.date_range(
            unique_times.iloc[0], periods=length, freq=freq, normalize=not isinstance(freq, offsets.Tick)
        )
    else:
        start = unique_times.iloc[0].replace(day=1) if unit == offsets.MonthBegin() else unique_times.iloc[0]
        axis = pd.date_range(start, periods=length, freq=_canonicalize_offset(unit * step, start.month), normalize=True)
    return TimeGrid(axis, positions[np.searchsorted(unique_times.to_numpy(), times.to_numpy())])


def build_grid(table: Table, times: pd.Series, freq: str) -> TimeGrid:
    """Assign `times` to periods of a requested frequency.

    A period is labelled by its start, unless the times already match the labels of `freq`.

    Args:
        table: The source, for error locations.
        times: Dates or integer steps, indexed by line.
        freq: The value of `--freq`: a frequency name, or a step size for integer times.
    """
    if not is_datetime64_any_dtype(times):
        return _build_step_grid(table, times, freq)
    offset = parse_frequency(freq)
    times = _align_weekly_times(times) if isinstance(offset, offsets.Week) else times
    unique_times = _sort_unique_times(times)
    _check_no_outlier_time(table, unique_times)
    first, last = unique_times.iloc[0], unique_times.iloc[-1]
    _check_data_not_coarser(table, unique_times, offset)
    if isinstance(offset, offsets.Tick):
        is_aligned = ((unique_times - first) % pd.Timedelta(offset) == pd.Timedelta(0)).all()
        start = first if is_aligned else first.floor(offset)
        check_size_limits(table, 1, (last - start) // pd.Timedelta(offset) + 1)
        axis = pd.date_range(start, last, freq=offset)
        return TimeGrid(axis, axis.searchsorted(times, side="right") - 1)

    days = unique_times.dt.normalize().drop_duplicates()
    if freq.upper() in ("W", "WEEKLY"):
        offset = offsets.Week(weekday=first.weekday() if days.dt.dayofweek.nunique() == 1 else 0)
    axis = pd.date_range(offset.rollback(first.normalize()), last, freq=offset)
    if days.isin(axis).all():
        return TimeGrid(axis, axis.searchsorted(times, side="right") - 1)
    if isinstance(offset, offsets.BusinessDay):
        line = (~days.isin(axis)).idxmax()
        raise table.make_error(f"{days[line]:%A %Y-%m-%d} is not a business day. Use --freq D.", line)
    if type(offset) in _START_FREQUENCIES:
        return build_grid(table, times, f"{offset.n}{_START_FREQUENCIES[type(offset)]}")

    # Exclude a partly covered first or last period, which would look like a drop in demand.
    median_gap = days.diff().median() if len(days) > 1 else pd.Timedelta(days=1)
    tolerance = max(median_gap, days.diff().quantile(0.9)) if len(days) > 1 else median_gap  # allow for closed days
    begin = int(days.iloc[0] - axis[0] >= tolerance)
    end = len(axis) - int(axis[-1] + offset - days.iloc[-1] > tolerance)
    positions = axis.searchsorted(times, side="right") - 1
    if end <= begin:
        raise table.make_error(f"it does not cover one whole period of --freq {freq}.")
    return TimeGrid(axis[begin:end], np.where(positions < end, positions - begin, -1))


def _align_weekly_times(times: pd.Series) -> pd.Series:
    """Move weekly `times` that a holiday shifted by a few days to the dominant weekday."""
    if not is_datetime64_any_dtype(times) or len(unique_times := _sort_unique_times(times)) < 8:
        return times
    weekday_frequencies = unique_times.dt.dayofweek.value_counts(normalize=True)
    if not 0.8 <= weekday_frequencies.iloc[0] < 1 or unique_times.diff().median() != pd.Timedelta(weeks=1):
        return times
    aligned = times - pd.to_timedelta((times.dt.dayofweek - weekday_frequencies.index[0] + 3) % 7 - 3, unit="D")
    return aligned if aligned.dt.normalize().nunique() == len(unique_times) else times


def _build_step_grid(table: Table, times: pd.Series, freq: str) -> TimeGrid:
    if not freq.isdecimal() or not int(freq):
        raise table.make_error(f"--freq {freq} needs dates, but the times are plain numbers.")
    steps, step = times.to_numpy("int64"), int(freq)
    positions = (steps - steps.min()) // step
    check_size_limits(table, 1, int(positions.max()) + 1)
    return TimeGrid(pd.RangeIndex(steps.min(), steps.max() + 1, step), positions)


def _canonicalize_offset(offset: offsets.BaseOffset, month: int) -> offsets.BaseOffset:
    """Replace an `offset` of 3 or 12 months by the quarterly or yearly one that is anchored at `month`."""
    return {
        "3MS": offsets.QuarterBegin(startingMonth=(month - 1) % 3 + 1),
        "3ME": offsets.QuarterEnd(startingMonth=(month - 1) % 3 + 10),
        "12MS": offsets.YearBegin(month=month),
        "12ME": offsets.YearEnd(month=month),
    }.get(offset.freqstr, offset)


def _check_data_not_coarser(table: Table, unique_times: pd.Series, offset: offsets.BaseOffset) -> None:
    """Raise if the data is coarser than `offset`: weekly totals on a daily axis would look like weekly spikes."""
    if (
        len(unique_times) >= 8
        and is_regular(table, unique_times)
        and _align_weekly_times(unique_times).equals(unique_times)
    ):
        axis = infer_grid(table, unique_times).axis
        if axis[1] > axis[0] + 3 * offset:
            raise table.make_error(f"its frequency is {axis.freqstr}, which is coarser than {offset.freqstr}.")


def _check_no_outlier_time(table: Table, unique_times: pd.Series) -> None:
    """Raise if one gap dominates the time range: a mistyped year would add decades of zeros."""
    gaps = unique_times.diff().iloc[1:]
    if len(gaps) > 1 and gaps.max() > max((gaps.sum() - gaps.max()) / 2, 30 * gaps.median(), pd.Timedelta(days=90)):
        raise _make_gap_error(table, unique_times)


def _make_gap_error(table: Table, unique_times: pd.Series, suggest_freq: bool = False) -> InputError:
    gap_index = int(np.diff(unique_times.to_numpy()).argmax())
    line = unique_times.index[gap_index + (2 * gap_index >= len(unique_times) - 1)]  # report the side with fewer times
    gap = f"{unique_times.iloc[gap_index]} to {unique_times.iloc[gap_index + 1]}"
    hint = ", or give --freq if such gaps are usual" if suggest_freq else ""
    return table.make_error(
        f"too much of the period is missing; the longest gap is {gap}. Check this time{hint}.", line
    )


def _convert_to_ticks(times: pd.Series) -> tuple[np.ndarray, offsets.BaseOffset | None]:
    """Return `times` as integer multiples of the coarsest unit that fits them, and that unit (None for steps)."""
    if not is_datetime64_any_dtype(times):
        return times.to_numpy("int64"), None
    if (times - times.dt.normalize()).nunique() == 1:
        months = (12 * times.dt.year + times.dt.month).to_numpy("int64")
        if times.dt.is_month_end.all():
            return months, offsets.MonthEnd()
        if len(np.unique(months)) == len(months) and (times.dt.day.nunique() == 1 or np.median(np.diff(months)) == 1):
            return months, offsets.MonthBegin()
        days = times.to_numpy().astype("datetime64[D]")
        if times.dt.dayofweek.max() < 5 and times.dt.dayofweek.nunique() == 5 and len(times) > 5:
            return np.busday_count(days[0], days), offsets.BusinessDay()
    return times.dt.as_unit("us").astype("int64").to_numpy(), offsets.Micro()
