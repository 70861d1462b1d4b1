"""The pruner of `zoo tune`."""

from statistics import median

from optuna import Study
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial, TrialState

_WARMUP_STEPS = 5
_EXTRAPOLATION_STEPS = 3  # the latest improvement is extrapolated, so that low learning rates are not penalised
_MARGIN = 1.01  # the typical noise between seeds


class CurrentValueMedianPruner(BasePruner):
    """Prunes a trial whose current error is clearly above the median of the complete trials at that step.

    Optuna's `MedianPruner` uses a trial's best step, and so keeps a trial that started well and then overfitted.
    """

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        """Return whether `trial` should stop, compared with the complete trials of `study`."""
        step = trial.last_step
        if step is None or step < _WARMUP_STEPS:
            return False
        complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        peer_errors = [error for peer in complete if (error := get_error_at_step(peer, step)) is not None]
        current_error = trial.intermediate_values[step]
        improvement = max(0, trial.intermediate_values.get(step - 1, current_error) - current_error)
        return bool(peer_errors) and current_error - _EXTRAPOLATION_STEPS * improvement > _MARGIN * median(peer_errors)


def get_error_at_step(trial: FrozenTrial, step: int) -> float | None:
    """Return the error of `trial` at `step`, or its last error if it ended earlier. None if it reported none."""
    return trial.intermediate_values.get(min(step, trial.last_step or 0))
