"""Trials per minute of a PatchTST study, beside AutoPatchTST on the same space, rows, loss and steps."""

import time
from functools import partial

import zoo
from benchmarks.speed import inputs
from benchmarks.speed.tuning import run_peer_study

_PEER_TRIALS = 4


def _build_arguments(epochs):
    """No trial stops early. The validation split is short enough for both libraries to score all its windows."""
    options = {"epochs": epochs, "patience": None, "loss": "mae", "precision": "float32", "cuda_graphs": True}
    return {"data": inputs.generate_waves(2000, 7), "horizons": 24, "options": options}


def _summarize(trial_count, seconds, error):
    return {"trials": trial_count, "seconds": seconds, "trials_per_minute": 60 * trial_count / seconds, "mse": error}


def _measure_zoo(trial_count, worker_count, epochs, device):
    """The time includes the start of the worker processes."""
    arguments = {"split": "validation", "seeds": 1, "prune": False, "workers": worker_count, "device": device}
    start_time = time.perf_counter()
    study = zoo.tune("patchtst", **_build_arguments(epochs), **arguments, trials=trial_count)
    complete_count = sum(trial.state.name == "COMPLETE" for trial in study.trials)
    return _summarize(complete_count, time.perf_counter() - start_time, study.best_value)


def _measure_peer(epochs, device):
    """The time excludes the peer's final refit."""
    search_space = zoo.objective("patchtst", **_build_arguments(epochs)).search_space
    error, seconds = run_peer_study(search_space, _PEER_TRIALS, 0, device)
    return _summarize(_PEER_TRIALS, seconds, error)


def list_measurements(device, epochs=40):
    """Return, by row name, a function that measures a study on `device`, with trials of 25 × `epochs` steps."""
    return {
        "zoo, one worker": partial(_measure_zoo, _PEER_TRIALS, 1, epochs, device),
        "zoo, default workers": partial(_measure_zoo, 30, None, epochs, device),
        "AutoPatchTST": partial(_measure_peer, epochs, device),
    }
