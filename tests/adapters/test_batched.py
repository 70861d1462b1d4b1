import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.metrics import mae, mse, rmse, smape
from pytorch_lightning import Callback

import zoo

CPU = {"accelerator": "cpu"}
MODELS = {
    "dlinear": {"epochs": 1, "pl_trainer_kwargs": CPU, "calendar": True},
    "nlinear": {"epochs": 1, "pl_trainer_kwargs": CPU, "quantiles": (0.1, 0.5, 0.9), "use_static_covariates": False},
    "ridge": {},
    "seasonal-naive": {},
    "lightgbm": {"trees": 5, "random_state": 0},
}


def build_random_walk(times, dtype="float32"):
    values = np.random.default_rng(len(times)).normal(size=(len(times), 2)).cumsum(0) + 100
    return TimeSeries(times, values.astype(dtype), components=["a", "b"], metadata={"from": "here"})


DAILY = build_random_walk(pd.date_range("2024", periods=60, name="day"))
LABELLED = build_random_walk(pd.bdate_range("2024", periods=50), "float64").with_static_covariates(
    pd.Series({"size": 2.0})
)


@pytest.fixture(scope="module", params=MODELS)
def model(request):
    return zoo.create(request.param, input_chunk_length=12, output_chunk_length=4, **MODELS[request.param]).fit(DAILY)


def assert_same_result(ours, darts):
    assert type(ours) is type(darts)
    if isinstance(ours, list):
        for pair in zip(ours, darts, strict=True):
            assert_same_result(*pair)
    elif isinstance(ours, TimeSeries):
        pd.testing.assert_frame_equal(ours.to_dataframe(), darts.to_dataframe(), rtol=1e-5)
        assert (ours.metadata, ours.freq) == (darts.metadata, darts.freq)
        assert ours.has_static_covariates == darts.has_static_covariates
    else:
        np.testing.assert_allclose(np.float64(ours), np.float64(darts), rtol=1e-3, strict=True)


@pytest.mark.parametrize(
    ("method", "series", "arguments"),
    [
        ("historical_forecasts", DAILY, {"start": 0.8, "stride": 3}),
        ("historical_forecasts", [DAILY[:20], LABELLED], {"stride": 11, "last_points_only": False}),
        ("backtest", DAILY[:20], {"metric": mse}),
        ("backtest", DAILY, {"metric": [rmse, mae], "start": pd.Timestamp("2024-02-20"), "stride": 2}),
        ("backtest", [DAILY, LABELLED], {"metric": [mse, mae], "start": 0.7, "stride": 5, "reduction": None}),
    ],
)
def test_batches_give_what_darts_gives_window_by_window(model, method, series, arguments, monkeypatch):
    arguments = {"forecast_horizon": 4, "retrain": False, **arguments}
    darts = getattr(model, method)(series, **arguments, enable_optimization=False)
    for slow in ("predict", "predict_from_dataset"):
        monkeypatch.setattr(model, slow, None, raising=False)
    assert_same_result(getattr(model, method)(series, **arguments), darts)


@pytest.mark.parametrize("model", ["dlinear", "nlinear"], indirect=True)
@pytest.mark.parametrize("series", [None, [LABELLED, DAILY[:12], DAILY[5:], DAILY]])
def test_a_network_predicts_without_a_trainer_what_it_would_with_one(model, series, monkeypatch):
    darts = model.predict(3, series, num_samples=1)
    monkeypatch.setattr(model, "_init_trainer", None)
    assert_same_result(model.predict(3, series), darts)


def test_callbacks_are_still_called_for_forecasts():
    events = []

    class Recorder(Callback):
        def on_predict_start(self, *_):
            events.append(True)

    trainer = {"callbacks": [Recorder()]}
    model = zoo.create("linear", input_chunk_length=4, output_chunk_length=1, epochs=1, pl_trainer_kwargs=trainer)
    model.fit(DAILY).predict(1)
    model.backtest(DAILY, retrain=False, metric=mse)
    assert len(events) == 2


def test_undated_series_backtest_in_batches():
    series = build_random_walk(pd.RangeIndex(10, 70, 2))
    model = zoo.create("ridge", input_chunk_length=5, output_chunk_length=2).fit(series)
    arguments = {"series": series, "forecast_horizon": 3, "stride": 4, "retrain": False}
    assert_same_result(
        model.historical_forecasts(**arguments), model.historical_forecasts(**arguments, enable_optimization=False)
    )


@pytest.mark.parametrize("arguments", [{"metric": smape}, {"overlap_end": True}, {"forecast_horizon": 6}])
def test_other_calls_are_still_answered(model, arguments):
    arguments = {"start": 50, "stride": 2, "forecast_horizon": 4, "retrain": False, "metric": mse, **arguments}
    assert_same_result(
        model.backtest(DAILY, **arguments), model.backtest(DAILY, **arguments, enable_optimization=False)
    )


def test_bad_calls_are_still_refused(model):
    with pytest.raises(ValueError, match="stride"):
        model.backtest(DAILY, stride=0, forecast_horizon=4, retrain=False, metric=mse)
    with pytest.raises(ValueError, match="has not been fitted"):
        model.untrained_model().backtest(DAILY, forecast_horizon=4, retrain=False, metric=mse)
