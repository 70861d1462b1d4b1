import numpy as np
import pandas as pd
from darts import TimeSeries

import zoo


def fit_model(series, **options):
    lengths = {"input_chunk_length": 6, "output_chunk_length": 6}
    return zoo.create("context-mlp", **lengths, width=32, epochs=12, lr=0.01, random_state=0, **options).fit(series)


def build_hourly_series(values):
    return TimeSeries(pd.date_range("2024", periods=len(values), freq="h"), values.astype("float32"))


def test_it_learns_each_channels_hour_from_a_window_that_does_not_show_it():
    hour = np.arange(24 * 40) % 24
    series = build_hourly_series(
        np.c_[hour < 12, hour >= 12] + 0.2 * np.random.default_rng(0).standard_normal((len(hour), 2))
    )
    forecast = fit_model(series, instance_norm=False).predict(6).values()
    assert forecast[1:, 0].min() > 0.5 > forecast[1:, 1].max()  # both have just switched


def test_only_without_instance_norm_does_the_level_matter():
    series = build_hourly_series(np.random.default_rng(0).standard_normal(900))

    def measure_shift(model):
        return (model.predict(6, series + 1) - model.predict(6, series)).values().mean()

    assert abs(measure_shift(fit_model(series)) - 1) < 1e-4
    assert measure_shift(fit_model(series, instance_norm=False)) < 0.7  # noise returns to its mean
