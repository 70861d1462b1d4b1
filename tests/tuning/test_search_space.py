import optuna
import pytest

import zoo


def sample_params(objective, count=60):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    return [objective.search_space.suggest_params(study.ask()) for _ in range(count)]


@pytest.mark.parametrize("model", ["hybrid", "patchtst"])
@pytest.mark.parametrize("fixed", [{}, {"stride": 12}, {"patch_len": 40}, {"heads": 16}, {"lookback": 10}])
def test_proposes_only_valid_combinations(model, fixed, frame):
    objective = zoo.objective(model, frame, options=fixed)
    proposals = sample_params(objective)
    expected = {"patch_len", "stride", "layers", "lookback", "width", "lr", "dropout"} - fixed.keys()
    assert {name for name in proposals[0] if len({params[name] for params in proposals}) > 1} == expected
    assert not any(map(objective.search_space.find_validation_error, proposals))


def test_the_default_resolves_unset_options(frame):
    default = zoo.objective("patchtst", frame, search="patch_len,stride,layers").default
    assert default == {"patch_len": 16, "stride": 8, "layers": 3}


def test_a_config_file_changes_ranges(frame, tmp_path):
    (tmp_path / "ranges.toml").write_text(
        'search = ["patch_len", "stride", "weight_decay", "loss"]\n'
        "[space]\npatch_len = [6, 12]\nstride = {low = 4, high = 20, step = 4}\n"
        'weight_decay = {low = 0, high = 1}\nloss = ["mse", "mae"]\n'
    )
    proposals = sample_params(zoo.objective("patchtst", frame, config=tmp_path / "ranges.toml"))
    assert {(params["patch_len"], params["stride"]) for params in proposals} == {(6, 4), (12, 4), (12, 8), (12, 12)}
    assert {params["loss"] for params in proposals} == {"mse", "mae"}
    assert len({params["weight_decay"] for params in proposals}) == len(proposals)


def test_a_quoted_number_is_the_same_choice_as_the_number(frame):
    proposals = sample_params(zoo.objective("patchtst", frame, search="layers", space={"layers": ["1", 1, "2"]}))
    assert {params["layers"] for params in proposals} == {1, 2}


def test_flags_override_a_models_options_in_a_config_file(frame, tmp_path):
    (tmp_path / "best.toml").write_text('model = "patchtst"\n[patchtst]\nlookback = 32\nlayers = 4\nstride = 2\n')
    defaults = zoo.objective(
        data=frame, config=tmp_path / "best.toml", options={"layers": 1, "lookback": 24}
    ).search_space.defaults
    assert (defaults["layers"], defaults["lookback"], defaults["stride"]) == (1, 24, 2)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"search": "patchlen"}, "Did you mean 'patch_len'"),
        ({"search": "epochs"}, "no range for epochs"),
        ({"search": "layers", "options": {"layers": 2}}, "both fixed and"),
        ({"space": {"layers": {"low": 0, "high": 3}}}, r"space\.layers.*greater than 0"),
        ({"space": {"layers": {"low": 3, "high": 2}}}, "above high"),
        ({"space": {"layers": 3}}, "list of values"),
        ({"space": {"layers": []}}, "one or more"),
        ({"space": {"dropout": {"low": 0, "high": 0.5, "log": True}}}, "log range"),
        ({"space": {"loss": {"low": "mae", "high": "mse"}}}, "needs a number"),
        ({"space": {"lr": {"low": 0.1, "high": float("inf")}}}, "needs a number"),
        ({"space": {"layers": {"low": 1, "high": 3, "at_most": "depth"}}}, "'depth', which is no option"),
        ({"space": {"patch_len": {"low": 64, "high": 96}}, "lookback": 16}, "within lookback, at most 16"),
        ({"space": {"stride": {"low": 9, "high": 12}, "patch_len": [4, 8]}}, "within patch_len, at most 8"),
        ({"space": {"heads": [3, 7]}, "search": "heads"}, "No setting in the space is valid.*heads"),
        ({"horizons": "5,6"}, "one dataset at one horizon"),
        ({"metric": "wql"}, "Choose from: mse, mae"),
    ],
)
def test_rejects_an_invalid_search(arguments, message, frame):
    with pytest.raises(zoo.InputError, match=message):
        zoo.tune("patchtst", frame, **arguments)
