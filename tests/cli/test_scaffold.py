import os
import subprocess
import sys
from pathlib import Path

import pytest

import zoo
from zoo.cli.scaffold import write_scaffold

REPOSITORY_ROOT = Path(__file__).parents[2]
USAGE_SCRIPT = """
import pandas as pd, pytest, sys, zoo
assert zoo.__file__.startswith(sys.argv[1]), zoo.__file__
short_training = {"epochs": 2}
scores = zoo.bench(models=["my-net", "scaleformer"], data="waves.csv", options={**short_training, "backbone": "my-net"})
assert scores["status"].tolist() == ["ok"] * 3, scores
zoo.tune(model="my-net", data="waves.csv", trials=2, workers=1, options=short_training, out="study")
assert len(pd.read_csv("study/trials.csv")) == 2
result = zoo.forecast("waves.csv", horizon=3, model="my-net", options=short_training, out="out")
assert zoo.predict("out", "waves.csv").forecast.equals(result.forecast)
sys.exit(pytest.main(["-q", "--import-mode=importlib", "project/tests"]))
"""


def test_a_generated_plugin_installs_and_works_outside_the_repository(tmp_path, csv):
    site_directory = tmp_path / "site"

    def run_python(*arguments):
        command = [sys.executable, "-P", *map(str, arguments)]
        environment = {**os.environ, "PYTHONPATH": str(site_directory), "PYTHONUTF8": "1"}
        process = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, encoding="utf-8", check=False
        )
        assert process.returncode == 0, process.stdout + process.stderr
        return process.stdout

    def install_project(project):
        run_python(
            "-m",
            "pip",
            "install",
            "--no-deps",
            "--no-index",
            "--no-build-isolation",
            "--target",
            site_directory,
            project,
        )

    install_project(REPOSITORY_ROOT)
    run_python("-m", "zoo", "plugin", "new", "my-net", "--out", "project")
    install_project(tmp_path / "project")
    assert "zoo-my-net 0.1.0" in run_python("-m", "zoo", "models")
    run_python("-c", USAGE_SCRIPT, site_directory)


@pytest.mark.parametrize(
    ("name", "message"), [("../x", "cannot be named"), ("naive", "taken by"), ("trees", "zoo_trees is installed")]
)
def test_an_invalid_or_conflicting_name_is_rejected(name, message, tmp_path):
    with pytest.raises(zoo.InputError, match=message):
        write_scaffold(name, tmp_path)
    assert not list(tmp_path.iterdir())


def test_no_existing_file_is_overwritten(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(zoo.InputError, match="would be replaced"):
        write_scaffold("mine", tmp_path)
    with pytest.raises(zoo.InputError, match="not a writable directory"):
        write_scaffold("mine", tmp_path / "README.md")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
