"""A fitted model with its fallback and their calibrations: from a dataset to forecasts with quantiles."""

import logging
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import NamedTuple, Self

import numpy as np

from zoo.core.context import FitContext
from zoo.core.progress import ProgressCallback
from zoo.core.windows import Origins
from zoo.errors import InputError
from zoo.forecasting.distribution.calibration import Calibration
from zoo.forecasting.distribution.estimates import ErrorScale, Estimate
from zoo.forecasting.fallback import forecast_fallback, get_fallback_name
from zoo.forecasting.held_out import HeldOutForecasts, HeldOutOrigins
from zoo.forecasting.inputs.encoding import EncodedDataset
from zoo.forecasting.inputs.history import RecentStatistics, gather_recent, gather_recent_filled, get_history_lengths
from zoo.forecasting.inputs.transforms import TRAILING_PERIODS
from zoo.forecasting.plan import ForecastPlan
from zoo.forecasting.predictor import Predictor
from zoo.io.dataset import Dataset

log = logging.getLogger("zoo")
_MIN_RECENT_COUNT = 8


class Forecasts(NamedTuple):
    """Calibrated forecasts at N origins, in the user's units.

    Attributes:
        point: [N, H]
        quantiles: [N, H, Q]
        total: [N]
        total_quantiles: [N, Q]
        method: [N]: the model's name, or the fallback's with the reason for it.
    """

    point: np.ndarray
    quantiles: np.ndarray
    total: np.ndarray
    total_quantiles: np.ndarray
    method: np.ndarray


@dataclass(frozen=True, eq=False)
class Forecaster:
    """Forecasts every series of a dataset, by its model where it can and else by the fallback.

    Attributes:
        predictor: The model and its encoding.
        calibration: Of the model's forecasts.
        fallback_calibration: Of the fallback's.
        held_out_forecasts: The model's, for a backtest. They are known only after a fit, and are not saved.
        held_out_predictor: Likewise, the predictor that made them. A network is refitted in place, so it has since
            seen those periods.
    """

    predictor: Predictor
    calibration: Calibration
    fallback_calibration: Calibration
    held_out_forecasts: HeldOutForecasts | None = field(default=None, repr=False)
    held_out_predictor: Predictor | None = field(default=None, repr=False)

    @property
    def plan(self) -> ForecastPlan:
        return self.predictor.plan

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        plan: ForecastPlan,
        device: str,
        on_progress: ProgressCallback,
        origin_count: int = 1,
        start_time: float | None = None,
    ) -> Self:
        """Fit the model without the newest periods, calibrate its quantiles on them, and then refit it on all.

        Args:
            dataset: The training data.
            plan: What to fit.
            device: Where the model runs.
            on_progress: Called as the fit goes on.
            origin_count: The number of forecast origins of each series to reserve time for.
            start_time: When a time budget began, by `time.monotonic`. None is now.
        """
        predictor = Predictor.from_plan(plan, dataset, device)
        optional_count = len(HeldOutOrigins.from_plan(plan, dataset).is_calibrating) if plan.held_out_count else 0
        context = FitContext(
            on_progress=on_progress,
            start_time=start_time or monotonic(),
            window_count=origin_count * len(dataset.ids),
            optional_window_count=optional_count,
            is_demand=dataset.is_demand,
        )
        if closed_days := predictor.closed_days:
            log.info(f"{dataset.name} has never sold on {', '.join(closed_days)}, so these are taken as closed days.")
        forecaster = cls(
            predictor,
            Calibration.from_normal_errors(plan.quantiles, plan.horizon, len(predictor.model.quantile_levels) > 1),
            Calibration.from_normal_errors(plan.quantiles, plan.horizon, False),
        )
        data = predictor.encode(dataset)
        if plan.held_out_count:
            predictor = predictor.fit(data, plan.held_out_count, context)
            limit = predictor.model.limit_window_count(optional_count) if predictor.is_fitted else optional_count
            held_out = HeldOutOrigins.from_plan(plan, dataset, limit if limit < optional_count else None)
            forecaster = replace(forecaster, predictor=predictor)._calibrate(data, held_out)
        return replace(forecaster, predictor=predictor.fit(data, 0, context))

    def _calibrate(self, data: EncodedDataset, held_out: HeldOutOrigins) -> Self:
        dataset, levels, (origins, is_calibrating, overlap) = data.dataset, self.plan.quantiles, held_out
        mask = self.predictor.can_forecast(dataset, origins)
        by_model = HeldOutForecasts(origins.select(mask), *self._estimate_by_model(data, origins.select(mask)))
        # The fallback mostly forecasts short series, so it is calibrated on histories that are cut as short.
        started = origins.select(is_calibrating & (get_history_lengths(dataset, origins) > 0))
        lengths = np.random.default_rng(0).integers(1, max(self.predictor.min_history, 2), len(started.period))
        by_fallback = HeldOutForecasts(started, *self._estimate_by_fallback(data, started, lengths))
        return replace(
            self,
            calibration=by_model.select(is_calibrating[mask]).fit_calibration(dataset, levels, overlap),
            fallback_calibration=by_fallback.fit_calibration(dataset, levels, overlap),
            held_out_forecasts=by_model,
            held_out_predictor=self.predictor if self.predictor.is_fitted else None,
        )

    def forecast(self, dataset: Dataset, periods: list[int]) -> Forecasts:
        """Forecast every series of `dataset` from each of the origin `periods` in turn, by the values before it."""
        series_count, horizon, level_count = len(dataset.ids), self.plan.horizon, len(self.plan.quantiles)
        origins = Origins(np.tile(np.arange(series_count), len(periods)), np.repeat(periods, series_count))
        by_model = self.predictor.can_forecast(dataset, origins)
        methods = np.full(len(by_model), self.plan.model, object)
        methods[~by_model] = self._describe_fallbacks(dataset, origins.select(~by_model))
        shapes = (horizon,), (horizon, level_count), (), (level_count,)
        result = Forecasts._make([*(np.zeros((len(by_model), *shape)) for shape in shapes), methods])
        data = self.predictor.encode(dataset)
        for mask, estimate, calibration in (
            (by_model, self._estimate_by_model, self.calibration),
            (~by_model, self._estimate_by_fallback, self.fallback_calibration),
        ):
            if mask.any():
                part = self.apply_calibration(
                    dataset, *estimate(data, origins.select(mask)), calibration, mask is by_model
                )
                for destination, values in zip(result[:-1], part[:-1], strict=True):
                    destination[mask] = values
        return result

    def apply_calibration(
        self, dataset: Dataset, estimate: Estimate, scale: ErrorScale, calibration: Calibration, by_model: bool = True
    ) -> Forecasts:
        """The forecasts of `dataset` from an `estimate` with its `scale` and `calibration`, made `by_model` or not."""
        quantiles, total_quantiles = calibration.compute_quantiles(estimate, scale, _get_floor(dataset))
        # A regression gives the mean, which makes the total. On skewed demand the median has less error by period.
        uses_median = by_model and dataset.is_demand and self.predictor.reads_lookback
        point = quantiles[..., self.plan.quantiles.index(0.5)] if uses_median else estimate.point
        return Forecasts(point, quantiles, estimate.total, total_quantiles, np.full(len(point), self.plan.model))

    def get_max_history(self, dataset: Dataset) -> int:
        """How many periods of `dataset` before an origin can affect a forecast, through the moving average too."""
        return max(self._recent_count, self.predictor.get_max_history(dataset)) + TRAILING_PERIODS

    @property
    def _recent_count(self) -> int:
        return max(self.plan.lookback, self.plan.min_recent_count, _MIN_RECENT_COUNT)

    def _describe_fallbacks(self, dataset: Dataset, origins: Origins) -> np.ndarray:
        """The `method` of each origin that the model cannot forecast from."""
        name, lengths = get_fallback_name(dataset.is_demand), get_history_lengths(dataset, origins)
        if not dataset.is_demand and not lengths.all():
            empty_id = dataset.ids[origins.series[lengths.argmin()]]
            raise InputError(f"{dataset.name}: {empty_id!r} has no value to forecast from.")
        predictor, recent = self.predictor, RecentStatistics.from_dataset(dataset, origins, self._recent_count)
        reasons = {
            "fallback: zero (never sold)": lengths == 0,
            f"fallback: {name} (new series)": ~predictor.is_known_series(dataset)[origins.series],
            f"fallback: {name} (short history)": (lengths < predictor.min_history) | (not predictor.is_fitted),
            f"fallback: {name} (no recent values)": recent.known_count == 0,
            "fallback: zero (discontinued)": (recent.active_share == 0) & dataset.is_demand,
        }
        return np.select(list(reasons.values()), list(reasons), f"fallback: {name} (constant)")

    def _estimate_by_model(self, data: EncodedDataset, origins: Origins) -> tuple[Estimate, ErrorScale]:
        outputs, model_levels = self.predictor.predict(data, origins), self.predictor.model.quantile_levels
        estimate = Estimate.from_outputs(outputs, model_levels, self.plan.quantiles, _get_floor(data.dataset))
        recent = RecentStatistics.from_dataset(data.dataset, origins, self._recent_count)
        estimate = estimate.adjust_intermittent_totals(recent) if self.plan.adjusts_intermittent_totals else estimate
        return estimate, _compute_error_scale(data, origins, estimate, recent)

    def _estimate_by_fallback(
        self, data: EncodedDataset, origins: Origins, max_lengths: np.ndarray | None = None
    ) -> tuple[Estimate, ErrorScale]:
        """With `max_lengths` [N], from only so many periods before each origin."""
        dataset, length = data.dataset, self._recent_count
        season = dataset.panel.axis.season
        if max_lengths is not None:  # whole seasons, as the seasonal mean drops a partial one
            length = min(length, -(-max_lengths.max(initial=1) // season) * season)
        recent, filled = (gather(dataset, origins, length) for gather in (gather_recent, gather_recent_filled))
        if max_lengths is not None:
            is_cut = np.arange(length, 0, -1) > max_lengths[:, None]
            recent[is_cut] = filled[is_cut] = np.nan
        point = forecast_fallback(filled, self.plan.horizon, season, dataset.is_demand)
        estimate = Estimate(point, point.sum(1), None)
        return estimate, _compute_error_scale(data, origins, estimate, RecentStatistics.from_values(recent))


def _compute_error_scale(
    data: EncodedDataset, origins: Origins, estimate: Estimate, recent: RecentStatistics
) -> ErrorScale:
    spreads = np.where(data.is_known, data.spreads, 0)[origins.series]
    return ErrorScale.from_estimate(estimate, recent, spreads, data.dataset.is_demand)


def _get_floor(dataset: Dataset) -> float:
    return 0 if dataset.is_demand else -np.inf
