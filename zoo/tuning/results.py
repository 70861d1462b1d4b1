"""The result tables and the best config of a study."""

import math
from typing import Any, NamedTuple

import pandas as pd
import tomli_w
from optuna.trial import FrozenTrial, TrialState

from zoo.io.output import encode_csv
from zoo.tuning.importance import compute_importance
from zoo.tuning.reevaluation import estimate_seed_noise
from zoo.tuning.search_space import SearchSpace, get_param_overrides, round_params

RESULT_FILENAMES = ("trials.csv", "finalists.csv", "importance.csv", "best.toml")


class StudyResults(NamedTuple):
    """The results of a finished study.

    Attributes:
        metric: The minimised error.
        trials: The rows of `trials.csv`.
        finalists: The rows of `finalists.csv`, the winner first.
        importance: The rows of `importance.csv`.
        best_config: The content of `best.toml`.
    """

    metric: str
    trials: pd.DataFrame
    finalists: pd.DataFrame
    importance: pd.DataFrame
    best_config: dict[str, Any]

    def encode_files(self) -> dict[str, bytes]:
        """Return the contents of the result files by name."""
        contents = (
            *map(encode_csv, (self.trials, self.finalists, self.importance)),
            tomli_w.dumps(self.best_config).encode(),
        )
        return dict(zip(RESULT_FILENAMES, contents, strict=True))


def summarize_study(
    search_space: SearchSpace, trials: list[FrozenTrial], finalists: pd.DataFrame, metric: str
) -> StudyResults:
    """Build the results of a study of `search_space` from all its `trials` and the `finalists` ranked by `metric`."""
    effects = compute_importance(trials, list(search_space.dimensions), estimate_seed_noise(finalists))
    best_config = _build_best_config(search_space, trials[finalists["number"].iloc[0]])
    return StudyResults(metric, build_trials_table(search_space, trials), finalists, effects, best_config)


def build_trials_table(search_space: SearchSpace, trials: list[FrozenTrial]) -> pd.DataFrame:
    """Return a row for each of `trials`, with a column for each dimension of `search_space`."""
    rows = [
        {
            "number": trial.number,
            "state": trial.state.name,
            "value": trial.value if trial.state == TrialState.COMPLETE else math.nan,
            **(round_params(trial.params) if trial.number else search_space.defaults),
            "validations": len(trial.intermediate_values),
            **trial.user_attrs,
        }
        for trial in trials
    ]
    cost_columns = ["seconds", "validations", "parameters", "device"]
    table = pd.DataFrame(
        rows, columns=["number", "state", "value", *search_space.dimensions, *cost_columns, "pareto", "error"]
    )
    # A trial is on the Pareto front if every faster trial has a higher error.
    by_cost = table.dropna(subset=["value", "seconds"]).sort_values(["seconds", "value"])["value"]
    table["pareto"] = table.index.isin(by_cost.index[by_cost < by_cost.cummin().shift(fill_value=math.inf)])
    return table.astype({"parameters": "Int64"})


def _build_best_config(search_space: SearchSpace, winner: FrozenTrial) -> dict[str, Any]:
    """Expand any preset into explicit options, because a preset's values depend on the dataset."""
    params = get_param_overrides(winner)
    model_config = search_space.build_model_config(params)
    options = {name: "none" if value is None else value for name, value in model_config.options.items()}
    if "quantiles" not in {**search_space.fixed_params, **params}:
        options.pop("quantiles", None)  # set by the demand protocol, not by the user
    if (
        "lookback" in {**search_space.restored_defaults, **search_space.fixed_params, **params}
        or search_space.task.preset != "default"
    ):
        options = {"lookback": model_config.lookback, **options}
    return {"model": model_config.model, "horizon": model_config.horizon, model_config.model: options}
