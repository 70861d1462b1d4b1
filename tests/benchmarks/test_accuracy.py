"""python -m benchmarks.accuracy"""

from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

import zoo
from zoo.options.training import NeuralOptions

ROOT = Path(__file__).parents[2]
TABLES = ["defaults", "patchtst", "multiscale", "ablation", "demand", "coverage"]


@pytest.fixture
def accuracy(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)  # zoo is imported by now, and so stays the installed one
    return import_module("benchmarks.accuracy.__main__")


@pytest.fixture
def run_command(accuracy, tmp_path, capsys):
    def run_command(command, exit_code=0):
        assert accuracy.main([*command.split(), "--out", str(tmp_path)]) == exit_code
        return capsys.readouterr()

    return run_command


def plan_runs(accuracy, command):
    config = accuracy.build_parser().parse_args(command.split())
    return accuracy.TABLES[config.table].plan_runs(config)


@pytest.mark.parametrize("table", TABLES)
def test_a_table_prints_from_stored_results_and_its_rows_are_valid(accuracy, table, capsys):
    assert accuracy.main([table, "--stored"]) == 0
    output = capsys.readouterr().out
    for row in accuracy.TABLES[table].rows:
        assert row.on_request or f"| `{row.name}`" in output
        row.spec.configure(row.build_options(), row.preset)


def test_partial_results_accumulate_and_a_mean_requires_all_its_horizons(run_command, public_data, tmp_path):
    first = run_command("defaults --models naive --data ili --horizons 24,48").out
    assert "| `naive` | – | – |" in first
    assert "| `naive` | 6.213 / – / 7.851 / – |" in first
    earlier_lines = (tmp_path / "defaults/results.csv").read_text().splitlines()
    assert "| `naive` | 7.166 | – |" in run_command("defaults --models naive --data ili").out
    assert set(earlier_lines) < set(
        (tmp_path / "defaults/results.csv").read_text().splitlines()
    )  # the timings too, so no run was repeated
    assert "7.166" not in run_command("defaults --stored --split validation").out


def test_overridden_options_get_a_separate_row(run_command, public_data):
    output = run_command(
        "defaults --models naive,ridge --data ili --horizons 24 --split validation --set penalty=1"
    ).out
    assert "| `ridge` (penalty=1) | 0." in output
    assert "| `ridge` |" not in output
    assert "`naive` (" not in output


def test_a_run_locked_by_another_command_is_skipped(accuracy, run_command, tmp_path):
    command = "coverage --models seasonal-naive --data synthetic --parts 2"
    with accuracy.ResultStore(tmp_path / "coverage").lock_run(plan_runs(accuracy, command)[0].key):
        assert "(1 of 6 parts)" in run_command(command).out
    assert "(2 of 6 parts)" in run_command(command).out
    sample = zoo.read(zoo.sample(60, seed=10), id="product_no", value="quantity")
    expected = zoo.bench("seasonal-naive", sample, protocol="demand", horizons=31)["coverage80"][0]
    assert pd.read_csv(tmp_path / "coverage/results.csv")["coverage80"][0] == pytest.approx(expected)


@pytest.mark.parametrize("split", ["test", "validation"])
def test_refitted_folds_are_the_windows_of_one_fit(accuracy, split, public_demand, monkeypatch):
    monkeypatch.setenv("ZOO_TEST_DEMAND_DIR", str(public_demand))
    load_dataset = import_module("benchmarks.accuracy.data").load_dataset
    single_fit_run, *folds = plan_runs(
        accuracy, f"coverage --models lightgbm,lightgbm-refitted --data pharmacy --split {split}"
    )
    keywords = {"protocol": "demand", "horizons": 31, "split": split}
    single_fit_mae = zoo.bench("naive", load_dataset(single_fit_run), **keywords, folds=12)["mae"][0]
    fold_maes = zoo.bench("naive", list(map(load_dataset, folds)), **keywords, folds=1).query("model == 'naive'")["mae"]
    assert (len(fold_maes), fold_maes.mean()) == (12, pytest.approx(single_fit_mae))


def test_the_ablation_trains_every_row_as_the_hybrid_is(accuracy):
    options = [row.spec.configure(row.build_options()) for row in accuracy.TABLES["ablation"].rows]
    default = zoo.registry.registry().get("hybrid").configure({})
    training = set(NeuralOptions.model_fields)
    assert default in options
    assert all(item.model_dump(include=training) == default.model_dump(include=training) for item in options)


def test_a_task_on_request_runs_only_when_named(accuracy):
    def list_tasks(command):
        return {(run.task.data, run.task.horizon) for run in plan_runs(accuracy, command)}

    assert list_tasks("multiscale") == {("ili", 24)}
    assert list_tasks("multiscale --horizons 48") == {("ili", 48)}
    assert list_tasks("demand --data bakery,m5") == {("bakery", 31), ("m5", 31)}
    assert ("m5", 31) not in list_tasks("demand")


@pytest.mark.parametrize("flag", ["--models nothing", "--data co2", "--horizons 5", "--set nothing=1"])
def test_a_selection_outside_the_table_is_rejected(run_command, flag, tmp_path):
    assert flag.split()[1].partition("=")[0] in run_command(f"patchtst {flag}", exit_code=2).err
    assert not list(tmp_path.iterdir())
