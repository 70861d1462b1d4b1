"""A dataset as the panel that a model reads: scaled by id, padded, imputed, and with its covariates."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from zoo.core.calendar import CALENDAR_FIELDS
from zoo.core.imputation import DEFAULT_IMPUTATION, IMPUTATIONS
from zoo.core.metrics import suppress_empty_warnings
from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray
from zoo.core.scaling import compute_series_moments
from zoo.errors import InputError
from zoo.forecasting.inputs import calendar, closures, transforms
from zoo.frequency import format_time
from zoo.io.dataset import Dataset

_SHORT_HISTORY_LOOKBACKS = 4
_MAX_IDS_AS_CATEGORIES = 1000  # with more, each would have too few training windows


@dataclass(frozen=True, eq=False)
class EncodedDataset:
    """A dataset beside its encoded panel. Both have the same series, in the same order, on the same time axis.

    Attributes:
        dataset: In the user's units.
        panel: In the model's. `select_panel` cuts from it what a model is given.
        is_known: [series]: whether the encoding has a scaling for the series.
        centres: [series]: what was subtracted from the values.
        spreads: [series]: what they were then divided by. It is 1 for a series that is not known.
        lookback: The periods in a model's input window.
        padding: How many periods before its first value a series starts.
    """

    dataset: Dataset
    panel: Panel
    is_known: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    lookback: int
    padding: int

    def select_panel(self, series: np.ndarray, end: int, horizon: int = 0) -> Panel:
        """The `series` at these indices up to the period `end`, with future covariates for a `horizon` beyond it."""
        first_periods = self.dataset.panel.starts[series]
        starts = first_periods - self.padding
        if self.lookback <= end < _SHORT_HISTORY_LOOKBACKS * self.lookback:  # padded windows would dominate the fit
            starts[first_periods == 0] = 0
        panel = self.panel.drop_covariates(past=False, static=False).select(series, starts, end)
        return replace(panel, future=self.panel.future.select(series, ends=end + horizon))

    def unscale(self, values: np.ndarray, series: np.ndarray) -> np.ndarray:
        """The `values` [N, periods, outputs] of the `series` [N] at these indices, in the user's units."""
        return values * self.spreads[series, None, None] + self.centres[series, None, None]


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that is learnt from the data before a model sees it.

    Attributes:
        ids: The series that had values, sorted.
        centres: [ids]: the means of measurements, and 0 for demand.
        spreads: [ids]: the standard deviations of measurements, and the means of demand.
        imputation: The name of the method in `IMPUTATIONS`.
        has_covariates: Whether the model takes any.
        static_levels: The labels of each static column. The code after the last stands for any other label.
        covariate_means: Of each past and future column, for the periods before its first value.
        calendar_fields: The names of the `CALENDAR_FIELDS` that are future covariates.
        holidays: The country code whose public holidays are a future covariate.
        closed_days: The days of the year on which nothing is ever sold.
    """

    ids: pd.Index
    centres: np.ndarray
    spreads: np.ndarray
    imputation: str
    has_covariates: bool
    static_levels: dict[str, list[str]]
    covariate_means: dict[str, float]
    calendar_fields: list[str]
    holidays: str | None
    closed_days: list[str]

    @classmethod
    def from_dataset(cls, dataset: Dataset, has_covariates: bool, holidays: str | None, is_paper_preset: bool) -> Self:
        """Learn the encoding.

        Args:
            dataset: The training data.
            has_covariates: Whether the model takes any.
            holidays: A country code, or None for no holiday covariate.
            is_paper_preset: Use every suitable calendar field and no closed days, as the published method does.
        """
        order = dataset.ids.argsort()
        started = dataset.select_indices(order[dataset.panel.target.lengths[order] > 0])
        means, deviations = (moment[:, 0] for moment in compute_series_moments(started.panel.target))
        with suppress_empty_warnings():
            covariate_means = {
                name: float(np.nan_to_num(np.nanmean(frame.to_numpy()[: dataset.period_count])))
                for name, frame in (dataset.past | dataset.future).items()
            }
        tests_fields = has_covariates and not is_paper_preset
        return cls(
            started.ids,
            *((np.zeros_like(means), means) if dataset.is_demand else (means, deviations)),
            imputation=DEFAULT_IMPUTATION,
            has_covariates=has_covariates,
            static_levels={name: sorted(labels.unique()) for name, labels in started.static.items()},
            covariate_means=covariate_means,
            calendar_fields=(
                calendar.select_calendar_fields(started)
                if tests_fields
                else calendar.find_suitable_fields(started.times)
            ),
            holidays=holidays,
            closed_days=closures.detect_closed_days(started) if dataset.is_demand and not is_paper_preset else [],
        )

    @property
    def has_id_covariate(self) -> bool:
        """Whether the id is the first static covariate."""
        return 1 < len(self.ids) <= _MAX_IDS_AS_CATEGORIES

    def get_category_options(self, dataset: Dataset) -> dict[str, tuple[int, ...]]:
        """The model options with the category count of each covariate of `dataset`, or 0 for a numeric one."""
        future = [CALENDAR_FIELDS[name].category_count for name in self.calendar_fields]
        future += [0] * (bool(self.holidays) + len(dataset.future_lengths))
        static = [len(self.ids)] * self.has_id_covariate + [len(levels) + 1 for levels in self.static_levels.values()]
        return {"future_categories": tuple(future), "static_categories": tuple(static)}

    def encode(self, dataset: Dataset, lookback: int, min_history: int, horizon: int, impute: bool) -> EncodedDataset:
        """Scale, pad and impute every series, and derive its covariates.

        Args:
            dataset: The data in the user's units.
            lookback: The periods in a model's input window.
            min_history: The periods that a series needs. It is padded in front so that they fill a `lookback`.
            horizon: How far beyond the dataset the future covariates reach.
            impute: Whether the model is given filled values. If false, gaps and padding are NaN.
        """
        id_codes, padding, end = self.ids.get_indexer(dataset.ids), lookback - min_history, dataset.period_count
        centres, spreads = np.append(self.centres, 0)[id_codes], np.append(self.spreads, 1)[id_codes]
        scaled = transforms.scale_target(dataset.panel, centres, spreads)
        # The moving average of a series' first periods reads its padding, and up to 6 periods before that.
        padded = transforms.pad_target(scaled, (scaled.starts - transforms.TRAILING_PERIODS + 1).clip(0) - padding, end)
        # The padding is the mean of the first periods, which precede every origin and so cannot leak.
        first_values = scaled.target.gather_padded(np.arange(len(scaled)), scaled.starts, np.arange(min_history))
        with suppress_empty_warnings():
            panel = IMPUTATIONS[self.imputation](padded, np.nan_to_num(np.nanmean(first_values, 1)))
        if self.has_covariates:
            panel = replace(
                panel,
                past=transforms.fill_covariates(panel.past, self._get_means(dataset.past_names), -padding, end),
                future=self._encode_future(dataset, -padding, end + horizon),
                static=self._encode_static(dataset, id_codes),
            )
            panel = transforms.add_derived_covariates(panel)
        else:
            panel = panel.drop_covariates()
        panel = panel if impute else replace(panel, target=padded.target)
        return EncodedDataset(dataset, panel, id_codes >= 0, centres, spreads, lookback, padding)

    def _get_means(self, names: tuple[str, ...]) -> np.ndarray:
        return np.array([self.covariate_means[name] for name in names])

    def _encode_future(self, dataset: Dataset, start: int, end: int) -> RaggedArray:
        """The calendar fields, the holiday counts, and then the user's columns."""
        own = transforms.fill_covariates(dataset.panel.future, self._get_means(dataset.future_names), start, end)
        times = dataset.panel.axis.get_times(start, end)
        shared = [CALENDAR_FIELDS[name].encode(times) for name in self.calendar_fields]
        shared += [calendar.count_holidays(times, self.holidays)] if self.holidays else []
        return transforms.prepend_shared_covariates(own, np.stack(shared, 1), start) if shared else own

    def _encode_static(self, dataset: Dataset, id_codes: np.ndarray) -> pd.DataFrame:
        codes = [id_codes] * self.has_id_covariate
        for name, levels in self.static_levels.items():
            codes.append(pd.Index(levels).get_indexer(dataset.static[name]) % (len(levels) + 1))
        return pd.DataFrame(np.array(codes, np.float32).reshape(len(codes), len(id_codes)).T, dataset.ids)


def require_future_covariates(dataset: Dataset, horizon: int) -> None:
    """Refuse a `dataset` in which a series has a future covariate that stops before the end of the `horizon`."""
    end = dataset.period_count + horizon
    is_known = ~np.isnan(dataset.panel.future.to_dense(0, end))
    for column, name in enumerate(dataset.future_names):
        if (is_short := is_known[..., column].any(1) & ~is_known[:, -1, column]).any():
            series = is_short.argmax()
            periods = np.flatnonzero(is_known[series, :, column])[-1] + 1, end - 1
            first, last = (format_time(dataset.panel.axis.get_time(period)) for period in periods)
            raise InputError(
                f"{dataset.name}: the --future column {name!r} has no values from {first} to {last} for "
                f"{dataset.ids[series]!r}. Add rows for those periods with the value left empty, or use --past."
            )
