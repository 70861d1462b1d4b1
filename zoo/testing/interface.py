"""A model behaves as Darts' own do, whatever the lengths and the kind of series."""

import numpy as np
from darts import TimeSeries
from darts.metrics import mse
from darts.models.forecasting.forecasting_model import ForecastingModel

from zoo.adapters.conversion import DartsData
from zoo.adapters.factory import model_class
from zoo.testing.rules import assert_continues, assert_same, assert_true, declare_check
from zoo.testing.subject import HORIZON, LOOKBACK, ORIGINS, Subject, build_windows, waves


@declare_check(
    "let the model be built from its options and fitted to values around zero, as the zoo standardises its data. "
    "If it takes only one channel, declare Capabilities(multivariate=False)."
)
def fits_and_forecasts(subject: Subject) -> None:
    assert_true(isinstance(subject.fitted, ForecastingModel), "fit must return the Darts model")
    assert_continues(subject.forecast, subject.series, HORIZON)


@declare_check(
    "return [batch, horizon, channels], with a last axis of outputs if the model reads covariates or is not a network."
)
def gives_the_right_shapes(subject: Subject) -> None:
    if subject.is_network:
        from zoo.testing.networks import BATCH_SIZE, BareNetwork, reads_covariates  # imports torch

        bare = BareNetwork(subject)
        shape: tuple[int, ...] = tuple(bare(bare.draw_inputs(LOOKBACK)).shape)
        expected = (BATCH_SIZE, HORIZON, bare.shape.channels, *[bare.shape.outputs] * reads_covariates(bare.network))
    else:
        model = subject.to_model(subject.fitted)
        shape = np.shape(model.predict(build_windows(DartsData([subject.series]), ORIGINS)))
        expected = (len(ORIGINS), HORIZON, subject.series.width, len(model.quantile_levels) or 1)
    assert_true(shape == expected, f"a batch of forecasts must have the shape {expected}, not {shape}")


@declare_check("have predict(n) give n finite steps whose values do not depend on n.")
def forecasts_any_length(subject: Subject) -> None:
    longest = subject.fitted.predict(2 * HORIZON + 1)
    assert_continues(longest, subject.series, 2 * HORIZON + 1)
    for n, forecast in {1: subject.fitted.predict(1), HORIZON: subject.forecast}.items():
        assert_continues(forecast, subject.series, n)
        assert_same(forecast, longest[:n], "the first steps must not depend on how many are asked for")


@declare_check(
    "pad or trim where a length does not divide. Try look-backs and horizons of 90 and 31, 31 and 90, and 5 and 1."
)
def takes_awkward_lengths(subject: Subject) -> None:
    series = waves(length=130)
    for lookback, horizon in [(90, 31), (31, 90), (5, 1)]:
        assert_continues(
            subject.create_model(lookback=lookback, horizon=horizon).fit(series).predict(horizon), series, horizon
        )


@declare_check("assume neither dates nor float64: a series may have an integer index, and float32 values.")
def takes_undated_float32_series(subject: Subject) -> None:
    series = TimeSeries.from_values(waves().values().astype(np.float32))
    assert_continues(subject.create_model().fit(series).predict(HORIZON + 1), series, HORIZON + 1)


@declare_check(
    "standardise the values first and undo it on the forecast; no constant may be a size in the user's units.",
    applies=lambda subject: not subject.needs_scaled_data,
)
def answers_in_the_users_units(subject: Subject) -> None:
    width = subject.series.width
    gain, level = np.array([1e3, 1e-3, 1])[:width], np.array([1e6, 0, -50])[:width]
    moved = subject.series.with_values(subject.series.values() * gain + level)
    restored = (subject.create_model().fit(moved).predict(HORIZON).values() - level) / gain
    assert_same(restored, subject.forecast, "a change of units must carry through to the forecast", 0.05)


@declare_check("where steps must be left out, as in pooling or patching, leave out the oldest.")
def follows_the_newest_value(subject: Subject) -> None:
    values = subject.series.values()
    values[-1] += 3
    jumped, n = subject.series.with_values(values), 2 * HORIZON  # far enough for a weekly season to come round
    forecast = (
        subject.fitted.predict(n, series=jumped)
        if subject.capabilities.multiple_series
        else subject.create_model().fit(jumped).predict(n)
    )
    change = np.abs(forecast.values() - subject.fitted.predict(n).values()).max()
    assert_true(change > 1e-3, "the forecast must respond to the newest observation")
    if subject.is_network:  # the scaling around it responds, even if the network does not
        from zoo.testing.networks import BareNetwork

        bare = BareNetwork(subject)
        x = bare.draw_inputs(LOOKBACK)
        bare.perturb_weights()
        before = bare(x).clone()
        x[:, -1] += 3
        assert_true((bare(x) != before).any(), "the network must respond to the newest observation")


@declare_check("make predict and historical_forecasts compute the same values, with no random draw.")
def backtests(subject: Subject) -> None:
    forecasts = subject.backtest
    assert_true(
        len(forecasts) == 5, f"historical_forecasts must give one forecast per origin, not {len(forecasts)} of 5"
    )
    error = subject.fitted.backtest(subject.series, historical_forecasts=forecasts, metric=mse)
    assert_true(np.isfinite(error), "backtest must give a finite error")
    # historical_forecasts runs in batches, unless it is told not to.
    by_darts = (
        subject.run_historical_forecasts(subject.series, enable_optimization=False)
        if subject.capabilities.multiple_series
        else forecasts
    )
    for looped, values in zip(by_darts, subject.predict_points(DartsData([subject.series]), ORIGINS), strict=True):
        assert_same(values, looped, "the benchmark must score what historical_forecasts gives")
    if subject.capabilities.multiple_series:
        direct = subject.fitted.predict(HORIZON, series=subject.series[: int(ORIGINS[0])])
        assert_same(forecasts[0], direct, "historical_forecasts must agree with predict")
        for forecast, looped in zip(forecasts, by_darts, strict=True):
            assert_same(forecast, looped, "historical_forecasts must agree with Darts' own loop")


@declare_check(
    "let untrained_model() build a fresh copy from the constructor's arguments, and let it fit shorter series."
)
def backtests_with_retraining(subject: Subject) -> None:
    error = subject.create_model().backtest(
        subject.series, start=0.8, stride=HORIZON + 2, forecast_horizon=HORIZON, metric=mse
    )
    assert_true(np.isfinite(error), "backtest must give a finite error when it refits")


@declare_check(
    "have the constructor take the lengths and options as keywords, and keep nothing on the class between models."
)
def searches_a_grid(subject: Subject) -> None:
    cls = model_class(subject.name)
    grid = {name: [value] for name, value in subject.create_model().model_params.items()}
    if "input_chunk_length" in subject.get_arguments():
        grid["input_chunk_length"].append(LOOKBACK + 4)
    train, validation = subject.series[:-HORIZON], subject.series[-HORIZON:]
    best, _, error = cls.gridsearch(grid, train, val_series=validation, metric=mse)
    assert_true(isinstance(best, cls) and np.isfinite(error), "gridsearch must give a model and a finite error")


CHECKS = [
    fits_and_forecasts,
    gives_the_right_shapes,
    forecasts_any_length,
    takes_awkward_lengths,
    takes_undated_float32_series,
    answers_in_the_users_units,
    follows_the_newest_value,
    backtests,
    backtests_with_retraining,
    searches_a_grid,
]
