"""The rows of the speed table: a task, and the libraries that run it."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

ZOO, NEURALFORECAST, MLFORECAST, DARTS, SUBPROCESS = "darts-zoo", "NeuralForecast", "MLForecast", "Darts", "plain"
"""Each library has a process of its own. SUBPROCESS entries run in the main process, and start commands."""


class RunConfig(NamedTuple):
    device: str
    scratch_directory: Path
    tiny: bool
    mlforecast: Path | None
    files: tuple[Path, ...] = ()
    rate: float = 0
    """The rate of the fastest large matrix product, in FLOP per second."""
    round_index: int = 0
    zoo_seconds: float = 0
    """For a peer, the time of darts-zoo in the same round."""

    def select_size(self, full_size, tiny):
        return tiny if self.tiny else full_size


class Timing(NamedTuple):
    seconds: float
    note: str = ""
    flop: float = 0
    """The operations of the task's matrix products."""
    cut_off: bool = False
    """Whether it was stopped by a timeout."""
    flawed: bool = False
    """Whether it failed a condition other than time, which `note` shows."""


class Entry(NamedTuple):
    library: str
    run: Callable[[RunConfig], Timing]
    label: str = ""
    new_process: bool = False
    """Whether to run in a new process, so that nothing is compiled yet and peak memory is its own."""


@dataclass(frozen=True)
class Row:
    group: str
    description: str
    zoo_entry: Entry
    peers: list[Entry] = field(default_factory=list)
    target: float | None = None
    """The required speed-up over the fastest peer."""
    max_seconds: float | None = None
    """The time limit, added to the peer's time if there is a peer."""
    rounds: int = 1
    """The entries are interleaved."""
    average: Callable = statistics.median
    is_long: bool = False


def time_call(function, min_seconds=0.2):
    """Return the median seconds of `function`. A fast one is repeated for `min_seconds`, excluding its first call."""
    times = []
    while not times or (times[0] < 10 * min_seconds and sum(times[1:]) < min_seconds):
        start_time = time.perf_counter()
        function()
        times.append(time.perf_counter() - start_time)
    return statistics.median(times[1:] or times)
