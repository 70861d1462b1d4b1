"""Interruptions, full disks and other commands, each against a directory that holds an earlier forecast."""

import itertools
import json
import multiprocessing
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import zoo

resource = pytest.importorskip("resource", reason="needs POSIX processes")
FORK = multiprocessing.get_context("fork")


@pytest.fixture
def forecast_to_output(frame, tmp_path):
    def run_forecast(horizon, **settings):
        return zoo.forecast(frame, **{"model": "naive", "horizon": horizon, "out": tmp_path / "out", **settings})

    run_forecast(2)
    return run_forecast


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file() and path.name != ".lock"}


def start_process(target):
    process = FORK.Process(target=target, daemon=True)
    process.start()
    return process


def wait_for_exit_code(process):
    process.join(60)
    return process.exitcode


def call_before_each_change(directory, callback):
    def audit_event(event, arguments):
        changes = event in ("os.rename", "os.remove") or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR))
        if changes and str(arguments[0]).startswith(str(directory)):
            callback()

    sys.addaudithook(audit_event)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill -9"])
def test_a_signal_at_any_step_of_writing_leaves_whole_files(signal_number, forecast_to_output, frame, tmp_path):
    out = tmp_path / "out"
    for step in itertools.count():

        def run_with_interruption(step=step):
            steps = itertools.count()
            signal.signal(signal.SIGINT, signal.default_int_handler)
            call_before_each_change(out, lambda: next(steps) == step and os.kill(os.getpid(), signal_number))
            forecast_to_output(3, lookback=20)

        if wait_for_exit_code(start_process(run_with_interruption)) == 0:
            break
        assert len(pd.read_csv(out / "forecast.csv")) in (4, 6)
        assert len(pd.read_csv(out / "totals.csv")) == 2
        assert json.loads((out / "run.json").read_text())["plan"]["horizon"] in (2, 3)
        assert len(zoo.predict(out, frame).forecast) in (4, 6)
        forecast_to_output(2)  # the directory is unlocked and still ours, and no partial file remains
        assert not list(out.rglob("*.partial"))
        assert len(list(out.glob("model/*.safetensors"))) == 1
    assert step > 8


def test_ctrl_c_during_training_leaves_the_earlier_forecast(forecast_to_output, csv, tmp_path):
    before = read_files(tmp_path / "out")
    command = [sys.executable, "-m", "zoo", "forecast", csv, "--model", "tft", "--out", tmp_path / "out"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert "measurement series" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().endswith("Interrupted. Nothing was written.\n")
    assert process.returncode == 130
    assert read_files(tmp_path / "out") == before


@pytest.mark.parametrize("max_bytes", [0, 20_000])  # for no file, and for the first few
def test_a_full_disk_leaves_the_earlier_forecast(max_bytes, forecast_to_output, tmp_path):
    def run_with_size_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_bytes, max_bytes))
        with pytest.raises(zoo.ZooError, match="cannot be written"):
            forecast_to_output(1000)

    before = read_files(tmp_path / "out")
    assert wait_for_exit_code(start_process(run_with_size_limit)) == 0
    assert read_files(tmp_path / "out") == before


def test_a_second_command_is_refused_while_the_first_writes(forecast_to_output, frame, tmp_path):
    out, writing, refused = tmp_path / "out", FORK.Event(), FORK.Event()

    def run_first_command():
        call_before_each_change(out / "model", lambda: (writing.set(), refused.wait(60)))
        forecast_to_output(3)

    process = start_process(run_first_command)
    assert writing.wait(60)
    with pytest.raises(zoo.InputError, match="Another command is writing"):
        forecast_to_output(4)
    refused.set()
    assert wait_for_exit_code(process) == 0
    assert len(pd.read_csv(out / "forecast.csv")) == len(zoo.predict(out, frame).forecast) == 6


@pytest.mark.parametrize("name", ["forecast.csv", "totals.csv", "run.json", "model/model.json"])
def test_a_file_of_the_users_is_never_replaced(name, forecast_to_output, tmp_path):
    (path := tmp_path / "theirs" / name).parent.mkdir(parents=True)
    path.write_text("mine")
    with pytest.raises(zoo.InputError, match="was not written by zoo"):
        forecast_to_output(2, out=tmp_path / "theirs")
    assert read_files(tmp_path / "theirs") == {path: b"mine"}


def test_a_file_that_the_user_adds_to_an_output_directory_is_never_replaced(forecast_to_output, tmp_path):
    (tmp_path / "out/notes.txt").write_text("mine")
    forecast_to_output(3)
    (tmp_path / "out/comparison.csv").write_text("mine")
    with pytest.raises(zoo.InputError, match=r"comparison\.csv was not written by zoo"):
        forecast_to_output(2)
    assert (tmp_path / "out/notes.txt").read_text() == (tmp_path / "out/comparison.csv").read_text() == "mine"


def test_ids_like_formulas_are_escaped_and_restored_by_predict(frame, tmp_path):
    ids = ["=1+1", "'=1+1", "+A1", "-A1", "@SUM(A1)", "<script>", "-5"]
    table = pd.concat(frame[["load"]].assign(id=name) for name in ids)
    result = zoo.forecast(table, id="id", model="linear-regression", horizon=3, out=tmp_path)
    written = pd.read_csv(tmp_path / "totals.csv", dtype=str)["id"]
    assert set(written) == {"'=1+1", "''=1+1", "'+A1", "'-A1", "'@SUM(A1)", "<script>", "-5"}
    assert zoo.predict(tmp_path, table, out=tmp_path / "again").totals["id"].tolist() == sorted(ids)
    assert (tmp_path / "again/forecast.csv").read_bytes() == (tmp_path / "forecast.csv").read_bytes()

    copied = table[table["id"] == "+A1"].assign(id="'+A1")  # as our own file escapes it
    assert zoo.predict(tmp_path, copied).totals[["id", "method"]].values.tolist() == [["+A1", "linear-regression"]]
    assert set(result.totals["id"]) == set(ids)
