"""The wheel, and the installed command in a clean environment."""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from configparser import ConfigParser
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SHORT_TRAINING_FLAGS = ["--set", "epochs=1", "--set", "epoch_batches=2"]
# Loaded at the start of every Python process, workers included. Workers need loopback sockets.
NETWORK_BLOCKER = """
import os, sys

def block_network(event, arguments):
    address = {"socket.connect": arguments[1:], "socket.getaddrinfo": [arguments]}.get(event)
    if address and isinstance(address[0], tuple) and address[0][0] not in ("127.0.0.1", "::1", "localhost", None):
        os.write(2, f"went online: {address}\\n".encode())
        raise OSError("offline")

sys.addaudithook(block_network)
"""
LIBRARY_OUTPUT = re.compile(
    r"Warning|Traceback|went online|GPU available|Epoch \d|it/s|\[(I|W|LightGBM)\b|site-packages"
)


def test_the_wheel_contains_every_file_and_registers_every_plugin(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    wheel = zipfile.ZipFile(next(tmp_path.glob("*.whl")))
    plugins = [path.parent for path in ROOT.glob("plugins/*/__init__.py")]
    files = {
        path.relative_to(package.parent).as_posix()
        for package in (ROOT / "zoo", *plugins)
        for path in package.rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == files
    entry_points = ConfigParser()
    entry_points.read_string(
        wheel.read(next(name for name in wheel.namelist() if name.endswith("entry_points.txt"))).decode()
    )
    assert set(entry_points["zoo.plugins"].values()) == {plugin.name for plugin in plugins}


@pytest.mark.parametrize(
    ("arguments", "result_file"),
    [
        (["bench", "--models", "patchtst", *SHORT_TRAINING_FLAGS], "results.csv"),
        (
            ["forecast", "../waves.csv", "--model", "tft,lightgbm", "--horizon", "7", *SHORT_TRAINING_FLAGS],
            "forecast.csv",
        ),
        (
            ["tune", "--model", "patchtst", "--data", "../waves.csv", "--trials", "2", *SHORT_TRAINING_FLAGS],
            "best.toml",
        ),
    ],
    ids=["bench", "forecast", "tune"],
)
def test_commands_run_offline_and_quietly_and_leave_only_their_output_directory(arguments, result_file, csv, tmp_path):
    working_directory, home, temporary, site = directories = [
        tmp_path / name for name in ("work", "home", "temporary", "site")
    ]
    for directory in directories:
        directory.mkdir()
    (site / "sitecustomize.py").write_text(NETWORK_BLOCKER)
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("ZOO_", "HF_", "XDG_", "TORCHINDUCTOR_"))
    }
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    process = subprocess.run(
        [Path(sysconfig.get_path("scripts"), "zoo"), *arguments, "--device", "cpu"],
        cwd=working_directory,
        env={**environment, "HOME": str(home), "TMPDIR": str(temporary), "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    assert process.returncode == 0, process.stderr
    assert not LIBRARY_OUTPUT.search(process.stdout + process.stderr), process.stdout + process.stderr
    [output_directory] = working_directory.iterdir()
    assert (output_directory / result_file).stat().st_size
    leftover_files = [path for directory in (home, temporary) for path in directory.rglob("*") if path.is_file()]
    # Expected caches: Matplotlib's fonts (from importing Darts) and the Vega bundle.
    caches = ("matplotlib/*", "darts-zoo/vega-*.js")
    assert [path for path in leftover_files if not any(map(path.match, caches))] == []
