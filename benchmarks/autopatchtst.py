"""How soon `zoo tune` reaches the validation error that NeuralForecast's AutoPatchTST ends with.

    pip install ".[peers]" && python -m benchmarks.autopatchtst [--data ili --horizon 24]

Both search the zoo's PatchTST space with Optuna's TPE, on the same scaled rows, validation windows and cores. The
peer's fits have our loss, batch, step limit and `patience`, and it runs its default of 10 trials. Its time leaves out
its start-up and its final refit; ours is the whole command's, start-up included. Test rows are not used.
"""

import argparse
import logging
import subprocess
import sys
import tempfile
import time
import warnings
from datetime import datetime

import optuna
import pandas as pd
from optuna.trial import TrialState

import zoo
from benchmarks.speed.tuning import run_peer_study


def measure_time_to_target(arguments, seed, target_mse, timeout):
    """Run `zoo tune` with `arguments` and `seed` until a trial reaches `target_mse`, or for `timeout` seconds.

    Returns:
        The first validation MSE at or under `target_mse`, or else the best, and the seconds until that trial ended.
    """
    with tempfile.TemporaryDirectory() as output_directory:
        flags = {"data": arguments.data, "horizons": arguments.horizon, "device": arguments.device, "seed": seed}
        flags |= {"model": "patchtst", "split": "validation", "trials": 1000, "out": output_directory}
        started = datetime.now()
        command = [sys.executable, "-m", "zoo", "tune", *(f"--{name}={value}" for name, value in flags.items())]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        next(line for line in process.stderr if line.startswith("trial "))
        study = optuna.load_study(study_name="patchtst", storage=f"sqlite:///{output_directory}/study.db")
        while (datetime.now() - started).total_seconds() < timeout and process.poll() is None:
            if any(trial.value <= target_mse for trial in study.get_trials(False, [TrialState.COMPLETE])):
                break
            time.sleep(1)
        process.kill()
        process.wait()
        completed_trials = study.get_trials(False, [TrialState.COMPLETE])
    first_trial = min(completed_trials, key=lambda trial: (max(trial.value, target_mse), trial.datetime_complete))
    return first_trial.value, (first_trial.datetime_complete - started).total_seconds()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", default="ili")
    parser.add_argument("--horizon", type=int, default=24)
    parser.add_argument("--trials", type=int, default=10, help="the peer's")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")
    search = zoo.objective("patchtst", arguments.data, horizons=arguments.horizon).search_space
    rows = []
    for seed in arguments.seeds:
        target_mse, peer_seconds = run_peer_study(search, arguments.trials, seed, arguments.device)
        error, seconds = measure_time_to_target(arguments, seed, target_mse, peer_seconds / 2)
        ratio = f"{peer_seconds / seconds:.1f}×" if error <= target_mse else "not reached in half its time"
        rows.append([seed, round(target_mse, 4), round(peer_seconds), round(error, 4), round(seconds), ratio])
    header = ["seed", "AutoPatchTST's MSE", "its seconds", "our MSE", "our seconds", "sooner"]
    print(pd.DataFrame(rows, columns=header).to_string(index=False))


if __name__ == "__main__":
    main()
