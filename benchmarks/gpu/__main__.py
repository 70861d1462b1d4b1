"""Measures training steps, a study and concurrent fits on a GPU, and runs the published-size hybrid's grid.

    pip install ".[peers]" && python -m benchmarks.gpu

Each row is stored when it ends, with its hardware, and the same command resumes. Keep the GPU otherwise idle.
"""

import argparse
import json
import logging
import sys
import traceback
import warnings
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import torch

from benchmarks.gpu import concurrency, grid, steps, study
from zoo.io.output import write_files

TABLES = {"steps": steps, "study": study, "concurrency": concurrency, "grid": grid}


def describe_environment(device):
    """Return the name of `device` and the versions of the libraries."""
    hardware = torch.cuda.get_device_name() if device == "cuda" else "CPU"
    return f"{hardware}; " + ", ".join(f"{name} {version(name)}" for name in ("torch", "darts"))


def complete_table(path, measurements, environment):
    """Run the `measurements` that the JSON file `path` lacks, storing each with `environment`.

    Returns:
        The stored rows by name, and the number of measurements that failed.
    """
    rows, failure_count = json.loads(path.read_bytes()) if path.exists() else {}, 0
    for name, measure in measurements.items():
        if name in rows:
            continue
        try:
            rows[name] = {**measure(), "environment": environment}
        except Exception:
            failure_count += 1
            print(f"{name} failed:\n{traceback.format_exc()}", file=sys.stderr, flush=True)
        else:
            write_files({path: (json.dumps(rows, indent=1) + "\n").encode()})
            print(f"{path.stem}: {name}", file=sys.stderr, flush=True)
    return rows, failure_count


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES), help="measure these tables")
    parser.add_argument("--match", metavar="TEXT", default="", help="measure the rows whose name has this text")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda", help="cpu only tests the code")
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("benchmarks/runs/gpu"))
    arguments = parser.parse_args(argv)
    if arguments.device == "cuda" and not torch.cuda.is_available():
        parser.error("There is no GPU that torch can use.")
    arguments.out.mkdir(parents=True, exist_ok=True)
    environment, total_failures = describe_environment(arguments.device), 0
    for table in arguments.only:
        measurements = TABLES[table].list_measurements(arguments.device)
        selected = {name: measure for name, measure in measurements.items() if arguments.match in name}
        rows, failure_count = complete_table(arguments.out / f"{table}.json", selected, environment)
        total_failures += failure_count
        if rows:
            frame = pd.DataFrame.from_dict(rows, orient="index")
            environments = "\n".join(frame.pop("environment").unique())
            print(frame.to_string(float_format="{:.4g}".format, na_rep=""), environments, "", sep="\n", flush=True)
    return int(total_failures > 0)


if __name__ == "__main__":
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")
    sys.exit(main())
