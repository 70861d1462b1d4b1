"""Runs `test_graphs.py` on the simulated device, so that a machine without a GPU catches what it can."""

import os
import subprocess
import sys
from pathlib import Path

DIRECTORY = Path(__file__).parent


def test_the_graph_tests_pass_on_the_simulated_device():
    # xdist schedules a file with one test last, when the other workers are idle, so this test uses two of its own.
    arguments = ["-p", "simulated_device", "-p", "no:cacheprovider", "-q", "--tb=short", "-n", "2"]
    python_path = os.pathsep.join(filter(None, [str(DIRECTORY), os.environ.get("PYTHONPATH")]))
    process = subprocess.run(
        [sys.executable, "-P", "-m", "pytest", *arguments, DIRECTORY / "test_graphs.py"],
        env={**os.environ, "PYTHONPATH": python_path, "CUDA_VISIBLE_DEVICES": ""},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stdout + process.stderr
    assert "skipped" not in process.stdout
