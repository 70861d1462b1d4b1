"""A `Model` behind Darts' interface."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries
from darts.utils.serialization.base import UnpicklingError
from numpy.testing import assert_allclose

import zoo
from zoo.adapters.conversion import DartsData, to_panel
from zoo.testing import Subject, waves

OLD_PICKLES = Path(__file__).parents[1] / "releases/0.2.0/pickles"


def create_regression(**arguments):
    return zoo.create("linear-regression", input_chunk_length=14, output_chunk_length=4, random_state=0, **arguments)


def test_series_of_different_frequencies_each_keep_their_own_season():
    def count_up(frequency):
        return TimeSeries(pd.date_range("2020-01-01", periods=60, freq=frequency), np.arange(60.0))

    series = [count_up("D"), count_up("MS"), count_up("D")[3:]]
    forecasts = zoo.create("seasonal-naive").fit(series).predict(1, series)
    assert [forecast.values().item() for forecast in forecasts] == [53, 48, 53]
    assert [forecast.start_time() for forecast in forecasts] == [item.end_time() + item.freq for item in series]


@pytest.mark.parametrize(("name", "arguments"), [("seasonal-naive", (12,)), ("ridge", (24, 6, 1000.0))])
def test_a_positional_option_is_refused(name, arguments):
    with pytest.raises(zoo.InputError, match="takes its options by name"):
        zoo.model_class(name)(*arguments)
    assert zoo.model_class("ridge")(24, 6).output_chunk_length == 6


@pytest.mark.parametrize(
    ("times", "covariate_times"),
    [
        (pd.RangeIndex(30, 150, 3), pd.RangeIndex(-1, 200, 3)),
        (pd.date_range("2020-01-10", periods=40), pd.date_range("2020-01-01 06:00", periods=70)),
    ],
)
def test_covariates_between_the_steps_of_the_series_are_refused(times, covariate_times):
    series, covariates = (TimeSeries(index, np.arange(float(len(index)))) for index in (times, covariate_times))
    with pytest.raises(zoo.InputError, match="between two steps"):
        create_regression().fit(series, future_covariates=covariates)


def test_series_and_covariates_line_up_on_one_axis():
    series, covariate = [waves()[5:], waves()[:40]], waves(2, 120)[1:]
    panel = to_panel(DartsData(series, future_covariates=[covariate] * 2))
    assert (panel.starts.tolist(), panel.ends.tolist(), panel.future.starts.tolist()) == ([0, -5], [91, 35], [-4, -4])
    assert len(panel.future.values) == len(covariate)


def test_past_its_horizon_a_model_reads_its_own_forecast_and_needs_covariates_only_that_far():
    series, future = waves(), waves(length=104, seed=1)
    model = create_regression().fit(series, future_covariates=future)
    first = model.predict(4)
    expected = first.append(model.predict(4, series.append(first[:2]))[2:])
    assert_allclose(model.predict(6, future_covariates=future[:102]).values(), expected.values(), atol=1e-6)
    with pytest.raises(zoo.InputError, match="future_covariates 0 must run 1 steps further"):
        model.predict(6, future_covariates=future[:101])


def test_backtests_with_covariates_run_in_batches_and_match_darts_loop(monkeypatch):
    series, covariates = waves(), {"past_covariates": waves(seed=1)[3:], "future_covariates": waves(2, 94, seed=2)}
    model = create_regression().fit(series[20:80], **covariates)
    arguments = {**covariates, "forecast_horizon": 3, "stride": 5, "retrain": False}
    expected = model.historical_forecasts(series, **arguments, enable_optimization=False)
    monkeypatch.setattr(model, "predict", None)
    actual = model.historical_forecasts(series, **arguments)
    assert actual.time_index.equals(expected.time_index)
    assert_allclose(actual.values(), expected.values(), atol=1e-6)


def test_encoders_are_covariates():
    model = create_regression(add_encoders={"cyclic": {"future": ["weekday"]}}).fit(waves())
    assert model.uses_future_covariates
    assert model.predict(9) != create_regression().fit(waves()).predict(9)


def test_a_second_fit_forgets_the_first():
    model = create_regression().fit(waves(seed=1), past_covariates=waves(seed=2)).fit(waves())
    assert model.predict(4) == create_regression().fit(waves()).predict(4)


@pytest.mark.parametrize("argument", ["past_covariates", "future_covariates", "sample_weight"])
def test_an_input_that_would_be_ignored_is_refused(argument):
    with pytest.raises(zoo.InputError, match="naive takes no"):
        zoo.create("naive").fit(waves(), **{argument: waves() + 9})


def test_a_pickle_names_no_class_of_a_plugin(tmp_path):
    Subject("lightgbm").fitted.save(tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b"zoo.adapters.classes" in content
    assert b"zoo_trees" not in content


def test_an_old_pickle_of_another_model_is_refused():
    with pytest.raises(zoo.InputError, match="does not hold a naive model"):
        zoo.model_class("naive").load(OLD_PICKLES / "ridge.pt")


def test_old_names_exist_only_during_a_load():
    zoo.model_class("dlinear").load(OLD_PICKLES / "dlinear.pt")
    assert not [name for name in sys.modules if name.startswith("zoo.bridge")]


def test_loading_keeps_darts_allow_list(tmp_path):
    model = zoo.create("naive").fit(waves())
    model.note = waves
    model.save(tmp_path / "model")
    with pytest.raises(UnpicklingError, match="waves"):
        type(model).load(tmp_path / "model")
    assert type(model).load(tmp_path / "model", trusted=True).note is waves
