"""The end of the training data, kept with a model so that newer data need not repeat it."""

import logging
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from zoo.core.extrapolation import repeat_seasonal_mean
from zoo.core.time_axis import TimeAxis
from zoo.errors import InputError
from zoo.io.dataset import Dataset, build_dataset_fields

log = logging.getLogger("zoo")
_MIN_REPLAYED_PERIODS = 28


@dataclass(frozen=True, eq=False)
class StoredHistory:
    """The newest periods of a dataset.

    Attributes:
        frames: The values, then each past and each future covariate, with a column for each series.
        last_time: The time of the newest row, as it was read.
        utc_offset: Of the clock that the times are on.
        incomplete_values: [series]: what had been sold in the period after these when the data ended, if it had begun.
    """

    frames: list[pd.DataFrame]
    last_time: str | None
    utc_offset: str | None
    incomplete_values: np.ndarray | None

    @classmethod
    def from_dataset(cls, dataset: Dataset, period_count: int) -> Self:
        """The last `period_count` periods of `dataset`."""
        end, incomplete, incomplete_values = dataset.period_count, dataset.incomplete_period, None
        if dataset.is_demand and incomplete is not None and incomplete.name > dataset.times[-1]:
            incomplete_values = incomplete[dataset.ids].fillna(0).to_numpy()
        return cls(
            [frame.iloc[max(0, end - period_count) : end] for frame in _list_frames(dataset)],
            dataset.time_range and str(dataset.time_range[1]),
            dataset.clock.offset.isoformat() if dataset.clock else None,
            incomplete_values,
        )

    @property
    def ids(self) -> pd.Index:
        return self.frames[0].columns

    @property
    def axis(self) -> TimeAxis:
        return TimeAxis.from_index(self.frames[0].index)

    @property
    def freq(self) -> str:
        """As `--freq` takes it."""
        return self.axis.step.freqstr if self.axis.is_dated else str(self.axis.step)

    def prepend_to(self, dataset: Dataset) -> Dataset:
        """The `dataset`, with the stored periods that directly precede it. Where both have one, its own counts."""
        if self.utc_offset and dataset.clock and dataset.clock.offset != pd.Timedelta(self.utc_offset):
            return self._convert_to_offset(dataset.clock.offset).prepend_to(dataset)
        axis, stored_times, first_time = self.axis, self.frames[0].index, dataset.times[0]
        if axis.is_dated != dataset.panel.axis.is_dated or axis.step != dataset.panel.axis.step:
            frequencies = dataset.freq and dataset.freq.freqstr, self.freq if axis.is_dated else None
            raise InputError(f"{dataset.name} has the frequency {frequencies[0]}, but the model {frequencies[1]}.")
        if first_time <= axis.start:
            return dataset
        times = axis.get_times(0, 2 * len(stored_times))
        if first_time not in times:
            log.warning(
                f"{dataset.name} does not follow on from {stored_times[-1]}, so the model's own history is not used."
            )
            return dataset

        start = times.get_loc(first_time)
        stored = [frame.reindex(index=times[: start + 1], columns=dataset.ids) for frame in self.frames]
        values, *covariates = (
            pd.concat([earlier.iloc[:start], newer]).set_axis(axis.get_times(0, start + len(newer)))
            for earlier, newer in zip(stored, _list_frames(dataset), strict=True)
        )
        if dataset.is_demand:
            values = self._join_demand(values, stored[0], dataset)
        elif (gap_length := start - len(stored_times)) > 0:
            log.warning(f"{gap_length} periods between the model's history and {dataset.name} are unknown.")
        filled = (frame.ffill() for frame in covariates)
        past, future = ({name: next(filled) for name in names} for names in (dataset.past_names, dataset.future_names))
        return replace(dataset, **build_dataset_fields(values, dataset.static, past, future))

    def _join_demand(self, values: pd.DataFrame, stored: pd.DataFrame, dataset: Dataset) -> pd.DataFrame:
        """Complete the concatenated `values` where `dataset` begins, which is at the last row of `stored`."""
        start, stored_count = len(stored) - 1, len(self.frames[0])
        gap_length = max(0, start - stored_count)
        is_closure = gap_length <= self._get_longest_closure() and self.incomplete_values is None
        if gap_length and not is_closure:  # else the last period, which may be a closed day, would stand for them all
            log.warning(
                f"{gap_length} periods between the model's history and {dataset.name} are unknown, "
                "and are taken to have sold like those before them."
            )
            values.iloc[stored_count:start] = _replay_seasons(values.to_numpy()[:stored_count], gap_length, self.axis)
        # A product that had sold before was not new when this data began.
        is_zero = (np.arange(len(values)) >= start - gap_length * is_closure)[:, None] & stored.notna().any().to_numpy()
        values = values.mask(values.isna() & is_zero, 0)
        if self.last_time and dataset.time_range and dataset.time_range[0] > pd.Timestamp(self.last_time):
            earlier_sales = stored.iloc[start]  # the two exports may have met within a period
            if self.incomplete_values is not None and start == stored_count:
                earlier_sales = pd.Series(self.incomplete_values, self.ids).reindex(values.columns)
            values.iloc[start] = values.iloc[start].add(earlier_sales[earlier_sales > 0], fill_value=0)[values.columns]
        return values

    def _convert_to_offset(self, offset: pd.Timedelta) -> Self:
        shift = offset - pd.Timedelta(self.utc_offset)
        times = replace(self.axis, start=self.axis.start + shift).get_times(0, len(self.frames[0]))
        frames, last_time = [frame.set_axis(times) for frame in self.frames], pd.Timestamp(self.last_time) + shift
        return replace(self, frames=frames, last_time=str(last_time), utc_offset=offset.isoformat())

    def _get_longest_closure(self) -> int:
        """The most consecutive periods in which nothing was sold."""
        is_open = np.r_[True, (self.frames[0].to_numpy() > 0).any(1), True]
        return int(np.diff(np.flatnonzero(is_open)).max()) - 1


def _replay_seasons(values: np.ndarray, period_count: int, axis: TimeAxis) -> np.ndarray:
    """The `period_count` rows that follow `values` [periods, series], as a repetition of its newest whole seasons."""
    cycle = min(-(-_MIN_REPLAYED_PERIODS // axis.season), len(values) // axis.season) * axis.season or len(values)
    return repeat_seasonal_mean(values[None, -cycle:], cycle, period_count)[0]


def _list_frames(dataset: Dataset) -> list[pd.DataFrame]:
    return [dataset.frame, *dataset.past.values(), *dataset.future.values()]
