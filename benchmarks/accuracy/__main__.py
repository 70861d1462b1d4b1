"""Executes the missing runs of an accuracy table, and prints the table: python -m benchmarks.accuracy TABLE

Each run is stored as it ends, so the same command resumes. Concurrent commands divide the runs between them.
"""

import argparse
import logging
import sys
from pathlib import Path

from benchmarks.accuracy.running import execute_missing_runs
from benchmarks.accuracy.store import ResultStore
from benchmarks.accuracy.tables import TABLES
from zoo.config.base import split_comma_separated
from zoo.errors import InputError, ZooError


def parse_option(text):
    """Split `text`, NAME=VALUE, into the name and the value."""
    name, value = text.split("=", 1)
    return name, value


def parse_integers(text):
    """Return the comma-separated integers of `text`."""
    return [int(number) for number in split_comma_separated(text)]


def build_parser():
    listing = "\n".join(f"{name}: {table.describe_contents()}" for name, table in TABLES.items())
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.accuracy",
        description=__doc__,
        epilog=f"What is in brackets runs only if it is named.\n\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add_argument = parser.add_argument
    add_argument("table", choices=TABLES)
    add_argument("--models", type=split_comma_separated, help="run only these rows")
    add_argument("--data", type=split_comma_separated, help="run only on these datasets")
    add_argument("--horizons", type=parse_integers, help="run only at these horizons")
    add_argument("--seeds", type=int, help="how many seeds; unset, the table's own number")
    add_argument("--seed", type=int, default=0, help="the first seed")
    add_argument("--parts", type=int, help="of the synthetic samples or refitted folds, run only this many")
    add_argument("--split", choices=["test", "validation"], default="test")
    add_argument(
        "--set",
        type=parse_option,
        action="append",
        default=[],
        help="as in zoo bench; such runs get a row of their own",
    )
    add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    add_argument("--out", type=Path, default=Path(__file__).parents[1] / "results", help="has TABLE/results.csv")
    add_mode = parser.add_mutually_exclusive_group().add_argument
    add_mode("--stored", action="store_true", help="run nothing")
    add_mode("--again", action="store_true", help="replace stored runs, as after a change to a model")
    return parser


def main(arguments=None):
    """Run the command with `arguments` (None: those of the process), and return its exit code."""
    config = build_parser().parse_args(arguments)
    table, store = TABLES[config.table], ResultStore(config.out / config.table)
    try:
        runs = [] if config.stored else table.plan_runs(config)
        succeeded = execute_missing_runs(runs, store, config.device, config.again)
    except ZooError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    results = store.read_results()
    print(table.render_markdown(results[results["split"] == config.split]))
    if config.split == "validation":
        print("\nThese are validation errors, which do not compare with published figures or targets.")
    return 0 if succeeded else 1


if __name__ == "__main__":
    logging.getLogger("zoo").addHandler(logging.StreamHandler())
    logging.getLogger("zoo").setLevel(logging.INFO)
    logging.getLogger("zoo").propagate = False
    sys.exit(main())
