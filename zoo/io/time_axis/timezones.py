"""Time zone conversion. Days are local days, but sub-daily periods use a fixed UTC offset, without daylight saving."""

from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from zoo.io.table import Table


@dataclass(frozen=True)
class FixedOffsetClock:
    """A time scale with a constant UTC offset.

    Attributes:
        offset: The offset from UTC: the zone's standard time, or else the latest offset in the data.
        zone: The tz database name; None if the data only has offsets.
    """

    offset: pd.Timedelta
    zone: str | None

    def to_local_times(self, times: pd.DatetimeIndex) -> pd.DatetimeIndex:
        """Convert `times` on this clock to naive local times of the zone."""
        return (times - self.offset).tz_localize("UTC").tz_convert(self.zone).tz_localize(None) if self.zone else times


def to_local_times(timestamps: pd.DataFrame, zone: str | None) -> pd.Series:
    """Return naive local times.

    Args:
        timestamps: The result of `parse_timestamps`.
        zone: The zone to which times with a UTC offset are converted; None keeps them as written.
    """
    if not zone or "utc" not in timestamps:
        return timestamps["written"]
    utc = timestamps["utc"]
    local = utc.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None).fillna(timestamps["written"])
    is_date_only = (timestamps["written"] == timestamps["written"].dt.normalize()).all()
    return timestamps["written"] if is_date_only and (utc == timestamps["written"]).all() else local


def to_fixed_offset_times(
    table: Table, timestamps: pd.DataFrame, zone: str | None, ids: pd.Series | None = None
) -> tuple[pd.Series, FixedOffsetClock | None]:
    """Convert timestamps to a clock without daylight saving.

    Args:
        table: The source, for error locations.
        timestamps: The result of `parse_timestamps`.
        zone: The zone of local times, if the user named one.
        ids: The series of each row, to resolve ambiguous times within each series.

    Returns:
        The times and their clock; or the local times and None, if no conversion is possible or needed.
    """
    local = to_local_times(timestamps, zone)
    if zone and (local != local.dt.normalize()).any():
        utc = timestamps.get("utc")
        if utc is None or utc.isna().any():
            converted = _to_utc(table, local, zone, ids)
            utc = converted if utc is None else utc.fillna(converted)
        january_and_july = (pd.Timestamp(local.max().year, month, 15, tz=ZoneInfo(zone)) for month in (1, 7))
        clock = FixedOffsetClock(pd.Timedelta(min(time.utcoffset() for time in january_and_july)), zone)
        return utc + clock.offset, clock
    if zone or "utc" not in timestamps or timestamps["utc"].isna().any():
        return local, None
    utc, offsets = timestamps["utc"], local - timestamps["utc"]
    step_frequencies = utc.drop_duplicates().sort_values().diff().value_counts(normalize=True)
    # Irregular times, such as opening hours, stay local unless two distinct times would then coincide.
    if offsets.nunique() == 1 or step_frequencies.iloc[0] > 0.95 or local.nunique() < utc.nunique():
        clock = FixedOffsetClock(offsets[utc.idxmax()], None)
        return utc + clock.offset, clock
    return local, None


def _to_utc(table: Table, local: pd.Series, zone: str, ids: pd.Series | None) -> pd.Series:
    """Convert `local` times to UTC. Row order resolves the ambiguous hour at the end of daylight saving."""
    as_dst, as_standard = (
        local.dt.tz_localize(zone, ambiguous=np.full(len(local), is_dst), nonexistent="NaT").dt.tz_convert(None)
        for is_dst in (True, False)
    )
    if as_dst.isna().any():
        line = as_dst.isna().idxmax()
        raise table.make_error(
            f"{local[line]} does not exist in {zone}, whose clocks skipped it. Check --timezone.", line
        )
    ambiguous_times = local[as_dst != as_standard].iloc[:: 1 if local.iloc[0] <= local.iloc[-1] else -1]
    groups = ambiguous_times.groupby(
        ambiguous_times if ids is None else [ambiguous_times, ids[ambiguous_times.index]], observed=True
    )
    second_occurrences = ambiguous_times.index[2 * groups.cumcount() >= groups.transform("size")]
    return as_dst.mask(as_dst.index.isin(second_occurrences), as_standard)
