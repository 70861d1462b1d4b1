"""`Dataset`: a panel of series on one regular time axis, with what the reader knows about it."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from zoo.config.reading import ReadOptions
from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray
from zoo.core.time_axis import TimeAxis
from zoo.frequency import format_time
from zoo.io.table import format_names
from zoo.io.time_axis.timezones import FixedOffsetClock

_MIN_EXPECTED_SALES = 10  # in a span without any, for that not to be chance


class Counts(NamedTuple):
    """Of the whole source, before any series is left out.

    Attributes:
        rows_read: The rows of the table.
        rows_skipped: Those that were not used.
        filled: Periods of a series, after its start, that had no value.
        floored: Periods whose net demand was negative.
        total: The sum of the values as read.
        values: Cells that held a value.
        missing: Cells that were empty, or marked as gaps.
    """

    rows_read: int
    rows_skipped: int
    filled: int
    floored: int
    total: float
    values: int
    missing: int


@dataclass(frozen=True, eq=False)
class Dataset:
    """What `zoo.read` returns. `frame`, `past`, `future` and `static` show its panel as pandas frames.

    Attributes:
        name: That of the file or of the named dataset.
        panel: One float64 channel. A series spans from its first sale or value to its last value, and NaN within it is
            a gap. Covariates start at period 0, and a gap in them takes the last known value. Static columns are text.
        times: The time of each period of the history, from period 0.
        past_names: The names of the panel's past covariates.
        future_lengths: By the name of each future covariate, the periods up to its last value, and at least `times`.
        reading: How it was read, with all that was inferred.
        counts: Of rows and cells.
        time_range: The times of the oldest and the newest row with a value, if they are dates.
        benchmark: The named dataset that this is, if any.
        split_rows: The published numbers of training, validation and test rows, where they are not shares of the whole.
        notes: What the reader left out.
        suspects: Warnings about what it read as it stands.
        clock: What the times are on, if they are finer than days and their UTC offset is known.
        incomplete_period: By id, the values of a period that was not over when the data ended. Its name is the time.
    """

    name: str
    panel: Panel
    times: pd.Index
    past_names: tuple[str, ...]
    future_lengths: dict[str, int]
    reading: ReadOptions
    counts: Counts
    time_range: tuple[pd.Timestamp, pd.Timestamp] | None = None
    benchmark: str | None = None
    split_rows: tuple[int, int, int] | None = None
    notes: tuple[str, ...] = ()
    suspects: tuple[str, ...] = ()
    clock: FixedOffsetClock | None = None
    incomplete_period: pd.Series | None = None

    @property
    def ids(self) -> pd.Index:
        return self.panel.ids

    @property
    def period_count(self) -> int:
        return len(self.times)

    @property
    def future_names(self) -> tuple[str, ...]:
        return tuple(self.future_lengths)

    @property
    def freq(self) -> pd.offsets.BaseOffset | None:
        return self.panel.axis.step if self.panel.axis.is_dated else None

    @property
    def is_demand(self) -> bool:
        return self.reading.kind == "demand"

    @cached_property
    def values(self) -> np.ndarray:
        """[series, periods], with NaN for a gap in a measurement, or the time before a first sale."""
        return self.panel.target.to_dense(0, self.period_count)[..., 0]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The `values`, with a column for each series."""
        return pd.DataFrame(self.values.T, self.times, self.ids)

    @property
    def static(self) -> pd.DataFrame:
        """A row of text for each series."""
        return self.panel.static

    @cached_property
    def past(self) -> dict[str, pd.DataFrame]:
        """Each past covariate, like `frame`. NaN stands only before a series' first value."""
        return self._to_frames(self.panel.past, dict.fromkeys(self.past_names, self.period_count))

    @cached_property
    def future(self) -> dict[str, pd.DataFrame]:
        """Like `past`, but they may extend beyond `frame`, each series for as long as it has values."""
        return self._to_frames(self.panel.future, self.future_lengths)

    def _to_frames(self, array: RaggedArray, lengths: Mapping[str, int]) -> dict[str, pd.DataFrame]:
        values = array.to_dense(0, end := max(lengths.values(), default=0))
        times = self.panel.axis.get_times(0, end).rename(self.times.name)
        return {
            name: pd.DataFrame(values[:, :length, column].T, times[:length], self.ids)
            for column, (name, length) in enumerate(lengths.items())
        }

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the names, times and values, whatever the form of the file. Stored results are found by it."""
        labels = self.times[0], self.freq, self.reading.kind, self.ids.tolist(), self.static.to_dict("list")
        digest = hashlib.sha256(f"{labels} {list(self.past)} {list(self.future)}".encode())
        for values in (self.values.T, *(frame.to_numpy() for frame in (*self.past.values(), *self.future.values()))):
            digest.update(np.ascontiguousarray(np.where(np.isnan(values), np.inf, values + 0.0)).data)
        return digest.hexdigest()

    def get_activity(self) -> np.ndarray:
        """[series, periods]: a mask of the sales of demand, or of the known values of measurements."""
        return self.values > 0 if self.is_demand else ~np.isnan(self.values)

    def select(self, ids: Sequence[str]) -> Self:
        """The series with these `ids`, in their order. Raises `KeyError` for one that it lacks."""
        return self.select_indices(pd.Series(np.arange(len(self.ids)), self.ids).loc[list(ids)].to_numpy())

    def select_indices(self, indices: np.ndarray) -> Self:
        """The series at these `indices`, in their order."""
        if np.array_equal(indices, np.arange(len(self.ids))):
            return self
        return replace(self, panel=self.panel.select(indices))

    def sort_series(self) -> Self:
        """With the series in the order of their ids."""
        return self.select_indices(self.ids.argsort())

    def rename_series(self, new_ids: Mapping[str, str]) -> Self:
        """With each id that is a key of `new_ids` replaced by its value."""
        return replace(self, panel=replace(self.panel, static=self.static.rename(new_ids)))

    def truncate_history(self, end: int) -> Self:
        """What was known before the period `end`. Future covariates are known in advance."""
        times = self.times[:end]
        return replace(self, panel=self.panel.select(ends=len(times)), times=times)

    def select_largest(self, count: int | None, before: int | None = None) -> Self:
        """The `count` series with the largest sums `before` this period, in their present order. None is all."""
        if count is None:
            return self
        largest = self.frame.iloc[:before].sum().sort_index().nlargest(count).index
        return self.select_indices(np.sort(self.ids.get_indexer(largest)))

    def drop_empty_series(self) -> Self:
        """Without measurements that have no value, which cannot be forecast. Demand that never sold can: it is zero."""
        is_empty = self.panel.target.lengths == 0
        if self.is_demand or not is_empty.any():
            return self
        note = f"series skipped as without any value: {format_names(self.ids[is_empty].tolist())}"
        return replace(self.select_indices(np.flatnonzero(~is_empty)), notes=(*self.notes, note))

    def drop_incomplete_period(self) -> Self:
        """Without a last period that was not over, which is then the first to forecast."""
        is_incomplete = self.incomplete_period is not None and self.incomplete_period.name == self.times[-1]
        return self.truncate_history(-1) if is_incomplete else self

    def local(self, times: pd.Index) -> pd.Index:
        """The `times` of the axis as local times of `--timezone`."""
        return self.clock.to_local_times(times) if self.clock else times

    def summary(self) -> dict[str, Any]:
        """What `zoo inspect` prints."""
        start, end = map(format_time, self.local(self.times[[0, -1]]))
        incomplete = self.incomplete_period
        roles = {"time", "id", "value", "static", "past", "future"}
        return {
            "name": self.name,
            "kind": self.reading.kind,
            "series": len(self.ids),
            "periods": self.period_count,
            "frequency": self.freq and self.freq.freqstr,
            "start": start,
            "end": end,
            "timezone": self.reading.timezone,
            **self.counts._asdict(),
            **self._count_inactive_spans(),
            "incomplete": None if incomplete is None else format_time(self.local(pd.Index([incomplete.name]))[0]),
            "columns": self.reading.model_dump(mode="json", include=roles),
            "notes": list(self.notes),
            "suspects": list(self.suspects),
        }

    def _count_inactive_spans(self) -> dict[str, int]:
        """The periods in which no series is active, and the series that start late or have stopped."""
        is_active = self.get_activity()
        leading_count, trailing_count = is_active.argmax(1), is_active[:, ::-1].argmax(1)
        rate = (is_active.sum(1) - 1).clip(0) / (self.period_count - leading_count - trailing_count)
        return {
            "closed": int((~is_active.any(0)).sum()),
            "late": int((leading_count * rate >= _MIN_EXPECTED_SALES).sum()),
            "discontinued": int((trailing_count * rate >= _MIN_EXPECTED_SALES).sum()),
        }

    def describe(self) -> str:
        """One line that says what was read, and how."""
        facts = self.summary()
        step = f" of frequency {facts['frequency']}" if self.freq else ""
        roles = [f"{role} {_abbreviate_names(names)}" for role, names in facts["columns"].items() if names]
        filled = "absent periods are 0" if self.is_demand else "gaps are filled from the past, and never scored"
        span = f"{facts['periods']:,} periods{step}, {facts['start']} to {facts['end']}"
        parts = [
            f"{self.name}: {facts['series']:,} {facts['kind']} series, {span}",
            f"read {facts['rows_read']:,} rows with {', '.join(roles)}{', each row one unit' * self.reading.count}",
            *([f"{facts['filled']:,} {filled}"] if facts["filled"] else []),
            *([f"{facts['floored']:,} negative net quantities are 0"] if facts["floored"] else []),
            *(["a gap in a covariate takes its last known value"] if self.past_names or self.future_names else []),
            *([f"{facts['discontinued']:,} series seem discontinued"] if facts["discontinued"] else []),
            *([f"{facts['incomplete']} ends early, so a forecast starts with it"] if facts["incomplete"] else []),
        ]
        return "; ".join([*parts, *self.notes, *self.suspects])


def build_dataset_fields(
    frame: pd.DataFrame, static: pd.DataFrame, past: Mapping[str, pd.DataFrame], future: Mapping[str, pd.DataFrame]
) -> dict[str, Any]:
    """The fields of the `Dataset` whose views are `frame`, `static`, `past` and `future`."""
    values, period_count = frame.to_numpy().T, len(frame)
    is_known = ~np.isnan(values)
    starts = np.where(is_known.any(1), is_known.argmax(1), period_count)
    ends = period_count - is_known[:, ::-1].argmax(1)
    target = RaggedArray.from_dense(values[..., None]).select(np.arange(len(values)), starts, ends)
    covariates = {"past": _stack_covariates(past, len(values)), "future": _stack_covariates(future, len(values))}
    return {
        "panel": Panel.from_target(target, TimeAxis.from_index(frame.index), static=static, **covariates),
        "times": frame.index,
        "past_names": tuple(past),
        "future_lengths": {name: len(covariate) for name, covariate in future.items()},
    }


def _stack_covariates(frames: Mapping[str, pd.DataFrame], series_count: int) -> RaggedArray:
    if not frames:
        return RaggedArray.without_columns(series_count)
    values = np.full((series_count, max(map(len, frames.values())), len(frames)), np.nan)
    for column, frame in enumerate(frames.values()):
        values[:, : len(frame), column] = frame.to_numpy().T
    if ((values == values[:1]) | np.isnan(values) & np.isnan(values[:1])).all():
        return RaggedArray.from_shared(values[0].copy(), 0, series_count)
    return RaggedArray.from_dense(values)


def _abbreviate_names(names: str | list[str]) -> str:
    names = [names] if isinstance(names, str) else names
    return " + ".join(map(repr, names)) if len(names) <= 3 else f"{names[0]!r} … {names[-1]!r}"
