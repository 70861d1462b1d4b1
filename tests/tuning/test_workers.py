"""Studies across real processes, databases and clusters, some of them killed."""

import os
import signal
import socket
import time
import uuid
from collections import Counter
from pathlib import Path

import optuna
import pandas as pd
import pytest
import torch
from optuna.trial import TrialState
from sqlalchemy import make_url

import zoo
from zoo.parallel.local import build_worker_environments

SEARCH_ONLY = ("--seeds", 1, "--split", "validation")


def wait_for_success(command):
    out, err = command.communicate(timeout=240)
    assert command.returncode == 0, err
    assert "Traceback" not in err
    return out, err


def assert_each_trial_ran_once(toy, total, rerun_fits):
    trials = pd.read_csv(toy.directory / "zoo-tuning/trials.csv")
    assert trials["number"].tolist() == list(range(total))
    assert set(trials["state"]) <= {"COMPLETE", "PRUNED"}
    runs = Counter(round(fit["x"], 9) for fit in toy.read_fits())
    assert sorted(runs) == sorted(trials["x"].round(9))
    assert {x: count for x, count in runs.items() if count > 1} == {round(fit["x"], 9): 2 for fit in rerun_fits}


def read_blocked_fits(toy):
    return [fit for fit in toy.read_fits() if fit["x"] != 1]


def is_process_alive(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize(("signal_number", "workers"), [(signal.SIGKILL, 2), (signal.SIGINT, 1)])
def test_the_same_command_resumes_and_reruns_only_the_killed_trials(toy, require_resource, signal_number, workers):
    require_resource(is_process_alive(os.getpid()), "/proc, to inspect processes")
    arguments = "--trials", 6, "--workers", workers, *SEARCH_ONLY
    toy.block_fits()
    command = toy.start_command(*arguments)
    toy.wait_for_fits(1 + workers)
    command.send_signal(signal_number)
    _, err = command.communicate(timeout=60)  # its workers hold the pipe open until they are gone too
    assert command.returncode == (130 if signal_number == signal.SIGINT else -9)
    assert "Traceback" not in err
    killed_fits = read_blocked_fits(toy)
    assert [is_process_alive(fit["pid"]) for fit in killed_fits] == [False] * workers
    toy.unblock_fits()
    zoo.tune("toy", toy.data, trials=6, workers=1, seeds=1, split="validation", out=toy.directory / "zoo-tuning")
    assert_each_trial_ran_once(toy, 6, rerun_fits=killed_fits)


def test_a_trial_that_kills_its_worker_fails_alone(toy, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    space = {"fault": ["none", "die", "print"]}
    study = zoo.tune("toy", toy.data, trials=3, workers=2, seeds=1, search="fault", space=space)
    states = {trial.params["fault"]: trial.state for trial in study.trials}
    assert states == {"none": TrialState.COMPLETE, "die": TrialState.FAIL, "print": TrialState.COMPLETE}
    assert {fit["threads"] for fit in toy.read_fits()} == {"1"}


def test_workers_tune_a_class_from_a_notebook(toy, frame):
    @zoo.register
    class Scratch(torch.nn.Linear):
        def __init__(self, shape, options):
            super().__init__(shape.lookback, shape.horizon)

        def forward(self, x, calendar):
            return super().forward(x.mT).mT

    study = zoo.tune("scratch", frame, trials=2, workers=2, seeds=1, options={"epochs": 1})
    assert [trial.state for trial in study.trials] == [TrialState.COMPLETE] * 2


def test_workers_divide_the_cores_and_get_gpus_round_robin():
    assert {environment["OMP_NUM_THREADS"] for environment in build_worker_environments(3, 16, [])} == {"5"}
    assert [environment["CUDA_VISIBLE_DEVICES"] for environment in build_worker_environments(5, 2, ["2", "7"])] == [
        "2",
        "7",
        "2",
        "7",
        "2",
    ]


@pytest.fixture
def postgresql(require_resource):
    require_resource(os.environ.get("ZOO_TEST_POSTGRESQL"), "the URL of a PostgreSQL database in ZOO_TEST_POSTGRESQL")
    return os.environ["ZOO_TEST_POSTGRESQL"]


def test_four_commands_on_postgresql_finish_the_total_though_one_is_killed(toy, require_resource, postgresql):
    name = f"it's {uuid.uuid4()}"
    toy.block_fits()
    arguments = "--trials", 16, "--workers", 1, "--storage", postgresql, "--study", name, *SEARCH_ONLY
    killed_command, *others = (toy.start_command(*arguments) for _ in range(4))
    toy.wait_for_fits(5)
    killed_command.kill()
    killed_command.wait()
    killed_fits = [fit for fit in read_blocked_fits(toy) if fit["pid"] == killed_command.pid]
    toy.unblock_fits()
    outputs = [text for command in others for text in wait_for_success(command)]
    assert_each_trial_ran_once(toy, 16, rerun_fits=killed_fits)
    assert len(killed_fits) == 1
    assert len(optuna.load_study(study_name=name, storage=postgresql).trials) == 16
    written = [file.read_text() for file in (toy.directory / "zoo-tuning").iterdir() if file.is_file()]
    require_resource(password := make_url(postgresql).password, "a password in ZOO_TEST_POSTGRESQL, to check for leaks")
    assert not any(password in text for text in outputs + written)


@pytest.mark.parametrize(
    "url_template",
    [
        "postgresql://ann:hunter2@127.0.0.1:{}/db",
        "postgresql://ann@127.0.0.1:{}/db?password=hunter2",
        "postgresql://ann:x@hunter2@127.0.0.1:{}/db",
        "postgresql://ann:hunter2/db",
        "postgresql:/ann:hunter2@127.0.0.1:{}/db",
        "mysql://ann:hunter2@127.0.0.1:{}/db",
    ],
)
def test_a_storage_error_shows_no_password(toy, url_template):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(zoo.InputError, match="storage") as error_info:
            zoo.tune("toy", toy.data, storage=url_template.format(non_listening_socket.getsockname()[1]))
    assert "hunter2" not in str(error_info.value)


def test_an_unreachable_cluster_is_rejected_immediately(toy):
    pytest.importorskip("ray")
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        with pytest.raises(zoo.InputError, match="No Ray cluster answers"):
            zoo.tune("toy", toy.data, cluster=f"127.0.0.1:{non_listening_socket.getsockname()[1]}")


@pytest.fixture
def two_node_cluster(toy, monkeypatch):
    # Keep Ray on loopback. This file stops it from querying cloud metadata services; usage reports are disabled.
    (toy.directory / "ray_bootstrap_config.yaml").write_text("max_workers: 1\n")
    monkeypatch.setenv("HOME", str(toy.directory))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_REPORT_URL", "nowhere")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
    from ray.cluster_utils import Cluster

    cluster, node = Cluster(), {"num_cpus": 1, "num_gpus": 0, "object_store_memory": 10**8}
    health_check_config = {
        "health_check_initial_delay_ms": 0,
        "health_check_period_ms": 500,
        "health_check_failure_threshold": 6,
    }
    try:
        cluster.add_node(**node, include_dashboard=False, _system_config=health_check_config)
        yield cluster, cluster.add_node(**node)
    finally:
        cluster.shutdown()


def test_a_cluster_loses_a_node_and_finishes_the_study_and_then_a_benchmark(toy, two_node_cluster):
    cluster, second = two_node_cluster
    toy.block_fits()
    command = toy.start_command("--trials", 8, "--cluster", cluster.address, *SEARCH_ONLY)
    toy.wait_for_fits(3)
    cluster.remove_node(second, allow_graceful=False)
    while all(is_process_alive(fit["pid"]) for fit in read_blocked_fits(toy)):
        time.sleep(0.05)
    killed_fits = [fit for fit in read_blocked_fits(toy) if not is_process_alive(fit["pid"])]
    toy.unblock_fits()
    wait_for_success(command)
    assert_each_trial_ran_once(toy, 8, rerun_fits=killed_fits)
    assert len(killed_fits) == 1

    command = toy.start_command("--seeds", 2, "--cluster", cluster.address, command=("bench", "--models", "toy"))
    wait_for_success(command)
    assert pd.read_csv(toy.directory / "zoo-results/results.csv")["mse"].tolist() == pytest.approx([4, 4, 0, 0])
    assert command.pid not in {fit["pid"] for fit in toy.read_fits()}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_networks_train_and_are_pruned_in_several_workers(device, frame):
    space, options = {"lr": [2e-3, 3e-3, 4e-3, 1e-8, 2e-8, 3e-8, 4e-8]}, {"epochs": 8, "lookback": 16, "layers": 1}
    study = zoo.tune("patchtst", frame, workers=2, seeds=1, device=device, search="lr", space=space, options=options)
    assert {trial.user_attrs["device"] for trial in study.trials} == {device}
    assert {trial.state for trial in study.trials} == {TrialState.COMPLETE, TrialState.PRUNED}
    assert study.best_params["lr"] > 1e-3
