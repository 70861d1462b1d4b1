"""The inputs that `record.py` and the tests share. Recorded forecasts depend on them: add cases, but change none."""

import numpy as np
import pandas as pd
from darts import TimeSeries, concatenate
from darts.models import LinearRegressionModel, NaiveDrift
from sklearn.linear_model import BayesianRidge

import zoo
from zoo.spec import Capabilities

HORIZON, TRAIN_LENGTH = 6, 240


def register_third_party_models():
    """Register a scikit-learn regressor, a Darts local model and a Darts regression."""
    zoo.register(BayesianRidge, "bayes")
    zoo.register(NaiveDrift, "drift")
    zoo.register(LinearRegressionModel, "least-squares", capabilities=Capabilities(covariates=True))


def build_darts_inputs(release_directory, variant):
    """Return the `series` and covariates of the pickles of `variant`, as keywords for `fit` and `predict`."""
    series = TimeSeries.from_csv(release_directory / "waves.csv", time_col="date")
    if variant == "undated":
        return {"series": TimeSeries.from_values(series.values())}
    if variant == "list":
        return {"series": [series, 2 * series[30:] + 1]}
    if variant != "covariates":
        return {"series": series}
    times = pd.date_range(series.start_time(), periods=len(series) + HORIZON, freq=series.freq)
    past, future = (TimeSeries.from_times_and_values(times, np.sin(np.arange(len(times)) / rate)) for rate in (2, 5))
    targets = [
        (series[name] + future[:-HORIZON]).with_static_covariates(pd.DataFrame({"size": [float(index)]}))
        for index, name in enumerate(series.components)
    ]
    return {"series": targets, "past_covariates": [past[:-HORIZON]] * 2, "future_covariates": [future] * 2}


def fit_model(model, release_directory, variant):
    """Fit `model` on the first `TRAIN_LENGTH` steps of the series of `variant`."""
    inputs = build_darts_inputs(release_directory, variant)
    series = inputs.pop("series")
    is_list = isinstance(series, list)
    return model.fit([item[:TRAIN_LENGTH] for item in series] if is_list else series[:TRAIN_LENGTH], **inputs)


def predict_frame(model, release_directory, variant):
    """Return the forecast of `model` for `variant`, with a column per series, component and quantile."""
    if variant in ("history", "unfitted"):  # from the training series that the model holds, and beyond its horizon
        return model.predict(2 * HORIZON + 1).to_dataframe()
    inputs = build_darts_inputs(release_directory, variant)
    if variant == "quantiles":
        inputs["predict_likelihood_parameters"] = True
    forecast = model.predict(HORIZON, **inputs)
    if isinstance(forecast, list):
        forecast = concatenate(forecast, axis=1, ignore_static_covariates=True)
    return forecast.to_dataframe()
