import hashlib
import json

import pandas as pd
import pytest
from filelock import FileLock

import zoo

SHORT_BENCHMARK = {"models": "patchtst", "horizons": 5, "lookback": 20, "options": {"patchtst.epochs": 1}}


@pytest.fixture
def started_runs():
    return set()


@pytest.fixture
def bench(csv, tmp_path, started_runs):
    def bench(**arguments):
        started_runs.clear()
        default_arguments = {"data": csv, "out": tmp_path / "out", "progress": lambda run, _: started_runs.add(run)}
        return zoo.bench(**{**default_arguments, **SHORT_BENCHMARK, **arguments})

    return bench


def test_writes_a_row_per_run_and_a_manifest(bench, tmp_path):
    results = bench(horizons="4,5", seeds=2, seed=7)
    stored = pd.read_csv(tmp_path / "out/results.csv")
    assert ",".join(stored.columns).startswith(
        "data,model,horizon,lookback,seed,windows,mse,mae,fit_seconds,predict_seconds,parameters,device,status"
    )
    assert stored[["model", "horizon", "seed", "windows"]].values.tolist() == [
        [model, horizon, seed, 41 - horizon] for horizon in (4, 5) for model in ("patchtst", "naive") for seed in (7, 8)
    ]
    assert stored["mse"].tolist() == pytest.approx(results["mse"].tolist())
    assert stored["mse"][0] != stored["mse"][1]
    manifest = json.loads((tmp_path / "out/run.json").read_text())
    assert (manifest["seeds"], manifest["runs"][0]["options"]["epochs"]) == ([7, 8], 1)
    assert manifest["data"]["waves"]["fingerprint"] == zoo.read(tmp_path / "waves.csv").fingerprint


def test_a_stored_run_has_format_1(bench, tmp_path):
    results = bench(models="naive", options={})
    [path] = (tmp_path / "out/runs").iterdir()
    stored = json.loads(path.read_text())
    assert (list(stored), stored["format"]) == (["format", "identity", "outcome"], 1)
    assert ",".join(stored["identity"]) == (
        "fingerprint,rows,holidays,setting,protocol,split,model,package,options,"
        "horizon,lookback,seed,device,versions,code,inputs"
    )
    assert path.stem == hashlib.sha256(json.dumps(stored["identity"], sort_keys=True).encode()).hexdigest()[:24]
    assert stored["outcome"]["mse"] == results["mse"][0]


def test_an_interrupted_benchmark_keeps_finished_runs_and_resumes(bench, started_runs, tmp_path):
    def interrupt(run, _):
        if run.endswith("seed 1"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        bench(seeds=2, progress=interrupt)
    partial_results = pd.read_csv(tmp_path / "out/results.csv", float_precision="round_trip")
    results = bench(seeds=2)
    assert (len(partial_results), len(started_runs), len(results)) == (1, 3, 4)
    assert results["fit_seconds"][0] == partial_results["fit_seconds"][0]
    assert bench(seeds=2).equals(results)
    assert not started_runs


@pytest.mark.parametrize(
    "change",
    [{"lookback": 21}, {"seed": 1}, {"setting": "MS"}, {"split": "validation"}, {"options": {"epochs": 1, "lr": 0.1}}],
    ids=str,
)
def test_a_changed_argument_is_rerun_and_the_old_result_is_kept(bench, started_runs, change):
    before = bench()
    changed = bench(**change)
    assert changed["status"][0] == "ok"  # the NaN of a failed run would also differ
    assert changed["mse"][0] != before["mse"][0]
    assert bench().equals(before)
    assert not started_runs


def test_a_changed_file_is_rerun(bench, started_runs, frame, csv):
    bench()
    frame.iloc[3, 0] += 0.001
    frame.to_csv(csv)
    bench()
    assert len(started_runs) == 2


def test_a_failed_run_stops_no_other_and_is_retried(bench, started_runs):
    for _ in range(2):
        results = bench(options={"epochs": 1, "lr": 1e30})
        assert results["status"].tolist() == ["failed", "ok"]
        assert results["mse"].isna().tolist() == [True, False]
        assert "diverged" in results["error"][0]
    assert len(started_runs) == 1


def test_arguments_override_a_config_file(csv, tmp_path):
    config = tmp_path / "bench.toml"
    config.write_text('models = ["seasonal-naive"]\nhorizons = [3]\nseeds = 2\n[seasonal-naive]\nseason = 1\n')
    results = zoo.bench(data=csv, config=config, seeds=1)
    assert (len(results), results["mse"].nunique(), results["horizon"][0]) == (2, 1, 3)


def test_published_results_are_shown_only_for_comparable_runs(public_data):
    published = [
        zoo.bench("naive", "exchange", **arguments)["published_mse"][0]
        for arguments in ({}, {"setting": "S"}, {"split": "validation"})
    ]
    assert pd.Series(published).fillna(0).tolist() == [0.081, 0, 0]


def test_the_paper_preset_sets_the_lookback_and_sizes(public_data):
    row = zoo.bench("patchtst", "ili", preset="paper", split="validation", options={"epochs": 1}).iloc[0]
    assert (row.lookback, row.parameters) == (104, 33_400)


def test_a_name_like_a_formula_is_escaped(bench, frame, tmp_path):
    frame.to_csv(tmp_path / "=1+1.csv")
    bench(models="naive", options={}, data=tmp_path / "=1+1.csv")
    assert pd.read_csv(tmp_path / "out/results.csv")["data"][0] == "'=1+1"


def test_a_users_file_is_not_replaced(bench, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(zoo.InputError, match="not written by zoo"):
        bench(out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_a_locked_output_directory_is_rejected(bench, tmp_path):
    with FileLock(tmp_path / "out/.lock"), pytest.raises(zoo.InputError, match="Another command"):
        bench()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": "patchtst,hybird"}, "Did you mean 'hybrid'. Choose from: .*fedformer"),
        ({"models": None}, "Name the models"),
        ({"data": "illness"}, "co2, electricity, etth1"),
        ({"options": {"patchtst.depth": 2}}, "Choose from: .*layers"),
        ({"options": {"depth": 2}}, "Choose from: .*layers"),
        ({"options": {"hybrid.layers": 2}}, "the models are: patchtst, naive"),
        ({"options": {"patch_len": 21}}, "patchtst on waves: .* from 1 to 20"),
        ({"horizons": [5, 21]}, "too few rows .* from 1 to 20"),
        ({"horizons": 0}, "greater than 0"),
        ({"lookback": 136}, "from 1 to 135"),
        ({"setting": "X"}, "'M', 'S' or 'MS'"),
        ({"device": "tpu"}, "auto, cpu, cuda"),
        ({"holidays": "FR"}, "no meaning under --protocol long-horizon"),
        ({"protocol": "demand", "folds": 50}, "fewer --folds"),
        ({"horizon": 5}, "Did you mean 'horizons'"),
    ],
    ids=str,
)
def test_invalid_input_is_rejected_before_any_run(bench, started_runs, tmp_path, arguments, message):
    with pytest.raises(zoo.InputError, match=message):
        bench(**arguments)
    assert not started_runs
    assert not (tmp_path / "out").exists()
