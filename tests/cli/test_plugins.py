"""Third-party plugins, discovered through real entry points."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

GUIDE = Path(__file__).parents[2] / "docs/plugins.md"
PLUGIN_TEMPLATE = """
from zoo.spec import *
@hookimpl
def zoo_models():
    yield {}
"""


@pytest.fixture
def install_plugin(tmp_path):
    def install_plugin(package, source):
        (tmp_path / f"{package}.py").write_text(source)
        metadata = tmp_path / f"{package}-1.0.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
        (metadata / "entry_points.txt").write_text(f"[zoo.plugins]\n{package} = {package}\n")

    return install_plugin


def test_the_guides_network_and_plain_darts_models_run_beside_a_failing_one(
    install_plugin, run_zoo, frame, csv, tmp_path
):
    registration_source, network_source = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S)[:2]
    install_plugin("my_zoo", registration_source)
    (tmp_path / "my_network.py").write_text(network_source)
    install_plugin("local", PLUGIN_TEMPLATE.format('ModelSpec("drift", "", "darts.models:NaiveDrift")'))
    install_plugin("neural", PLUGIN_TEMPLATE.format('ModelSpec("mean", "", "darts.models:GlobalNaiveAggregate")'))
    install_plugin("absent", PLUGIN_TEMPLATE.format('ModelSpec("absent", "", "nowhere:Model")'))
    backbone_flags = ("--set", "scaleformer.backbone=mlp", "--set", "hidden=8", "--set", "epochs=2")
    process = run_zoo("bench", "--models", "absent,mlp,scaleformer,drift,mean", "--data", csv, *backbone_flags)
    assert process.returncode == 1
    assert re.search(r"^absent .* failed", process.stdout, re.M)
    assert "nowhere" in process.stderr
    results = pd.read_csv(tmp_path / "zoo-results/results.csv", index_col="model")
    assert results["status"].tolist() == ["failed", *["ok"] * 5], process.stderr
    standardized = ((frame - frame[:140].mean()) / frame[:140].std(ddof=0)).to_numpy()
    errors = [
        (standardized[origin : origin + 10] - standardized[origin - 65 : origin].mean(0)) ** 2
        for origin in range(160, 191)
    ]
    assert results["mse"]["mean"] == pytest.approx(np.mean(errors))


def test_an_edited_plugin_does_not_reuse_its_old_result(install_plugin, run_zoo, csv, tmp_path):
    model = """
from zoo.modeling.local import LocalModel
class Model(LocalModel):
    get_min_history = lambda self, axis: 1
    predict = lambda self, windows: 1.0 * windows.gather_history(1).repeat(windows.horizon, 1)[..., None]
"""
    install_plugin("mine", PLUGIN_TEMPLATE.format('ModelSpec("mine", "", "mine:Model")') + model)
    assert run_zoo("bench", "--models", "mine", "--data", csv).returncode == 0
    (tmp_path / "mine.py").write_text((tmp_path / "mine.py").read_text().replace("1.0 *", "0.25 *"))
    assert "Reusing 1 of 2" in run_zoo("bench", "--models", "mine", "--data", csv).stderr


@pytest.mark.parametrize(
    "source", ["import nowhere", "", PLUGIN_TEMPLATE.format("1 / 0"), PLUGIN_TEMPLATE.format("'mlp'"), "exit(3)"]
)
def test_a_broken_plugin_is_named_and_the_rest_work(install_plugin, run_zoo, source):
    install_plugin("broken", source)
    process = run_zoo("models")
    assert (process.returncode, "patchtst" in process.stdout) == (0, True)
    assert "of broken 1.0 is broken" in process.stderr


def test_a_plugin_that_is_too_new_is_named_and_the_rest_work(install_plugin, run_zoo):
    install_plugin("later", "ZOO_API = 99" + PLUGIN_TEMPLATE.format('ModelSpec("future", "", "later:Model")'))
    process = run_zoo("models")
    assert (process.returncode, "patchtst" in process.stdout, " future " in process.stdout) == (0, True, False)
    assert "of later 1.0 is too new" in process.stderr


def test_check_fails_a_broken_model_and_prints_the_fix(install_plugin, run_zoo):
    install_plugin("bare", PLUGIN_TEMPLATE.format('ModelSpec("drift", "", "darts.models:NaiveDrift")'))
    process = run_zoo("plugin", "check", "drift")
    assert process.returncode == 1
    assert re.findall(r"^FAILED (.*)\n.*must not be empty\n +To fix it: ", process.stdout, re.M) == [
        "has a valid search space"
    ]
    assert " 1 failed" in process.stdout
    assert run_zoo("plugin", "check", "nothing").returncode == 2
    assert run_zoo("plugin", "check", "naive", "--set", "mean_of=0").returncode == 2


def test_a_name_claimed_twice_is_rejected_with_both_package_names(install_plugin, run_zoo):
    install_plugin("rival", PLUGIN_TEMPLATE.format('ModelSpec("patchtst", "", "rival:Model")'))
    process = run_zoo("bench", "--models", "patchtst")
    assert process.returncode == 1
    assert all(package in process.stderr.splitlines()[-1] for package in ("rival 1.0", "darts-zoo"))
    assert run_zoo("models", "hybrid").returncode == 0


def test_a_third_party_model_forecasts_and_loads_in_a_new_process_while_it_is_installed(
    install_plugin, run_zoo, csv, tmp_path
):
    registration_source, network_source = re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S)[:2]
    install_plugin("my_zoo", registration_source)
    (tmp_path / "my_network.py").write_text(network_source)
    assert run_zoo("forecast", csv, "--model", "mlp", "--horizon", 7, "--set", "epochs=2").returncode == 0
    assert run_zoo("predict", "zoo-forecast", csv).returncode == 0
    assert (tmp_path / "zoo-prediction/forecast.csv").read_text() == (
        tmp_path / "zoo-forecast/forecast.csv"
    ).read_text()
    process = run_zoo("predict", "zoo-forecast", csv, PYTHONPATH="")
    assert (process.returncode, "'mlp' of my_zoo 1.0" in process.stderr) == (2, True)


@pytest.mark.parametrize("protocol", ["long-horizon", "demand"])
def test_a_model_that_returns_nan_fails_and_a_local_one_runs(install_plugin, run_zoo, csv, tmp_path, protocol):
    model = """
from zoo_naive.models import *
class Model(Naive):
    get_min_history = lambda self, axis: 1
    predict = lambda self, windows: Naive.predict(self, windows) * np.nan
"""
    install_plugin("void", PLUGIN_TEMPLATE.format('ModelSpec("void", "", "void:Model")') + model)
    install_plugin("local", PLUGIN_TEMPLATE.format('ModelSpec("drift", "", "darts.models:NaiveDrift")'))
    assert run_zoo("bench", "--models", "void,drift", "--data", csv, "--protocol", protocol).returncode == 1
    nan_result, drift_result = pd.read_csv(tmp_path / "zoo-results/results.csv")[:2].itertuples()
    assert (nan_result.status, np.isnan(nan_result.mae), "not a finite number" in nan_result.error) == (
        "failed",
        True,
        True,
    )
    assert drift_result.status == "ok"
