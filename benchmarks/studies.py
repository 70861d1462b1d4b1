"""Measures how much tuning lowers the test error of the hybrid, and the effect of each option.

    python benchmarks/studies.py [ili:24 exchange:96 etth1:96]

Each study is an ordinary `zoo tune` in benchmarks/runs, so the same command resumes.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd

RUNS_DIRECTORY = Path(__file__).parent / "runs"
PATCHING_OPTIONS = ("patch_len", "stride", "layers")


def run_study(data, horizon, patching, arguments):
    """Tune the hybrid on `data` at `horizon`, and return the cells of its table row.

    `patching` restricts the search to `PATCHING_OPTIONS`; `arguments` are further flags of `zoo tune`.
    """
    output_directory = RUNS_DIRECTORY / f"{'patching' if patching else 'study'}-{data}-{horizon}"
    flags = {"model": "hybrid", "data": data, "horizons": horizon, "out": output_directory, **arguments}
    resumed, started = output_directory.exists(), time.perf_counter()
    command = [sys.executable, "-m", "zoo", "tune", *(f"--{name}={value}" for name, value in flags.items())]
    command += ["--no-prune", f"--search={','.join(PATCHING_OPTIONS)}"] * patching
    subprocess.run(command, stdout=sys.stderr, check=True)
    minutes = "resumed" if resumed else f"{(time.perf_counter() - started) / 60:.1f}"

    trials, importance = (
        pd.read_csv(output_directory / f"{name}.csv", index_col=0) for name in ("trials", "importance")
    )
    finalists = pd.read_csv(output_directory / "finalists.csv", index_col="number")
    best_trial = finalists.index[0]
    errors = [f"{finalists[split][0]:.4g} → {finalists[split][best_trial]:.4g}" for split in ("validation", "test")]
    percent_scale = 100 / finalists["validation"][0]
    effects = [f"{percent_scale * importance['effect'][name]:.1f} %" for name in PATCHING_OPTIONS]
    largest = f"{importance.index[0]}, {percent_scale * importance['effect'].iloc[0]:.1f} %"
    best_values = " / ".join(
        str(trials[name][best_trial]) for name in (*PATCHING_OPTIONS, "lookback") if name in trials
    )
    noise = f"{percent_scale * importance['seed_noise'].iloc[0]:.1f} %"
    return [
        f"{data}, {horizon}",
        minutes,
        (trials["state"] == "PRUNED").sum(),
        *errors,
        best_values,
        *effects,
        largest,
        noise,
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("studies", nargs="*", default=["ili:24", "exchange:96", "etth1:96"])
    parser.add_argument("--trials", type=int, default=30)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--patching", action="store_true", help="search only patching and depth, with no pruning")
    arguments = vars(parser.parse_args())
    patching = arguments.pop("patching")
    rows = [run_study(*study.split(":"), patching, arguments) for study in arguments.pop("studies")]
    header = [
        "Data, horizon",
        "Minutes",
        "Pruned",
        "Validation MSE",
        "Test MSE",
        "Winner",
        *PATCHING_OPTIONS,
        "Largest",
        "Seeds",
    ]
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
