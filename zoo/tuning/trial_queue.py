"""A trial queue that several commands can share. A trial is run once, and again only if its process died."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import optuna
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from zoo.parallel.job import MAX_WORKER_LOSSES, WORKER_LOST_ERROR
from zoo.storage.studies import CRASH_COUNT_ATTR, RECORD_ATTR, encode_study_record
from zoo.tuning.config import TuningConfig
from zoo.tuning.locks import Locks
from zoo.tuning.proposal import propose_params
from zoo.tuning.pruner import CurrentValueMedianPruner
from zoo.tuning.resume import build_study_record, restore_search_space
from zoo.tuning.search_space import Params, SearchSpace


class ReservedTrial(NamedTuple):
    """A trial whose lock this process holds.

    Attributes:
        trial: The running Optuna trial.
        params: Its parameter values.
        reported_step_count: The number of steps that an interrupted earlier attempt reported.
    """

    trial: optuna.Trial
    params: Params
    reported_step_count: int


@dataclass
class TrialQueue:
    """Hands out the trials of one study.

    Attributes:
        study: The Optuna study.
        storage: Its storage.
        locks: Shared by all processes that use the storage.
        search_space: The space, with the defaults that the study started with.
        running_numbers: The numbers of the trials that this process has reserved.
        exhausted: Whether every valid combination of values has been tried.
    """

    study: optuna.Study
    storage: BaseStorage
    locks: Locks
    search_space: SearchSpace
    running_numbers: set[int] = field(default_factory=set)
    exhausted: bool = False

    @classmethod
    def open_study(
        cls,
        storage: BaseStorage,
        locks: Locks,
        study_name: str,
        search_space: SearchSpace,
        config: TuningConfig,
        fingerprint: str,
    ) -> Self:
        """Create or load the study `study_name` in `storage`, whose locks are `locks`.

        Raises:
            InputError: If a stored study does not match `search_space`, `config` or the dataset's `fingerprint`.
        """
        with locks.hold_lock(f"{study_name}/trials"):
            study = optuna.create_study(
                storage=storage, study_name=study_name, pruner=CurrentValueMedianPruner(), load_if_exists=True
            )
            if RECORD_ATTR not in study.user_attrs and not study.get_trials(deepcopy=False):
                study.set_user_attr(
                    RECORD_ATTR, encode_study_record(build_study_record(search_space, config, fingerprint))
                )
        return cls(
            study,
            storage,
            locks,
            restore_search_space(study_name, study.user_attrs.get(RECORD_ATTR), search_space, config, fingerprint),
        )

    def get_trials(self, *states: TrialState) -> list[FrozenTrial]:
        """Return the trials in any of `states`, or all trials if none is given. They are not copies."""
        return self.study.get_trials(deepcopy=False, states=states or None)

    def reserve_trial(self, max_trials: int) -> ReservedTrial | None:
        """Reserve a waiting trial, or else a new one if the study has fewer than `max_trials`. None if neither."""
        with self.locks.hold_lock(f"{self.study.study_name}/trials"):
            self._requeue_stale_trials()
            trials = self.get_trials()
            if all(trial.state != TrialState.WAITING for trial in trials):
                if len(trials) >= max_trials or self.exhausted:
                    return None
                params = propose_params(self.search_space, trials) if trials else self.search_space.default_params
                if params is None:
                    self.exhausted = True
                    return None
                self.study.enqueue_trial(params, {CRASH_COUNT_ATTR: 0})
            trial = self.study.ask()
            self.locks.acquire(self._get_lock_name(trial.number))
            self.running_numbers.add(trial.number)
            # A trial that the user enqueued lacks the attribute.
            trial.set_user_attr(CRASH_COUNT_ATTR, trial.user_attrs.get(CRASH_COUNT_ATTR, 0))
            params = self.search_space.suggest_params(trial)
            return ReservedTrial(
                trial, params, max(self.get_trials()[trial.number].intermediate_values, default=-1) + 1
            )

    def finish_trial(self, trial: optuna.Trial, state: TrialState, value: float | None = None) -> None:
        """Store the final `state` and `value` of `trial`, and release it."""
        self.study.tell(trial, value, state)
        self.release_trial(trial.number)

    def release_trial(self, number: int) -> None:
        """Release the lock of trial `number`. If it is still in the running state, it is now stale."""
        self.running_numbers.remove(number)
        self.locks.release(self._get_lock_name(number))

    def requeue_running_trials(self) -> None:
        """Requeue this process's trials after an interrupt, without counting a crash."""
        for trial in self.get_trials(TrialState.RUNNING):
            if trial.number in self.running_numbers:
                self.storage.set_trial_state_values(trial._trial_id, TrialState.WAITING)
                self.release_trial(trial.number)

    def has_unfinished_trials(self) -> bool:
        """Return whether any trial that `zoo tune` manages is running or waiting, in any process."""
        return any(
            CRASH_COUNT_ATTR in trial.user_attrs for trial in self.get_trials(TrialState.RUNNING, TrialState.WAITING)
        )

    def _requeue_stale_trials(self) -> None:
        """Requeue running trials whose lock is free, or fail them after `MAX_WORKER_LOSSES` crashes."""
        for number in [
            trial.number for trial in self.get_trials(TrialState.RUNNING) if CRASH_COUNT_ATTR in trial.user_attrs
        ]:
            if number in self.running_numbers or not self.locks.acquire(self._get_lock_name(number)):
                continue
            trial = self.get_trials()[number]  # it may have finished meanwhile
            if trial.state == TrialState.RUNNING:
                crash_count = trial.user_attrs[CRASH_COUNT_ATTR] + 1
                self.storage.set_trial_user_attr(trial._trial_id, CRASH_COUNT_ATTR, crash_count)
                if crash_count >= MAX_WORKER_LOSSES:
                    self.storage.set_trial_user_attr(trial._trial_id, "error", WORKER_LOST_ERROR)
                state = TrialState.WAITING if crash_count < MAX_WORKER_LOSSES else TrialState.FAIL
                self.storage.set_trial_state_values(trial._trial_id, state)
            self.locks.release(self._get_lock_name(number))

    def _get_lock_name(self, number: int) -> str:
        return f"{self.study.study_name}/trial {number}"
