"""The pool runs as many jobs on a GPU as their measured memory allows."""

from concurrent.futures import Future

import pytest

from zoo.io.output import get_versions
from zoo.parallel.gpu_memory import MEMORY_FRACTION_KEY, GpuMemoryLimit
from zoo.parallel.job import Job
from zoo.parallel.pool import Worker, WorkerPool


class FakeGpu:
    """Runs jobs that each need `job_fraction` of its memory, and report `reported_fraction`."""

    def __init__(self, job_fraction, reported_fraction):
        self.job_fraction, self.reported_fraction = job_fraction, reported_fraction
        self.running_count, self.counts_at_start = 0, []


class FakeConnection:
    def __init__(self, gpu):
        self.gpu = gpu

    def call(self, method, *arguments):
        gpu, future = self.gpu, Future()
        if method == "initialize":
            future.set_result(get_versions()["darts-zoo"])
        elif method == "start_job":
            gpu.running_count += 1
            gpu.counts_at_start.append(gpu.running_count)
            fits = gpu.running_count * gpu.job_fraction <= 1
            self.outcome = {"status": "ok"} if fits else {"status": "failed", "error": "OutOfMemoryError: no memory"}
            future.set_result(None)
        else:
            gpu.running_count -= 1
            future.set_result({**self.outcome, "device": "cuda", MEMORY_FRACTION_KEY: gpu.reported_fraction})
        return future


def run_jobs(gpus, job_count=20):
    outcomes = []
    workers = [Worker(lambda gpu=gpu: FakeConnection(gpu)) for gpu in gpus * 4]
    jobs = [Job(None, None, lambda progress: None, outcomes.append)] * job_count
    WorkerPool("cuda", workers, GpuMemoryLimit(len(gpus))).run_jobs(jobs)
    return outcomes


@pytest.mark.parametrize(("fraction", "expected_count"), [(0.02, 4), (0.3, 2), (0.9, 1)])
@pytest.mark.parametrize("gpu_count", [1, 2])
def test_the_job_count_follows_the_measured_memory(fraction, expected_count, gpu_count):
    gpus = [FakeGpu(fraction, fraction) for _ in range(gpu_count)]
    assert run_jobs(gpus) == [{"status": "ok", "device": "cuda"}] * 20
    assert [max(gpu.counts_at_start) for gpu in gpus] == [expected_count] * gpu_count


def test_a_job_that_runs_out_of_shared_memory_is_retried_with_fewer_others():
    gpu = FakeGpu(job_fraction=0.4, reported_fraction=0.15)
    assert [outcome["status"] for outcome in run_jobs([gpu])] == ["ok"] * 20
    assert (max(gpu.counts_at_start), max(gpu.counts_at_start[-8:])) == (4, 2)


def test_a_job_that_does_not_fit_alone_fails():
    assert [outcome["status"] for outcome in run_jobs([FakeGpu(1.5, 1)], 2)] == ["failed"] * 2
