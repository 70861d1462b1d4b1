"""Times darts-zoo beside its peers and its arithmetic limit, and prints the table.

    pip install ".[peers]" && pip install --target DIR mlforecast   # separately, as it needs an older pandas
    python -m benchmarks.speed --mlforecast DIR

Each row is stored as it ends, and the same command resumes. Keep the machine otherwise idle.
"""

import argparse
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from . import commands, demand, limits, networks, regressions, reports, table, time_to_accuracy, traffic, tuning
from .processes import LibraryProcesses
from .row import ZOO, Entry, RunConfig
from .store import TimingStore

SOURCES = (commands, networks, regressions, tuning, reports, demand, traffic, time_to_accuracy)


def measure_row(row, processes, config):
    """Return the timing of each round of `row`, by entry label, running the entries in `processes`."""
    entries = {ZOO: row.zoo_entry}
    entries |= {peer.label or peer.library: peer for peer in row.peers if not processes.is_missing(peer.library)}
    timings = {label: [] for label in entries}
    for round_index in range(row.rounds):
        for label, entry in entries.items():
            zoo_seconds = 0 if label == ZOO else timings[ZOO][round_index]["seconds"]
            timings[label].append(
                processes.run(entry, config._replace(round_index=round_index, zoo_seconds=zoo_seconds))._asdict()
            )
    return timings


def measure_and_store_rows(rows, store, config, parser):
    """Measure `rows` into `store`, and return the number that failed. `parser` reports a mismatch of machines."""
    failure_count = 0
    with closing(LibraryProcesses(config)) as processes:
        machine = processes.run(Entry(ZOO, limits.measure_machine), config)
        store.machine = store.machine or machine
        if store.machine["conditions"] != machine["conditions"]:
            parser.error(f"{store.directory} was measured on {store.machine['conditions']}. Choose another --out.")
        for row in rows:
            start_time = time.perf_counter()
            try:
                store.save_timings(row, measure_row(row, processes, config._replace(rate=store.machine["rate"])))
                outcome = " | ".join(
                    filter(None, table.format_cells(row, store.get_timings(row), store.machine["rate"]))
                )
            except Exception as error:
                failure_count, outcome = failure_count + 1, f"{row.description} FAILED: {error!r}"
            print(f"{time.perf_counter() - start_time:5.1f} s  {row.group}: {outcome}", file=sys.stderr, flush=True)
    return failure_count


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", metavar="GROUP,...", type=lambda text: text.split(","), help="measure these groups")
    parser.add_argument("--match", metavar="TEXT", default="", help="measure the rows whose description has this text")
    parser.add_argument("--again", action="store_true", help="measure them even if they are stored")
    parser.add_argument("--long", action="store_true", help="add the rows that take minutes each")
    parser.add_argument(
        "--files", type=Path, nargs="+", default=[], help="transaction files for the long group, demand"
    )
    parser.add_argument("--mlforecast", metavar="DIR", type=Path, help="where MLForecast is; else it is left out")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--out", metavar="DIR", type=Path, default=Path("benchmarks/runs/speed"))
    parser.add_argument("--tiny", action="store_true", help="only test the code, on sizes too small to measure")
    arguments = parser.parse_args(argv)
    if arguments.mlforecast and not (arguments.mlforecast / "mlforecast").is_dir():
        parser.error(
            f"{arguments.mlforecast} has no MLForecast: pip install --target {arguments.mlforecast} mlforecast"
        )

    with tempfile.TemporaryDirectory() as scratch_directory:
        mlforecast = arguments.mlforecast and arguments.mlforecast.absolute()
        config, store = (
            RunConfig(arguments.device, Path(scratch_directory), arguments.tiny, mlforecast, tuple(arguments.files)),
            TimingStore(arguments.out),
        )
        rows = [row for source in SOURCES for row in source.build_rows(config)]
        groups = list(dict.fromkeys(row.group for row in rows))
        if not set(arguments.only or ()) <= set(groups):
            parser.error(f"--only takes any of {','.join(groups)}")
        selected_rows = [
            row for row in rows if row.group in (arguments.only or groups) and arguments.match in row.description
        ]
        if not (selected_rows := [row for row in selected_rows if arguments.long or not row.is_long]):
            parser.error("No row is left. Those that take minutes need --long.")
        missing = [row for row in selected_rows if arguments.again or not store.get_timings(row)]
        failure_count = measure_and_store_rows(missing, store, config, parser) if missing else 0
    store.write_file("table.md", (text := table.format_table(rows, store)) + "\n")
    print(text)
    return int(failure_count > 0)


if __name__ == "__main__":
    sys.exit(main())
