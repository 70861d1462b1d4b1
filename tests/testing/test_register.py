import re

import numpy as np
import pytest
import skops.io
from darts.models import DLinearModel, LinearRegressionModel, NaiveDrift, RNNModel
from sklearn.linear_model import Ridge
from torch import nn

import zoo
from zoo.adapters.estimator_bytes import load_estimator
from zoo.registry import registry
from zoo.spec import Capabilities, ModelSpec
from zoo.testing import Subject, load_in_a_new_process, waves
from zoo.testing.capabilities import takes_covariates


def run_notebook_cell(gain):
    @zoo.register
    class Mine(nn.Module):
        def __init__(self, shape, options):
            super().__init__()
            self.map = nn.Linear(shape.lookback, shape.horizon)

        def forward(self, x, calendar):
            return gain * self.map(x.mT).mT


def test_a_rerun_cell_replaces_the_model_and_its_stored_results(frame, tmp_path):
    def run_benchmark():
        options = {"scaleformer.backbone": "mine", "epochs": 1}
        return zoo.bench(models=["mine", "scaleformer"], data=frame, options=options, out=tmp_path)["mse"][:2]

    run_notebook_cell(1)
    before = run_benchmark()
    run_notebook_cell(100)
    assert (run_benchmark() > 10 * before).all()


def test_notebook_classes_load_in_a_process_that_registers_them():
    run_notebook_cell(1)
    zoo.register(Ridge, "regressor")
    zoo.register(NaiveDrift, "drift")
    load_in_a_new_process(*map(Subject, ["mine", "regressor", "drift"]))


def test_a_local_model_is_fitted_to_each_series():
    zoo.register(NaiveDrift, "drift")
    series_list = [waves(2), waves(2, 50, seed=1)]
    for series, forecast in zip(
        series_list, zoo.create("drift").fit(series_list).predict(3, series=series_list), strict=True
    ):
        np.testing.assert_allclose(forecast.values(), NaiveDrift().fit(series).predict(3).values())


@pytest.mark.parametrize("cls", [LinearRegressionModel, DLinearModel, RNNModel])
def test_a_plain_darts_model_gets_the_covariates_that_it_can_take(cls):
    zoo.register(cls, "plain", capabilities=Capabilities(covariates=True))
    assert takes_covariates(Subject("plain"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((Ridge, "patchtst"), "taken by darts-zoo"),
        ((Ridge, "a.b"), "cannot be named"),
        ((Ridge, "all"), "cannot be named"),
        ((Ridge(),), "takes a class"),
        ((dict,), "not an nn.Module"),
    ],
)
def test_what_cannot_be_registered_is_refused(arguments, message):
    with pytest.raises(zoo.InputError, match=message):
        zoo.register(*arguments)


def test_a_saved_estimator_that_names_a_foreign_function_is_refused():
    content = np.frombuffer(skops.io.dumps(Ridge(alpha=waves)), np.uint8)
    with pytest.raises(zoo.InputError, match="waves, which is not a class"):
        load_estimator(content, Ridge)


@pytest.mark.parametrize("statement", ["from zoo.bridge.rule import RuleModel", "from zoo.nn.patchtst import PatchTST"])
def test_a_plugin_that_imports_a_removed_name_is_told_how_to_upgrade(statement, tmp_path, monkeypatch, caplog):
    (tmp_path / "old_plugin.py").write_text(statement)
    (metadata := tmp_path / "old-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: old\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text("[zoo.plugins]\nold = old_plugin\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "naive" in registry.__wrapped__().specs
    assert re.search(r"old 1\.0 is broken.*not in plugin API 3.*LocalModel.*CHANGELOG", caplog.text)
    zoo.register(ModelSpec("old", "", "old_plugin:Old"))
    with pytest.raises(zoo.PluginError, match="not in plugin API 3"):
        zoo.create("old")


def test_a_classifier_is_refused():
    from sklearn.linear_model import LogisticRegression

    with pytest.raises(zoo.InputError, match="is a classifier"):
        zoo.register(LogisticRegression)
