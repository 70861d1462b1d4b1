"""What a release stored still opens, and forecasts the same. `record.py` wrote each directory; none may be changed."""

import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.errors import Unavailable
from zoo.registry import registry

RELEASES = Path(__file__).parent
inputs = SimpleNamespace(**runpy.run_path(str(RELEASES / "inputs.py")))  # the tests are not on sys.path
RELATIVE_TOLERANCE = 2e-5
"""Of the largest value of a series: float32 sums differ between processors, in proportion to their terms."""
ROUNDING_TOLERANCE = 1.5e-4
"""Forecast tables are rounded, to four decimals for demand, so the last digit may differ."""


def parametrize_stored(pattern):
    """Parametrize a test's `stored` with the paths that match `pattern` in any release."""
    paths = sorted(RELEASES.glob(f"[0-9]*/{pattern}"))
    assert paths
    return pytest.mark.parametrize("stored", paths, ids=lambda path: path.relative_to(RELEASES).as_posix())


@pytest.fixture(scope="module", autouse=True)
def third_party_models():
    inputs.register_third_party_models()
    yield
    registry.cache_clear()


@pytest.fixture(autouse=True)
def pretrained_weights(request, require_resource):
    if "chronos2" in request.node.name:
        try:
            inputs.fit_model(zoo.create("chronos2"), RELEASES / "0.3.0", "clean").predict(1)
        except Unavailable:
            require_resource(False, "amazon/chronos-2 from the Hugging Face Hub")


@pytest.fixture
def stored_copy(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "copy")


def get_data_path(forecast_directory):
    dataset = forecast_directory.suffix[1:]
    if not dataset:  # release 0.2.0 has one dataset of each kind
        kind = json.loads((forecast_directory / "model/model.json").read_text())["reading"]["kind"]
        dataset = "sales" if kind == "demand" else "waves"
    return forecast_directory.parents[1] / f"{dataset}.csv"


def parse_pickle_name(path):
    """Return the model's name and the variant. Release 0.2.0 has no variants in its file names."""
    name, _, variant = path.stem.partition(".")
    return name, variant or ("quantiles" if name == "tft" else "clean")


def assert_same_values(actual, expected):
    tolerance = RELATIVE_TOLERANCE * np.abs(expected).max() + ROUNDING_TOLERANCE
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def assert_same_tables(result, directory):
    """Compare the forecast and the totals of `result` with those recorded in `directory`."""
    for name, table in {"forecast": result.forecast, "totals": result.totals}.items():
        expected = pd.read_csv(directory / f"{name}.csv", dtype={"id": str})
        for column in ("id", "method"):
            assert table[column].tolist() == expected[column].tolist()
        times = expected["time"] if expected["time"].dtype.kind == "i" else pd.to_datetime(expected["time"])
        assert table["time"].tolist() == times.tolist()
        for rows in expected.groupby("id").indices.values():
            values = expected.iloc[rows].filter(regex="forecast|q0")
            assert_same_values(table.iloc[rows][values.columns].to_numpy(), values.to_numpy())


def assert_same_darts_forecast(model, path):
    """Compare the forecast of `model` with the one recorded beside the pickle at `path`."""
    expected = pd.read_csv(path.with_suffix(".csv"), index_col=0)
    actual = inputs.predict_frame(model, path.parents[1], parse_pickle_name(path)[1])
    assert actual.index.astype(str).tolist() == expected.index.astype(str).tolist()
    assert actual.columns.tolist() == expected.columns.tolist()
    for column in expected:
        assert_same_values(actual[column].to_numpy(), expected[column].to_numpy())


@parametrize_stored("pickles/*.pt")
def test_a_darts_pickle_reproduces_its_forecast_and_saves_again(stored, tmp_path):
    name, variant = parse_pickle_name(stored)
    model_class = zoo.model_class(name)
    model = model_class.load(str(stored))
    if variant == "unfitted":
        inputs.fit_model(model, stored.parents[1], variant)
    model.save(str(tmp_path / "resaved.pt"))
    for loaded in (model, model_class.load(str(tmp_path / "resaved.pt"))):
        assert_same_darts_forecast(loaded, stored)


@parametrize_stored("forecasts/*")
def test_a_saved_forecaster_reproduces_its_forecast_and_saves_again(stored, tmp_path):
    zoo.load(stored / "model").save(tmp_path)
    for model_directory in (stored / "model", tmp_path):
        assert_same_tables(zoo.predict(model_directory, get_data_path(stored)), stored)


@parametrize_stored("forecasts/*/newer")
def test_a_saved_forecaster_continues_its_stored_history_with_newer_data(stored):
    data_path = get_data_path(stored.parent)
    assert_same_tables(zoo.predict(stored.parent / "model", data_path.with_stem(f"{data_path.stem}-newer")), stored)


@parametrize_stored("forecasts/auto.*")
def test_a_saved_ensemble_lists_its_members(stored):
    expected = pd.DataFrame(json.loads((stored / "model/model.json").read_text())["members"])
    columns = ["member", "lookback", "weight"]
    pd.testing.assert_frame_equal(zoo.load(stored / "model").members[columns], expected[columns])


@pytest.mark.parametrize("case", ["lightgbm.promotions", "patchtst.gaps"])
def test_the_tolerance_rejects_a_change_of_a_hundredth_of_a_percent(case):
    stored = RELEASES / "0.3.0/forecasts" / case
    result = zoo.predict(stored / "model", get_data_path(stored))
    result.forecast["q0.5"] *= 1.0001
    result.forecast["forecast"] *= 1.0001
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_same_tables(result, stored)


@parametrize_stored("forecasts/*/details.json")
def test_a_stored_forecast_rebuilds_its_report(stored, tmp_path):
    directory = shutil.copytree(stored.parent, tmp_path / "copy")
    page = zoo.write_report(directory).read_text()
    assert all(series_id in page for series_id in pd.read_csv(directory / "totals.csv", dtype=str)["id"])


@parametrize_stored("bench")
def test_a_benchmark_rebuilds_its_report_and_accepts_further_runs(stored, stored_copy):
    zoo.write_report(stored_copy)
    table = (stored_copy / "results.md").read_text()
    assert all(f"{mse:.4f}" in table for mse in pd.read_csv(stored / "results.csv")["mse"])
    assert zoo.bench("naive", stored.parent / "waves.csv", horizons=3, out=stored_copy)["status"].tolist() == ["ok"]
    assert {run.name for run in (stored / "runs").iterdir()} < {run.name for run in (stored_copy / "runs").iterdir()}


@parametrize_stored("study")
def test_a_study_rebuilds_its_report_and_resumes(stored, stored_copy):
    assert "patch_len" in zoo.write_report(stored_copy).read_text()
    trials = pd.read_csv(stored / "trials.csv")
    config = json.loads((stored / "run.json").read_text())["settings"]
    keywords = {name: config[name] for name in ("horizons", "lookback", "options", "search", "seeds", "workers")}
    study = zoo.tune("hybrid", stored.parent / "waves.csv", **keywords, trials=len(trials) + 1, out=stored_copy)
    assert [trial.value for trial in study.trials[:-1]] == pytest.approx(trials["value"].tolist())
    assert study.trials[-1].state.name == "COMPLETE"


@parametrize_stored("study")
def test_the_best_trial_of_a_study_is_still_a_valid_config(stored):
    results = zoo.bench(data=stored.parent / "waves.csv", config=stored / "best.toml", split="validation")
    assert results.set_index("model")["status"]["hybrid"] == "ok"
