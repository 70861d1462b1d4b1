"""Proposes parameter values that are valid and new to the study."""

import numpy as np
import optuna
from optuna.samplers import RandomSampler, TPESampler
from optuna.trial import FrozenTrial, TrialState

from zoo.errors import InputError
from zoo.tuning.search_space import Params, SearchSpace, round_params

_STARTUP_TRIALS = 8
_TPE_ATTEMPTS, _RANDOM_ATTEMPTS = 5, 1000


def propose_params(search_space: SearchSpace, trials: list[FrozenTrial]) -> Params | None:
    """Return valid values from `search_space` that none of `trials` has, or None if sampling finds none.

    Optuna's samplers repeat values, and a trial cannot be deleted, so sampling uses a copy of the study. The seeds
    derive from the trial number, so a resumed study proposes the same values as an uninterrupted one.
    """
    tried_params = [round_params(trial.params) for trial in trials]
    tpe_seed, random_seed = np.random.SeedSequence([search_space.seed, len(trials)]).generate_state(2).tolist()
    tpe_study = optuna.create_study(sampler=TPESampler(seed=tpe_seed, n_startup_trials=_STARTUP_TRIALS))
    tpe_study.add_trials(trial for trial in trials if trial.state != TrialState.WAITING)
    for scratch_study, attempt_count in (
        (tpe_study, _TPE_ATTEMPTS),
        (optuna.create_study(sampler=RandomSampler(random_seed)), _RANDOM_ATTEMPTS),
    ):
        for _ in range(attempt_count):
            params = search_space.suggest_params(scratch_study.ask())
            if params not in tried_params and not search_space.find_validation_error(params):
                return params
    return None


def require_valid_params(search_space: SearchSpace) -> None:
    """Raise `InputError` if no sample of `search_space` is valid, as the default would then win unopposed."""
    study = optuna.create_study(sampler=RandomSampler(0))
    errors = (
        search_space.find_validation_error(search_space.suggest_params(study.ask())) for _ in range(_RANDOM_ATTEMPTS)
    )
    if (first_error := next(errors)) and all(errors):
        raise InputError(f"No setting in the space is valid. For example: {first_error}")
