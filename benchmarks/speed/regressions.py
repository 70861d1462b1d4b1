"""Every model that is no network: a fit and a forecast of 31 days, from 90 lags.

The peers have their default trees. MLForecast feeds one model its own forecasts, and Darts fits one for each day.
"""

from functools import partial
from pkgutil import resolve_name

from . import inputs
from .row import DARTS, MLFORECAST, ZOO, Entry, Row, Timing, time_call

LAGS, HORIZON, DAYS = 90, 31, 365
_MLFORECAST_MODELS = {
    "lightgbm": ("lightgbm:LGBMRegressor", {"verbose": -1}),
    "xgboost": ("xgboost:XGBRegressor", {}),
    "random-forest": ("sklearn.ensemble:RandomForestRegressor", {"n_jobs": -1, "max_features": 0.33}),
    "linear-regression": ("sklearn.linear_model:Ridge", {}),
    "ridge": ("sklearn.linear_model:Ridge", {}),
}
_LAGGED = {"lags": LAGS, "output_chunk_length": HORIZON}
_DARTS_MODELS = {
    "lightgbm": ("LightGBMModel", {**_LAGGED, "verbose": -1}),
    "xgboost": ("XGBModel", _LAGGED),
    "linear-regression": ("LinearRegressionModel", _LAGGED),
    "ridge": ("LinearRegressionModel", _LAGGED),
    "arima": ("ARIMA", {"p": 2, "d": 1, "q": 1}),
    "ets": ("ExponentialSmoothing", {"seasonal_periods": 7}),
    "naive": ("NaiveSeasonal", {}),
    "seasonal-naive": ("NaiveSeasonal", {"K": 7}),
}
_SLOW_MODELS = ("auto", "chronos2")  # one takes its whole budget, and the other a download


def _generate_series(count):
    from darts import TimeSeries

    return [TimeSeries.from_series(values) for _, values in inputs.generate_sales(DAYS, count).items()]


def time_zoo(name, count, config):
    import zoo

    series = _generate_series(count)
    model = zoo.create(name, input_chunk_length=LAGS, output_chunk_length=HORIZON)
    return Timing(time_call(lambda: model.untrained_model().fit(series).predict(HORIZON, series)))


def time_darts(name, count, config):
    from darts import models

    series, (cls, arguments) = _generate_series(count), _DARTS_MODELS[name]
    create_model = partial(getattr(models, cls), **arguments)
    if "lags" in arguments:
        return Timing(time_call(lambda: create_model().fit(series).predict(HORIZON, series)))
    return Timing(time_call(lambda: [create_model().fit(item).predict(HORIZON) for item in series]))


def time_mlforecast(name, count, config):
    from mlforecast import MLForecast

    table, (cls, arguments) = (
        inputs.convert_to_long_format(inputs.generate_sales(DAYS, count)),
        _MLFORECAST_MODELS[name],
    )
    forecaster = MLForecast([resolve_name(cls)(**arguments)], "D", lags=range(1, LAGS + 1))
    return Timing(time_call(lambda: forecaster.fit(table).predict(HORIZON)))


def build_rows(config):
    import zoo
    from zoo.options.training import NeuralOptions

    def build_row(name, count, peers):
        size = config.select_size(count, 2)
        entries = [Entry(library, partial(run, name, size)) for library, run, models in peers if name in models]
        zoo_entry = Entry(ZOO, partial(time_zoo, name, size))
        return Row(
            "regressions", f"`{name}`, {count:,} series of a year", zoo_entry, entries, is_long=name in _SLOW_MODELS
        )

    for spec in zoo.models():
        if not issubclass(spec.options, NeuralOptions):
            yield build_row(
                spec.name, 20, [(MLFORECAST, time_mlforecast, _MLFORECAST_MODELS), (DARTS, time_darts, _DARTS_MODELS)]
            )
    for name in ("lightgbm", "xgboost", "linear-regression"):
        yield build_row(name, 2000, [(MLFORECAST, time_mlforecast, _MLFORECAST_MODELS)])
