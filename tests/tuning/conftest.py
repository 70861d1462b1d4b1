import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from zoo.registry import registry

TOY_PLUGIN_DIRECTORY = Path(__file__).parent / "toy"


def restore_sigint_handler():
    """A test run in the background ignores SIGINT, and its subprocesses would inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


class ToyController:
    """Controls the toy plugin through files, in this process and in subprocesses."""

    def __init__(self, directory):
        self.directory, self.data, self.commands = directory, directory / "flat.csv", []
        noise = np.random.default_rng(0).normal(size=100) * (np.arange(100) < 60)  # what is scored is constant
        pd.DataFrame({"date": pd.date_range("2024", periods=100), "load": noise}).to_csv(self.data, index=False)

    def read_fits(self):
        file = self.directory / "fits"
        return [json.loads(line) for line in file.read_text().splitlines()] if file.exists() else []

    def block_fits(self):
        (self.directory / "block").touch()

    def unblock_fits(self):
        (self.directory / "block").unlink()

    def wait_for_fits(self, fit_count):
        deadline = time.monotonic() + 240
        while len(self.read_fits()) < fit_count:
            assert time.monotonic() < deadline, "the fits did not start"
            for command in self.commands:
                assert (command.poll() or 0) in (0, -9, 130), command.communicate()
            time.sleep(0.05)

    def start_command(self, *arguments, command=("tune", "--model", "toy")):
        argv = [sys.executable, "-P", "-m", "zoo", *command, "--data", self.data, *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        self.commands.append(
            subprocess.Popen(list(map(str, argv)), cwd=self.directory, preexec_fn=restore_sigint_handler, **pipes)
        )
        return self.commands[-1]


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(TOY_PLUGIN_DIRECTORY)
    monkeypatch.setenv("PYTHONPATH", str(TOY_PLUGIN_DIRECTORY), prepend=os.pathsep)
    monkeypatch.setenv("TOY_LOG", str(tmp_path))
    registry.cache_clear()
    controller = ToyController(tmp_path)
    yield controller
    for command in controller.commands:
        command.kill()
        command.wait()
    registry.cache_clear()
