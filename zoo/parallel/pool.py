"""Dispatches jobs to idle workers, and replaces workers that die."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

from zoo.core.progress import FitCancelled, TrainingProgress
from zoo.errors import ZooError
from zoo.io.output import get_versions
from zoo.parallel import local
from zoo.parallel.gpu_memory import MEMORY_FRACTION_KEY, GpuMemoryLimit
from zoo.parallel.job import MAX_WORKER_LOSSES, WORKER_LOST_ERROR, EvaluationTask, Job, Outcome, evaluate_task
from zoo.registry import registry

log = logging.getLogger("zoo")
_START_TIMEOUT_SECONDS = 600


class WorkerConnection(Protocol):
    """A connection to a `WorkerServer` in another process."""

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        """Call the server's `method` with `arguments`. The future fails only if the process is lost."""

    def close(self) -> None:
        """Terminate the worker process."""


@dataclass
class Worker:
    """The pool's state for one worker.

    Attributes:
        connect: Starts the worker process.
        connection: None before the start, and after the process is lost.
        response: The pending call. A worker with a connection and no pending call is idle.
        job: The running job.
        task: The task that the server has cached.
        start_failure_count: Consecutive failures to start.
        job_limit: The jobs that were allowed on its GPU when `job` started.
    """

    connect: Callable[[], WorkerConnection]
    connection: WorkerConnection | None = None
    response: Future[Any] | None = None
    job: Job | None = None
    task: EvaluationTask | None = None
    start_failure_count: int = 0
    job_limit: int = 1

    def call(self, method: str, *arguments: Any) -> None:
        """Call the server's `method` with `arguments` asynchronously, starting the process if necessary."""
        self.connection = self.connection or self.connect()
        self.response = self.connection.call(method, *arguments)

    def close(self) -> None:
        """Terminate the process. The next call starts a new one."""
        if self.connection:
            self.connection.close()
        self.connection = self.response = self.job = self.task = None


class WorkerPool:
    """Runs jobs on `device` in `workers`, or in this process if `workers` is empty.

    With a `memory_limit`, the workers must be assigned to the GPUs round-robin.
    """

    def __init__(self, device: str, workers: list[Worker], memory_limit: GpuMemoryLimit | None = None) -> None:
        self.device, self.workers, self.memory_limit = device, workers, memory_limit

    def run_queue(self, next_job: Callable[[], Job | None]) -> None:
        """Run the jobs that `next_job` returns, until it returns None and no job is running."""
        if not self.workers:
            for job in iter(next_job, None):
                job.on_finish(evaluate_task(job.task, job.model_config, self.device, job.on_progress))
            return
        queue_empty = False
        while True:
            for index, worker in enumerate(self.workers):
                if worker.connection is None:
                    worker.call("initialize", registry().registered)
                elif worker.response is None and not queue_empty and self._has_free_memory(index):
                    queue_empty = (new_job := next_job()) is None
                    if new_job:
                        self._start_job(worker, new_job)
            if queue_empty and not any(worker.job for worker in self.workers):
                return
            pending = [worker.response for worker in self.workers if worker.response]
            done = wait(pending, _START_TIMEOUT_SECONDS, FIRST_COMPLETED).done
            if not done and not any(worker.job for worker in self.workers):
                raise ZooError(f"No worker has started in {_START_TIMEOUT_SECONDS} s. Is the cluster full?")
            for worker in self.workers:
                if worker.response in done and self._handle_response(worker):
                    queue_empty = False  # a finished job may enqueue another

    def run_jobs(self, jobs: Iterable[Job]) -> None:
        """Run all `jobs`. A job whose worker dies is retried, and fails after `MAX_WORKER_LOSSES` attempts."""
        queue = deque((job, 0) for job in jobs)

        def retry_or_finish(job: Job, loss_count: int, outcome: Outcome) -> None:
            if outcome["status"] != "lost":
                job.on_finish(outcome)
            elif loss_count + 1 < MAX_WORKER_LOSSES:
                queue.appendleft((job, loss_count + 1))
            else:
                job.on_finish({**outcome, "status": "failed", "error": WORKER_LOST_ERROR})

        def pop_job() -> Job | None:
            if not queue:
                return None
            job, loss_count = queue.popleft()
            job.on_progress(TrainingProgress(0))
            return replace(job, on_finish=partial(retry_or_finish, job, loss_count))

        if queue:
            self.run_queue(pop_job)

    def _has_free_memory(self, worker_index: int) -> bool:
        if not (limit := self.memory_limit):
            return True
        workers_on_gpu = self.workers[worker_index % limit.gpu_count :: limit.gpu_count]
        return sum(worker.job is not None for worker in workers_on_gpu) < limit.jobs_per_gpu

    def _start_job(self, worker: Worker, job: Job) -> None:
        worker.job_limit = self.memory_limit.jobs_per_gpu if self.memory_limit else 1
        worker.call("start_job", None if worker.task is job.task else job.task, job.model_config, self.device)
        worker.job, worker.task = job, job.task

    def _handle_response(self, worker: Worker) -> bool:
        """Process the completed call of `worker`, and return whether its job has ended."""
        assert worker.response
        job, future, worker.response = worker.job, worker.response, None
        if error := future.exception():
            return self._handle_worker_loss(worker, error)
        response = future.result()
        if job is None:
            if response != get_versions()["darts-zoo"]:
                raise ZooError(f"A worker has darts-zoo {response}, but this is {get_versions()['darts-zoo']}.")
            worker.start_failure_count = 0
        elif response is None:
            worker.call("poll_job")
        elif isinstance(response, TrainingProgress):
            worker.call("resume_job", _should_continue(job, response))
        else:
            worker.job, memory_fraction = None, response.pop(MEMORY_FRACTION_KEY, 0)
            if self.memory_limit:
                response = self.memory_limit.record_outcome(response, memory_fraction, worker.job_limit)
            job.on_finish(response)
            return True
        return False

    def _handle_worker_loss(self, worker: Worker, error: BaseException) -> bool:
        """Close `worker` so that it is restarted, and return whether it was running a job."""
        job = worker.job
        worker.close()
        log.debug("A worker was lost:", exc_info=error)
        if job:
            log.warning("A worker was lost, and will be replaced.")
            job.on_finish({"device": self.device, "status": "lost"})
            return True
        worker.start_failure_count += 1
        if worker.start_failure_count == MAX_WORKER_LOSSES:
            raise ZooError(f"A worker cannot start: {(str(error).strip() or repr(error)).splitlines()[-1]}")
        return False


def _should_continue(job: Job, progress: TrainingProgress) -> bool:
    try:
        job.on_progress(progress)
    except FitCancelled:
        return False
    return True


@contextmanager
def open_worker_pool(
    worker_count: int | None, address: str | None, device: str, max_count: int
) -> Iterator[WorkerPool]:
    """Yield a pool whose workers start on first use and are terminated on exit.

    Args:
        worker_count: None derives it from the cores and GPUs of the machine or cluster. Local GPUs then run only as
            many jobs at once as their memory allows.
        address: The address of a Ray cluster, or None for local processes.
        device: auto, cpu or cuda.
        max_count: Upper bound on the number of workers, normally the number of jobs.
    """
    with ExitStack() as stack:
        connectors: Sequence[Callable[[], WorkerConnection]]
        memory_limit = None
        if address:
            from zoo.parallel import cluster

            stack.enter_context(cluster.connect_to_cluster(address))
            device = cluster.resolve_cluster_device(device)
            connectors = cluster.build_actor_connectors(worker_count, device, max(1, max_count))
        else:
            connectors = local.build_process_connectors(worker_count, device, max_count)
            if connectors and worker_count is None and (gpu_ids := local.list_gpu_ids(device)):
                memory_limit = GpuMemoryLimit(len(gpu_ids))
        pool = WorkerPool(device, [Worker(connect) for connect in connectors], memory_limit)
        for worker in pool.workers:
            stack.callback(worker.close)
        yield pool
