import math
import tomllib
from dataclasses import replace

import optuna
import pandas as pd
import pytest
from optuna.trial import TrialState
from pydantic import create_model

import zoo
from zoo.registry import registry
from zoo.space import Range
from zoo.storage.studies import encode_study_record
from zoo.tuning.config import TuningConfig
from zoo.tuning.resume import build_study_record, restore_search_space

SHORT_TRAINING = {"epochs": 1, "epoch_batches": 2}


def tune(toy, **arguments):
    return zoo.tune("toy", toy.data, **{"workers": 1, "seeds": 1, **arguments})


def list_param_values(study):
    return [tuple(trial.params.values()) for trial in study.trials]


def test_finds_the_known_optimum_and_ranks_option_importance(toy, tmp_path):
    study = tune(toy, trials=25, seeds=3, options={"luck": 0.01}, out=tmp_path / "out")
    trials, importance = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("trials", "importance"))
    assert isinstance(study, optuna.Study)
    assert list(trials.columns[:5]) == ["number", "state", "value", "x", "idle"]
    assert trials.loc[0, ["state", "x", "idle"]].tolist() == ["COMPLETE", 1, 0]
    assert set(trials["state"]) == {"COMPLETE", "PRUNED"}
    assert trials["value"].notna().equals(trials["state"] == "COMPLETE")
    assert trials["seconds"].gt(0).all()
    assert tomllib.loads((tmp_path / "out/best.toml").read_text())["toy"]["x"] < 0.3
    assert importance["option"].tolist() == ["x", "idle"]
    assert importance["importance"][0] > 0.9
    assert 0.005 < importance["seed_noise"][0] < 0.05 < importance["effect"][0]
    for trial in trials.dropna(subset="value").itertuples():
        assert trial.pareto == (not ((trials["value"] <= trial.value) & (trials["seconds"] < trial.seconds)).any())


def test_the_winner_is_the_best_over_seeds_and_only_it_and_the_default_are_tested(toy):
    study = tune(toy, trials=3, seeds=3, options={"fluke": 1.5}, search="x", space={"x": [0.5, 1.5]})
    finalists = pd.DataFrame(study.user_attrs["finalists"])
    assert study.best_params == {"x": 1.5}
    assert study.trials[study.user_attrs["winner"]].params == {"x": 0.5}
    assert finalists["role"].tolist() == ["winner", "default", "finalist"]
    assert finalists["validation"].tolist() == pytest.approx([1.25**2, 2**2, 3.25**2 * 2 / 3])
    assert finalists["test"].notna().tolist() == [True, True, False]


def test_test_rows_change_no_trial(frame):
    altered = frame.copy()
    altered.iloc[160:] += 100
    original_study, altered_study = (
        zoo.tune("patchtst", data, trials=3, seeds=1, workers=1, options=SHORT_TRAINING) for data in (frame, altered)
    )
    assert [trial.value for trial in original_study.trials] == [trial.value for trial in altered_study.trials]
    assert original_study.user_attrs["winner"] == altered_study.user_attrs["winner"]
    assert original_study.user_attrs["finalists"][0]["test"] != altered_study.user_attrs["finalists"][0]["test"]


def test_a_resumed_study_equals_an_uninterrupted_one(toy, tmp_path):
    out = tmp_path / "odd {name} 100%? #1"
    tune(toy, trials=3, out=out)
    resumed = tune(toy, trials=6, out=out)
    assert len(set(list_param_values(resumed))) == 6
    assert list_param_values(resumed) == list_param_values(tune(toy, trials=6))
    fit_count = len(toy.read_fits())
    assert len(tune(toy, trials=6, out=out).trials) == 6
    assert len(toy.read_fits()) == fit_count
    assert (out / "study.db").exists()


def test_each_value_of_a_small_space_is_tried_once(toy):
    study = tune(toy, trials=20, search="idle", space={"idle": {"low": 0, "high": 11}})
    assert sorted(list_param_values(study)) == [(idle,) for idle in range(12)]


def test_the_default_is_trial_0_even_outside_the_space(toy):
    study = tune(toy, trials=3, space={"x": [1.5, 1.75], "idle": {"low": 3, "high": 9, "step": 3}})
    assert toy.read_fits()[0]["x"] == 1
    assert study.user_attrs["winner"] == 0
    assert [fit["idle"] in (3, 6, 9) for fit in toy.read_fits()[1:3]] == [True, True]


@pytest.mark.parametrize(
    ("change", "changed_key"),
    [({"horizons": 3}, "horizon"), ({"protocol": "demand"}, "protocol"), ({"options": {"luck": 1}}, "--set")],
)
def test_changed_arguments_cannot_resume_a_study(toy, tmp_path, change, changed_key):
    tune(toy, trials=1, horizons=4, out=tmp_path / "out")
    before = (tmp_path / "out/run.json").read_text()
    with pytest.raises(zoo.InputError, match=f"its {changed_key} was"):
        tune(toy, **{"trials": 2, "horizons": 4, "out": tmp_path / "out", **change})
    assert (tmp_path / "out/run.json").read_text() == before


def test_a_refusal_to_resume_names_only_what_changed(toy, tmp_path):
    tune(toy, trials=1, out=tmp_path / "out", space={"idle": [0, 1]})
    with pytest.raises(zoo.InputError, match=r"its space was idle = 0 \| 1, and is now without idle\."):
        tune(toy, out=tmp_path / "out", search="x")


def simulate_upgrade(monkeypatch, **fields):
    """Replace the toy's defaults, look-back and space, as a new release might."""
    spec = registry().get("toy")

    class Changed(create_model("Fields", __base__=spec.options, **fields)):
        usual_lookback = classmethod(lambda cls, default_lookback: 7)
        space = classmethod(lambda cls: {"x": Range(1.0, 9.0), "luck": Range(0.0, 1.0)})

    monkeypatch.setitem(registry().specs, "toy", replace(spec, options=Changed))


@pytest.mark.parametrize("search", [None, "x"])
def test_a_resumed_study_keeps_its_original_defaults_and_space(toy, tmp_path, monkeypatch, search):
    uninterrupted = tune(toy, trials=5, search=search)
    tune(toy, trials=2, search=search, out=tmp_path / "out")
    simulate_upgrade(monkeypatch, x=(float, 3.0), luck=(float, 0.5))
    resumed = tune(toy, trials=5, search=search, out=tmp_path / "out")
    assert [(t.params, t.value) for t in resumed.trials] == [(t.params, t.value) for t in uninterrupted.trials]
    assert pd.read_csv(tmp_path / "out/trials.csv")["x"][0] == 1
    winner = zoo.bench(data=toy.data, config=tmp_path / "out/best.toml", split="validation").iloc[0]
    assert winner["mse"] == pytest.approx(resumed.user_attrs["finalists"][0]["validation"])
    assert winner["lookback"] == uninterrupted.user_attrs["zoo"]["usual"]["lookback"] != 7


@pytest.mark.parametrize("model", [spec.name for spec in zoo.models() if spec.options.widened({}).space()])
def test_a_record_without_a_declared_space_restores_its_space(model, frame):
    arguments = TuningConfig.from_arguments({"model": model, "data": frame})
    search = zoo.objective(model, frame).search_space
    stored = encode_study_record(build_study_record(search, arguments, "data"))
    del stored["declared"]
    resumed = restore_search_space(model, stored, search, arguments, "data")
    assert (resumed.dimensions, resumed.restored_defaults) == (search.dimensions, {})


def test_an_unreachable_server_creates_no_output_directory(toy, tmp_path):
    with pytest.raises(zoo.InputError, match="cannot be opened"):
        tune(toy, out=tmp_path / "out", storage=f"postgresql:///studies?host={tmp_path}")  # no socket is there
    assert not (tmp_path / "out").exists()


def test_other_data_cannot_resume_a_study(toy, tmp_path):
    tune(toy, trials=1, out=tmp_path / "out")
    toy.data.write_text(toy.data.read_text().rstrip().removesuffix("0.0") + "7.0\n")
    with pytest.raises(zoo.InputError, match="run on other data"):
        tune(toy, trials=2, out=tmp_path / "out")
    assert len(tune(toy, trials=2, out=tmp_path / "out", study="second").trials) == 2


def test_a_trial_out_of_memory_fails_alone(toy):
    study = tune(toy, trials=2, search="fault", space={"fault": ["none", "raise"]})
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE, TrialState.FAIL]
    assert "MemoryError" in study.trials[1].user_attrs["error"]
    with pytest.raises(zoo.ZooError, match=r"No trial has succeeded.*too large"):
        tune(toy, trials=2, options={"fault": "raise"})


def test_a_trial_that_diverges_fails_alone(frame):
    study = zoo.tune(
        "patchtst", frame, trials=2, seeds=1, workers=1, search="lr", space={"lr": [1e30]}, options=SHORT_TRAINING
    )
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE, TrialState.FAIL]


def test_pruning_can_be_turned_off(toy):
    for prune, state in ((True, TrialState.PRUNED), (False, TrialState.COMPLETE)):
        assert tune(toy, trials=2, search="x", space={"x": [2.0]}, prune=prune).trials[1].state == state


def test_a_timeout_still_runs_the_default(toy):
    assert len(tune(toy, trials=50, timeout=1e-9).trials) == 1


def test_a_trial_that_the_user_enqueued_is_run(toy, tmp_path):
    tune(toy, trials=1, out=tmp_path / "out").enqueue_trial({"x": 0.125})
    assert tune(toy, trials=2, out=tmp_path / "out").trials[1].params["x"] == 0.125


@pytest.mark.parametrize(
    ("x", "expected_winner", "expected_options"), [(1.5, 0, {}), (0.5, 1, {"lookback": 3, "x": 0.5})]
)
def test_the_best_config_holds_only_the_winners_overrides(toy, tmp_path, x, expected_winner, expected_options):
    study = tune(toy, trials=2, search="x,lookback", space={"x": [x], "lookback": [3]}, out=tmp_path / "out")
    assert study.user_attrs["winner"] == expected_winner
    assert tomllib.loads((tmp_path / "out/best.toml").read_text())["toy"] == expected_options


def test_the_stored_record_has_format_1(toy):
    x_range = {"low": 0.5, "high": 2, "step": 0.5, "at_most": "lookback", "least_share": 0.125}
    study = tune(toy, trials=1, horizons=4, lookback=8, options={"luck": "0.5"}, space={"x": x_range, "idle": [0, 1]})
    assert study.user_attrs.keys() == {"zoo", "winner", "finalists", "rechecks"}
    assert study.user_attrs["rechecks"].keys() == {"trial 0, seed 0, test"}
    assert study.trials[0].user_attrs["deaths"] == 0
    assert study.user_attrs["zoo"] == {
        "format": 1,
        "subject": {
            "protocol": "long-horizon",
            "model": "toy",
            "horizon": 4,
            "data's fingerprint": zoo.read(toy.data, kind="measurement").fingerprint,
            "top": None,
            "preset": "default",
            "holidays": None,
            "folds": 3,
            "seed": 0,
            "setting": "M",
            "metric": "mse",
            "look-back": 8,
            "--set": {"luck": 0.5},
            "space": {"x": "0.5 to 2, step 0.5, at most lookback, at least lookback/8", "idle": "0 | 1"},
        },
        "usual": {"x": 1.0, "idle": 0, "luck": 0.5, "fluke": -1.0, "fault": "none", "lookback": 8},
        "declared": {"x": "0 to 2", "idle": "0 to 9"},
    }


def test_a_study_of_a_newer_format_is_rejected(toy, tmp_path):
    tune(toy, trials=1, out=tmp_path / "out").set_user_attr("zoo", {"format": 2})
    with pytest.raises(zoo.InputError, match="newer darts-zoo"):
        tune(toy, trials=2, out=tmp_path / "out")


def test_a_users_file_is_not_replaced(toy, tmp_path):
    (tmp_path / "best.toml").write_text("mine")
    with pytest.raises(zoo.InputError, match="would be replaced"):
        tune(toy, out=tmp_path)
    assert (tmp_path / "best.toml").read_text() == "mine"


@pytest.mark.parametrize(
    ("model", "protocol", "trials"),
    [("hybrid", "long-horizon", 3), ("patchtst", "demand", 3), ("lightgbm", "demand", 3), ("lightgbm", "demand", 1)],
)
def test_bench_and_forecast_use_the_winners_config(model, protocol, trials, frame, tmp_path):
    options = {"trees": 10} if model == "lightgbm" else SHORT_TRAINING
    common = {"data": frame + 2, "protocol": protocol}
    study = zoo.tune(
        model, **common, horizons=5, trials=trials, seeds=1, workers=1, options=options, out=tmp_path / "out"
    )
    winner, config = study.user_attrs["finalists"][0], tmp_path / "out/best.toml"
    metric = "wql" if protocol == "demand" else "mse"
    for split in ("validation", "test"):
        assert zoo.bench(**common, config=config, split=split)[metric][0] == pytest.approx(winner[split])
    plan = zoo.forecast(frame, config=config).model.forecaster.plan
    assert (plan.model, plan.horizon) == (model, 5)
    # The default trial overrides nothing, so its config must behave like no config at all.
    winner_options = {**options, **(study.trials[winner["number"]].params if winner["number"] else {})}
    expected_plan = zoo.forecast(frame, model=model, horizon=5, options=winner_options).model.forecaster.plan
    assert (plan.lookback, plan.options) == (expected_plan.lookback, expected_plan.options)
    assert zoo.bench(**common, config=config, lookback=50)["lookback"][0] == 50


@pytest.mark.parametrize(
    ("model", "options", "bad_lr"),
    [
        ("patchtst", {"epochs": 4, "epoch_batches": 10}, 1e-9),
        ("lightgbm", {"trees": 20}, 1e-6),
        ("xgboost", {"trees": 20}, 1e-6),
    ],
)
def test_a_users_median_pruner_stops_a_bad_trial_at_its_first_validation(model, options, bad_lr, frame):
    good_lr = 0.01 if model == "patchtst" else 0.5
    objective = zoo.objective(model, frame, search="lr", space={"lr": [good_lr, bad_lr]}, options=options)
    study = optuna.create_study(pruner=optuna.pruners.MedianPruner(n_startup_trials=1))
    for lr in (good_lr, bad_lr):
        study.enqueue_trial({"lr": lr})
    study.optimize(objective, n_trials=2)
    first, second = study.trials
    assert (first.state, second.state) == (TrialState.COMPLETE, TrialState.PRUNED)
    assert len(second.intermediate_values) == 1 < len(first.intermediate_values)


@pytest.mark.parametrize("space", [{"x": [1.5, 1.75]}, {"x": [1.5, 1.75], "idle": [3, 6]}])
def test_the_enqueued_default_is_the_default_even_outside_the_space(toy, space):
    objective, study = zoo.objective("toy", toy.data, space=space), optuna.create_study()
    study.enqueue_trial(objective.default)
    study.optimize(objective, n_trials=2)
    default, sampled = toy.read_fits()
    assert (default["x"], default["idle"]) == (1, 0)
    assert sampled["x"] in space["x"]


def test_a_failure_does_not_stop_a_users_own_study(toy):
    objective = zoo.objective("toy", toy.data, search="fault", space={"fault": ["none", "raise"]})
    study = optuna.create_study()
    for params in ({"fault": "raise"}, objective.default):
        study.enqueue_trial(params)
    study.optimize(objective, n_trials=2)
    assert [trial.state for trial in study.trials] == [TrialState.FAIL, TrialState.COMPLETE]
    assert math.isclose(study.best_value, 4, rel_tol=1e-5)


def test_the_dashboard_opens_the_storage(toy, tmp_path):
    from wsgiref.util import setup_testing_defaults

    from optuna_dashboard import wsgi

    tune(toy, trials=4, out=tmp_path / "out")
    app = wsgi(f"sqlite:///{tmp_path}/out/study.db")
    setup_testing_defaults(request := {"PATH_INFO": "/api/studies/1"})
    response = b"".join(app(request, lambda *_: None))
    assert response.count(b'"trial_id"') >= 4
