"""What a model declares is true."""

from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries

from zoo.adapters.conversion import DartsData
from zoo.adapters.from_darts import DartsRegressionModel
from zoo.options.training import NeuralOptions
from zoo.testing.rules import assert_continues, assert_same, assert_true, declare_check
from zoo.testing.subject import HORIZON, LENGTH, Subject, build_windows, waves


@declare_check(
    "forecast every channel, or declare Capabilities(multivariate=False).",
    applies=lambda subject: subject.capabilities.multivariate,
)
def takes_several_channels(subject: Subject) -> None:
    assert_continues(subject.forecast, subject.series, HORIZON)
    assert_true(subject.fitted.supports_multivariate, "supports_multivariate must be true")
    assert_true(np.ptp(subject.forecast.values(), axis=1).any(), "different channels must get different forecasts")


@declare_check(
    "let fit take a list and predict take any series, or declare Capabilities(multiple_series=False).",
    applies=lambda subject: subject.capabilities.multiple_series,
)
def takes_a_list_of_series(subject: Subject) -> None:
    width = subject.series.width
    several = [subject.series, waves(width, LENGTH + 9, seed=1) + 3]
    model = subject.create_model().fit(several)
    several.append(waves(width, seed=2))  # one that it has not seen
    for series, forecast in zip(several, model.predict(HORIZON + 2, series=several), strict=True):
        assert_continues(forecast, series, HORIZON + 2)
    assert_true(
        len(subject.run_historical_forecasts(several[:2], stride=4)) == 2,
        "historical_forecasts must answer for each series",
    )


@declare_check(
    "use past covariates up to the origin and future ones to the horizon's end, or declare covariates=False.",
    applies=lambda subject: subject.spec.takes_covariates,
)
def takes_covariates(subject: Subject) -> None:
    model = subject.create_model()
    past, future = waves(2, LENGTH + HORIZON, seed=3), waves(2, LENGTH + 2 * HORIZON, seed=4)
    driven = subject.series + (future.values()[:LENGTH, :1] + past.values()[:LENGTH, :1])[..., None]
    series = driven.with_static_covariates(pd.DataFrame({"size": [3.0], "age": [40.0]}))
    offered = {"past_covariates": past, "future_covariates": future if subject.needs_scaled_data else 1000 + future}
    data = DartsData([series], *([values] for values in offered.values()))
    if isinstance(wrapper := subject.to_model(model), DartsRegressionModel):
        wrapper.add_covariate_lags(past=True, future=True)
    supported = {
        "past_covariates": model.supports_past_covariates,
        "future_covariates": model.supports_future_covariates,
    }
    provided = {name: values for name, values in offered.items() if supported[name]}
    assert_true(provided, "it must support past or future covariates")
    model.fit(series, **provided)

    def predict(n: int = HORIZON, **changed: TimeSeries) -> Any:
        return model.predict(n, **{**provided, **changed}, show_warnings=False)

    def shift_values(name: str, rows: slice) -> dict[str, TimeSeries]:
        values = provided[name].values()
        values[rows] -= 3
        return {name: provided[name].with_values(values)}

    assert_continues(predict(HORIZON + 2), series, HORIZON + 2)
    forecast, before, after = predict(), slice(LENGTH - HORIZON, LENGTH), slice(LENGTH, None)
    if "past_covariates" in provided:
        assert_same(
            predict(**shift_values("past_covariates", after)), forecast, "past covariates must stop at the origin"
        )
        assert_true(predict(**shift_values("past_covariates", before)) != forecast, "past covariates must be used")
    if "future_covariates" in provided:
        assert_true(predict(**shift_values("future_covariates", after)) != forecast, "future covariates must be used")
    assert_same(subject.predict_points(data, [LENGTH], model)[0], forecast, "covariates must line up in the benchmark")


@declare_check(
    "give one output per level, sorted, and the median as the point forecast; or drop the quantiles option.",
    applies=lambda subject: subject.has_option("quantiles"),
)
def gives_ordered_quantiles(subject: Subject) -> None:
    model = subject.replace_options(quantiles=(0.1, 0.5, 0.9)).create_model().fit(subject.series)
    quantiles = model.predict(HORIZON, predict_likelihood_parameters=True).values().reshape(HORIZON, -1, 3)
    assert_true((np.diff(quantiles) >= 0).all(), "quantiles must be in order")
    assert_true(np.ptp(quantiles, axis=2).any(), "the quantiles of different levels must differ")
    assert_same(model.predict(HORIZON), quantiles[..., 1], "one path must be the median, not a random draw")
    assert_true(model.predict(HORIZON + 1, num_samples=5).std().values().any(), "several paths must differ")
    scored_model = subject.to_model(model)
    assert_true(scored_model.quantile_levels == (0.1, 0.5, 0.9), "quantile_levels must be those asked for")
    scored = scored_model.predict_all(build_windows(DartsData([subject.series]), [LENGTH]))[0]
    assert_same(scored, quantiles, "the benchmark must score the quantiles that predict gives")


def _claims_to_treat_channels_alike(subject: Subject) -> bool:
    options = subject.build_options()
    return subject.capabilities.multivariate and isinstance(options, NeuralOptions) and options.treats_channels_alike


@declare_check(
    "share all weights between channels and mix none, or have the options' treats_channels_alike return False.",
    applies=_claims_to_treat_channels_alike,
)
def treats_channels_alike(subject: Subject) -> None:
    model = subject.replace_options(instance_norm=True).fitted
    values = subject.series.values()
    others = subject.series.with_values(np.c_[values[::-1, 1:], values[:, 0]])
    first, last = (subject.predict_points(DartsData([item]), [LENGTH], model) for item in (subject.series, others))
    assert_same(
        first[..., 0], last[..., -1], "a channel's forecast must depend on neither its position nor the other channels"
    )


CHECKS = [
    takes_several_channels,
    takes_a_list_of_series,
    takes_covariates,
    gives_ordered_quantiles,
    treats_channels_alike,
]
