"""Darts estimates the parameters. One pass of statsmodels' filter then gives the state at every origin."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np
from darts import TimeSeries, models
from darts.utils.utils import ModelMode, SeasonalityMode
from statsmodels.tsa.arima import model as arima
from statsmodels.tsa.holtwinters import ExponentialSmoothing
from statsmodels.tsa.seasonal import seasonal_decompose

from zoo.core.time_axis import TimeAxis
from zoo_statistical.filtered import FilteredModel, Parameters


def _estimate_seasonal_profile(values: np.ndarray, season: int) -> np.ndarray:
    """Each phase's mean departure from the moving average."""
    return seasonal_decompose(values, period=season).seasonal[:season] if season > 1 else np.zeros(1)


class ARIMA(FilteredModel):
    """The season is taken out first: as seasonal lags, a long one would take seconds to estimate."""

    @property
    def order(self) -> tuple[int, int, int]:
        return self.options.p, self.options.d, self.options.q

    def get_min_history(self, axis: TimeAxis) -> int:
        """A few periods for each coefficient, on any `axis`."""
        return 8 + 2 * sum(self.order)

    def estimate_parameters(self, values: np.ndarray, season: int) -> Parameters:
        """The profile of the `season`, and the model's own parameters, from `values`."""
        profile = _estimate_seasonal_profile(values, season)
        adjusted = TimeSeries.from_values(values - np.resize(profile, len(values)))
        coefficients = np.r_[np.zeros(self.order[0] + self.order[2]), 1]  # if the season leaves nothing to estimate
        if adjusted.values(copy=False).std() > 1e-6:
            with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
                model = models.ARIMA(*self.order, trend="n", random_state=0, min_train_length=len(values))
                coefficients = model.fit(adjusted).model.params
        return {"profile": profile, "coefficients": coefficients}

    def extrapolate_series(
        self, parameters: Parameters, values: np.ndarray, lengths: np.ndarray, horizon: int
    ) -> np.ndarray:
        """[lengths, `horizon`], from the states that filtering `values` with `parameters` gives after `lengths`."""
        seasonal = np.resize(parameters["profile"], len(values) + horizon)
        model = arima.ARIMA(values - seasonal[:-horizon], order=self.order, trend="n")
        filtered = model.filter(parameters["coefficients"], return_ssm=True)
        readouts = [filtered.design[0, :, 0]]
        for _ in range(horizon - 1):
            readouts.append(readouts[-1] @ filtered.transition[..., 0])
        return (np.array(readouts) @ filtered.predicted_state[:, lengths]).T + seasonal[
            lengths[:, None] + np.arange(horizon)
        ]


class ETS(FilteredModel):
    """Additive throughout, so that zeros and negative values are welcome."""

    @property
    def is_damped(self) -> bool:
        return self.options.trend and self.options.damped

    def get_min_history(self, axis: TimeAxis) -> int:
        """The periods that set the initial level, on any `axis`."""
        return 10

    def estimate_parameters(self, values: np.ndarray, season: int) -> Parameters:
        """The profile of the `season`, and the model's own parameters, from `values`."""
        profile = _estimate_seasonal_profile(values, season)
        start = {"profile": profile, "level": np.array((values - np.resize(profile, len(values)))[:10].mean())}
        model = models.ExponentialSmoothing(
            trend=ModelMode.ADDITIVE if self.options.trend else None,
            damped=self.is_damped,
            seasonal=SeasonalityMode.ADDITIVE if season > 1 else None,
            seasonal_periods=season,
            random_state=0,
            kwargs=self._get_initial_states(start),
            use_brute=False,
        )
        with warnings.catch_warnings(action="ignore"):
            estimates = model.fit(TimeSeries.from_values(values)).model.params
        rates = ("smoothing_level", "smoothing_trend", "smoothing_seasonal", "damping_trend")
        return {**start, "rates": np.array([estimates[name] for name in rates], float)}

    def _get_initial_states(self, parameters: Parameters) -> dict[str, Any]:
        """Known, as estimating a state for each phase takes far longer than the rates do."""
        return {
            "initialization_method": "known",
            "initial_level": float(parameters["level"]),
            "initial_trend": 0 if self.options.trend else None,
            "initial_seasonal": parameters["profile"] if len(parameters["profile"]) > 1 else None,
        }

    def extrapolate_series(
        self, parameters: Parameters, values: np.ndarray, lengths: np.ndarray, horizon: int
    ) -> np.ndarray:
        """[lengths, `horizon`], from the states that filtering `values` with `parameters` gives after `lengths`."""
        season, rates = len(parameters["profile"]), [None if np.isnan(r) else r for r in parameters["rates"]]
        parts = "add" if self.options.trend else None, self.is_damped, "add" if season > 1 else None
        model = ExponentialSmoothing(values, *parts, seasonal_periods=season, **self._get_initial_states(parameters))
        with warnings.catch_warnings(action="ignore"):
            states = model.fit(*rates, optimized=False)
        forecast = states.level[lengths - 1, None].repeat(horizon, 1)
        if self.options.trend:
            forecast += (
                states.trend[lengths - 1, None] * np.full(horizon, rates[3] if self.is_damped else 1).cumprod().cumsum()
            )
        return (
            forecast + states.season[lengths[:, None] - season + np.arange(horizon) % season]
            if season > 1
            else forecast
        )
