"""Series of different lengths in one array, so that no operation needs a loop over the series."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

Array = Any
"""A NumPy array or a torch tensor; they index alike."""


@dataclass(frozen=True, eq=False)
class RaggedArray:
    """Series `s` has the periods from `starts[s]` up to `ends[s]`, and period `p` is `values[offsets[s] + p]`.

    Attributes:
        values: [rows, width]. The series lie end to end, with no other rows between them.
        offsets: [series]
        starts: [series]
        ends: [series]
        is_shared: All series have the same values, which are stored once.
    """

    values: Array
    offsets: Array
    starts: np.ndarray
    ends: np.ndarray
    is_shared: bool = False

    @classmethod
    def from_rows(cls, values: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> Self:
        """From `values` [rows, width] that hold each series' periods from `starts` up to `ends`, in order."""
        return cls(values, np.cumsum(ends - starts) - ends, starts, ends)

    @classmethod
    def from_arrays(cls, arrays: Sequence[np.ndarray], starts: np.ndarray) -> Self:
        """From `arrays`, one [periods, width] for each series, whose first rows are the periods `starts`."""
        return cls.from_rows(np.concatenate(arrays), starts, starts + [len(array) for array in arrays])

    @classmethod
    def from_dense(cls, values: np.ndarray, starts: Any = 0) -> Self:
        """From `values` [series, periods, width], whose first rows are the periods `starts`: one, or one each."""
        series_count, period_count, width = values.shape
        starts = np.broadcast_to(starts, series_count)
        return cls.from_rows(values.reshape(series_count * period_count, width), starts, starts + period_count)

    @classmethod
    def from_shared(cls, values: np.ndarray, start: int, series_count: int) -> Self:
        """`series_count` series that all have `values` [periods, width], from the period `start` on."""
        starts = np.full(series_count, start)
        return cls(values, -starts, starts, starts + len(values), is_shared=True)

    @classmethod
    def without_columns(cls, series_count: int) -> Self:
        """Stands for absent covariates of `series_count` series."""
        return cls.from_shared(np.zeros((0, 0), np.float32), 0, series_count)

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    @cached_property
    def row_series(self) -> np.ndarray:
        """[rows]: the series that each row belongs to. Shared rows count as the first series'."""
        if self.is_shared:
            return np.zeros(len(self.values), int)
        return np.repeat(np.arange(len(self.starts)), self.lengths)

    @property
    def row_periods(self) -> np.ndarray:
        """[rows]: the period of each row."""
        return np.arange(len(self.values)) - self.offsets[self.row_series]

    def get_series(self, series: int) -> np.ndarray:
        """[periods, width]: a view of the series at index `series`."""
        return self.values[self.offsets[series] + self.starts[series] : self.offsets[series] + self.ends[series]]

    def replace_values(self, values: Array) -> Self:
        """The same layout, with other `values` [rows, any width]."""
        return replace(self, values=values)

    def convert(self, function: Callable[[Array], Array]) -> Self:
        """With `function` applied to the arrays that `gather` reads, to make tensors of them."""
        return replace(self, values=function(self.values), offsets=function(self.offsets))

    def gather(self, series: Array, origins: Array, steps: Array, columns: Array | None = None) -> Array:
        """[B, steps, width]: the periods `origins + steps` of each of `series` [B], which must exist.

        With `columns` [B, k], only each window's own columns.
        """
        if not self.width:
            return self.values.reshape(len(origins), len(steps), 0)
        rows = (self.offsets[series] + origins)[:, None] + steps
        return self.values[rows] if columns is None else self.values[rows[:, :, None], columns[:, None]]

    def gather_padded(
        self, series: np.ndarray, origins: np.ndarray, steps: np.ndarray, fill: Any = np.nan
    ) -> np.ndarray:
        """As `gather`, for ascending `steps`, with `fill` where a series lacks the period."""
        first, last = (self.starts[series] - origins)[:, None], (self.ends[series] - origins)[:, None]
        if not self.width or ((first <= steps[:1]) & (steps[-1:] < last)).all():
            return self.gather(series, origins, steps)
        return self._take((self.offsets[series] + origins)[:, None] + steps, (steps < first) | (steps >= last), fill)

    def to_dense(self, start: int, end: int, fill: Any = np.nan) -> np.ndarray:
        """[series, periods, width]: the periods from `start` up to `end`, with `fill` where a series lacks one."""
        count = len(self.starts)
        if not self.is_shared and (self.starts == start).all() and (self.ends == end).all():
            return self.values.reshape(count, end - start, self.width)
        return self.gather_padded(np.arange(count), np.zeros(count, int), np.arange(start, end), fill)

    def select(self, series: np.ndarray, starts: Any = None, ends: Any = None) -> Self:
        """The `series` at these indices, less their periods before `starts` and from `ends` on, where given."""
        own_starts, own_ends, offsets = self.starts[series], self.ends[series], self.offsets[series]
        ends = own_ends if ends is None else np.minimum(ends, own_ends)
        starts = np.minimum(own_starts if starts is None else np.maximum(starts, own_starts), ends)
        if not self.is_shared:
            return self.resize(series, starts, ends)
        if not len(series) or not self.width:
            return replace(self, offsets=offsets, starts=own_starts, ends=own_ends)
        first, last = (np.clip(row + offsets[0], 0, len(self.values)) for row in (starts.min(), ends.max()))
        return replace(self, values=self.values[first:last], offsets=offsets - first, starts=starts, ends=ends)

    def resize(self, series: np.ndarray, starts: np.ndarray, ends: np.ndarray, fill: Any = np.nan) -> Self:
        """The `series` at these indices, with exactly the periods from `starts` up to `ends`.

        A period that a series lacks gets `fill`, or the nearest row of that series if `fill` is None.
        """
        if not self.width:
            return self.without_columns(len(series))
        if self._has_layout(series, starts, ends):
            return self
        lengths = ends - starts
        rows = np.arange(lengths.sum()) + np.repeat(self.offsets[series] + ends - np.cumsum(lengths), lengths)
        if ((self.starts[series] <= starts) & (ends <= self.ends[series]) | (lengths == 0)).all():
            return self.from_rows(self.values.take(rows, 0), starts, ends)
        first, last = (np.repeat((self.offsets + bounds)[series], lengths) for bounds in (self.starts, self.ends))
        if fill is None:
            return self.from_rows(self.values.take(rows.clip(first, last - 1), 0), starts, ends)
        return self.from_rows(self._take(rows, (rows < first) | (rows >= last), fill), starts, ends)

    def reduce_series(self, function: np.ufunc, empty: float = np.nan) -> np.ndarray:
        """[series, width]: each unshared series reduced by `function`, such as `np.add`; `empty` for no rows."""
        result, present = np.full((len(self.starts), self.width), empty), self.lengths > 0
        result[present] = function.reduceat(self.values, (self.offsets + self.starts)[present], dtype=result.dtype)
        return result

    def _has_layout(self, series: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> bool:
        requested, own = (series, starts, ends), (np.arange(len(self.starts)), self.starts, self.ends)
        return not self.is_shared and all(map(np.array_equal, requested, own))

    def _take(self, rows: np.ndarray, absent: np.ndarray, fill: Any) -> np.ndarray:
        source = self.values if len(self.values) else np.zeros((1, self.width), self.values.dtype)
        values = source.take(rows, 0, mode="clip")
        values[absent] = fill
        return values
