"""Option importance in the units of the error, so that it is comparable with the noise between seeds."""

import numpy as np
import pandas as pd
from optuna.trial import FrozenTrial, TrialState
from sklearn.ensemble import ExtraTreesRegressor

from zoo.tuning.pruner import get_error_at_step

_MIN_TRIALS, _MAX_LEVELS = 4, 12


def compute_importance(trials: list[FrozenTrial], names: list[str], seed_noise: float) -> pd.DataFrame:
    """Estimate each option's effect: the standard deviation of a forest's partial dependence on it.

    Args:
        trials: All trials of the study.
        names: The searched options.
        seed_noise: Copied into the column of that name.

    Returns:
        The rows of `importance.csv`. `importance` is the option's fraction of the squared effects. Both columns are
        NaN if too few trials have finished.
    """
    errors = {
        number: error
        for number, error in estimate_final_errors(trials).items()
        if error > 0 and trials[number].params.keys() >= set(names)
    }
    effects = np.full(len(names), np.nan)
    if len(errors) >= _MIN_TRIALS:
        table = pd.DataFrame([trials[number].params for number in errors])[names]
        ranks = table.apply(lambda column: (column.astype(str) if column.dtype == object else column).rank()).to_numpy()
        values = np.array(list(errors.values()))
        # Log ratios to the median, clipped so that one outlier does not dominate the fit.
        target = np.log(values / np.median(values)).clip(max=np.log(2))
        forest = ExtraTreesRegressor(200, min_samples_leaf=2, random_state=0).fit(ranks, target)
        effects = np.median(values) * np.array(
            [_compute_main_effect(forest, ranks, index) for index in range(len(names))]
        )
    shares = effects**2 / ((effects**2).sum() or 1)
    table = pd.DataFrame({"option": names, "importance": shares, "effect": effects, "seed_noise": seed_noise})
    return table.sort_values("effect", ascending=False, ignore_index=True)


def _compute_main_effect(forest: ExtraTreesRegressor, ranks: np.ndarray, column: int) -> float:
    levels = np.quantile(ranks[:, column], (np.arange(_MAX_LEVELS) + 0.5) / _MAX_LEVELS, method="nearest")
    grid = np.repeat(ranks[None], len(levels), 0)
    grid[..., column] = levels[:, None]
    return float(forest.predict(grid.reshape(-1, ranks.shape[1])).reshape(len(levels), -1).mean(1).std())


def estimate_final_errors(trials: list[FrozenTrial]) -> dict[int, float]:
    """Return the final error of the complete and pruned `trials`, by number.

    Omitting pruned trials would hide the harmful values. Their last error is therefore extrapolated, by the median
    ratio of the complete trials' final error to their error at that step.
    """
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    errors = {trial.number: trial.values[0] for trial in complete}
    for trial in trials:
        if trial.state == TrialState.PRUNED and (step := trial.last_step) is not None:
            ratios = [peer.values[0] / step_error for peer in complete if (step_error := get_error_at_step(peer, step))]
            errors[trial.number] = float(np.median(ratios or [np.nan]) * trial.intermediate_values[step])
    return errors
