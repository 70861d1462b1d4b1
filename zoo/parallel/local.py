"""Workers as local processes, which share this machine's cores and GPUs."""

import os
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

import cloudpickle
from joblib import cpu_count

from zoo.core.device import resolve_device

_THREAD_LIMIT_VARIABLES = (
    *("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "LOKY_MAX_CPU_COUNT"),
)
_MAX_DEFAULT_WORKERS = 4  # each holds its own copy of the libraries and the data


class ProcessConnection:
    """A `WorkerConnection` to a new subprocess, with `environment` added to its environment variables.

    `multiprocessing` is avoided because it reruns the user's script, and orphans workers if the parent is killed.
    """

    def __init__(self, environment: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "zoo.parallel.worker_main"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), **environment},
            start_new_session=True,  # only the main process receives Ctrl-C; it then closes its workers
        )
        self.executor = ThreadPoolExecutor(1)

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        return self.executor.submit(self._send_request, cloudpickle.dumps((method, arguments)))

    def _send_request(self, message: bytes) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(message)
        self.process.stdin.flush()
        return cloudpickle.load(self.process.stdout)

    def close(self) -> None:
        self.process.kill()
        self.executor.shutdown()
        self.process.communicate()


def build_process_connectors(
    worker_count: int | None, device: str, max_count: int
) -> list[Callable[[], ProcessConnection]]:
    """Return for each worker a function that starts it, or none if one worker suffices: this process runs the jobs.

    Args:
        worker_count: None means one worker per core up to `_MAX_DEFAULT_WORKERS` per GPU, and at least one per GPU.
        device: auto, cpu or cuda.
        max_count: Upper bound on the number of workers.
    """
    if min(max_count, worker_count or max_count) <= 1:
        return []
    core_count, gpu_ids = _count_cores(), list_gpu_ids(device)
    default_count = max(len(gpu_ids), min(core_count, _MAX_DEFAULT_WORKERS * max(1, len(gpu_ids))))
    worker_count = min(max_count, worker_count or default_count)
    return (
        [
            partial(ProcessConnection, environment)
            for environment in build_worker_environments(worker_count, core_count, gpu_ids)
        ]
        if worker_count > 1
        else []
    )


def build_worker_environments(worker_count: int, core_count: int, gpu_ids: list[str]) -> list[dict[str, str]]:
    """Return `worker_count` environments that divide `core_count` evenly and assign `gpu_ids` round-robin."""
    return [
        {
            **dict.fromkeys(_THREAD_LIMIT_VARIABLES, str(max(1, core_count // worker_count))),
            "CUDA_VISIBLE_DEVICES": gpu_ids[index % len(gpu_ids)] if gpu_ids else "",
        }
        for index in range(worker_count)
    ]


def _count_cores() -> int:
    thread_limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(thread_limit) if thread_limit.isdigit() and int(thread_limit) else cpu_count(only_physical_cores=True)


def list_gpu_ids(device: str) -> list[str]:
    """Return the `CUDA_VISIBLE_DEVICES` entry of each GPU that `device` selects."""
    if resolve_device(device) != "cuda":
        return []
    import torch

    gpu_count, visible_devices = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return visible_devices.split(",")[:gpu_count] if visible_devices else list(map(str, range(gpu_count)))
