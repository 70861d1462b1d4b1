"""A model behind its encoding: it is fitted on datasets, and forecasts in the user's units."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from zoo.core.context import FitContext
from zoo.core.model import Model
from zoo.core.training_windows import Validation
from zoo.core.windows import Origins, Windows
from zoo.forecasting.inputs.closures import mark_closed_days
from zoo.forecasting.inputs.encoding import EncodedDataset, Encoding
from zoo.forecasting.inputs.history import gather_recent, get_history_lengths
from zoo.forecasting.plan import ForecastPlan
from zoo.io.dataset import Dataset
from zoo.modeling.factory import build_model
from zoo.registry import registry

_MAX_VALIDATION_SERIES = 500


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model with all that it needs to read a dataset.

    Attributes:
        plan: What it was asked for.
        encoding: How a dataset becomes the model's panel.
        options: All of the model's, so that a later change of defaults cannot alter it.
        model: Works on scaled series.
        min_history: The periods that a series needs. For a model that reads a look-back, the rest of it is padding.
        is_fitted: False while no series has had enough history.
    """

    plan: ForecastPlan
    encoding: Encoding
    options: dict[str, Any]
    model: Model
    min_history: int
    is_fitted: bool = False

    @classmethod
    def from_plan(cls, plan: ForecastPlan, dataset: Dataset, device: str) -> Self:
        """The unfitted model of `plan` on `device`, with an encoding that is learnt from `dataset`."""
        spec = registry().get(plan.model)
        encoding = Encoding.from_dataset(dataset, spec.takes_covariates, plan.holidays, plan.is_paper_preset)
        fields = spec.options.widened(plan.options).model_fields
        categories = {name: value for name, value in encoding.get_category_options(dataset).items() if name in fields}
        model = build_model(plan.model_config._replace(options=plan.options | categories), device)
        reads_lookback = model.traits.reads_lookback
        min_history = (plan.lookback + 1) // 2 if reads_lookback else model.get_min_history(dataset.panel.axis)
        return cls(plan, encoding, model.options.model_dump(mode="json"), model, min_history)

    @property
    def reads_lookback(self) -> bool:
        return self.model.traits.reads_lookback

    @property
    def closed_days(self) -> list[str]:
        """The days of the year that it forecasts as zero. A local model of point forecasts is left as it is."""
        return self.encoding.closed_days if self.reads_lookback or self.model.quantile_levels else []

    @property
    def is_slow_per_series(self) -> bool:
        """Whether the model does most of its work when it forecasts a series, and not when it is fitted."""
        return not self.reads_lookback or self.model.traits.fits_each_series

    def get_max_history(self, dataset: Dataset) -> int:
        """How many periods of `dataset` before an origin the model reads, if they exist."""
        return max(self.min_history, self.model.get_max_history(dataset.panel.axis))

    def encode(self, dataset: Dataset) -> EncodedDataset:
        """The `dataset` as the other methods take it."""
        lookback = self.plan.lookback if self.reads_lookback else self.min_history
        impute = self.model.traits.needs_imputation
        return self.encoding.encode(dataset, lookback, self.min_history, self.plan.horizon, impute)

    def fit(self, data: EncodedDataset, held_out_count: int, context: FitContext) -> Self:
        """A predictor that has learnt from `data`, in `context`, except for its last `held_out_count` periods.

        Those periods validate the first fit. A later fit is the model's `refit`.
        """
        end, order = data.dataset.period_count - held_out_count, data.dataset.ids.argsort()
        min_length = self.min_history + (self.plan.horizon if self.reads_lookback else 0)
        series = order[end - data.dataset.panel.starts[order] >= min_length]
        if not len(series) or (self.reads_lookback and self.plan.lookback < 2):
            return self
        train = data.select_panel(series, end)
        if self.is_fitted:
            return replace(self, model=self.model.refit(train, context))
        if held_out_count and self.model.traits.uses_validation:
            context = replace(context, validation=self._build_validation(data, series, end))
        self.model.fit(train, context)
        return replace(self, is_fitted=True)

    def _build_validation(self, data: EncodedDataset, series: np.ndarray, first_origin: int) -> Validation:
        panel = data.select_panel(series[:: -(-len(series) // _MAX_VALIDATION_SERIES)], data.dataset.period_count)
        if not self.model.traits.refits:  # else it learns from this panel too
            panel = panel.select(starts=first_origin - self.get_max_history(data.dataset))
        return Validation(panel, np.full(len(panel), first_origin))

    def is_known_series(self, dataset: Dataset) -> np.ndarray:
        """A mask of the series of `dataset` that the encoding has a scaling for."""
        return self.encoding.ids.get_indexer(dataset.ids) >= 0

    def can_forecast(self, dataset: Dataset, origins: Origins) -> np.ndarray:
        """A mask of the `origins` at which the series of `dataset` is known, long enough, and not constant."""
        mask = self.is_known_series(dataset)[origins.series] & self.is_fitted
        mask &= get_history_lengths(dataset, origins) >= self.min_history
        if self.reads_lookback:
            recent = gather_recent(dataset, origins, self.plan.lookback)
            mask &= np.fmax.reduce(recent, 1) > np.fmin.reduce(recent, 1)
        return mask

    def build_windows(self, data: EncodedDataset, origins: Origins) -> Windows:
        """The model's windows at the `origins` of `data`, at least one, at all of which it `can_forecast`."""
        series, renumbered = np.unique(origins.series, return_inverse=True)
        panel = data.select_panel(series, int(origins.period.max()), self.plan.horizon)
        return Windows(panel, Origins(renumbered, origins.period), self.plan.horizon)

    def predict(self, data: EncodedDataset, origins: Origins) -> np.ndarray:
        """[N, H, model levels or 1] in the user's units, from `origins` of `data` at which it `can_forecast`."""
        horizon = self.plan.horizon
        if not len(origins.period):
            return np.zeros((0, horizon, len(self.model.quantile_levels) or 1))
        forecasts = data.unscale(self.model.predict_all(self.build_windows(data, origins))[:, :, 0], origins.series)
        if self.closed_days:
            is_closed = mark_closed_days(data.panel.axis.get_times(0, origins.period.max() + horizon), self.closed_days)
            forecasts[is_closed[origins.period[:, None] + np.arange(horizon)]] = 0
        return forecasts
