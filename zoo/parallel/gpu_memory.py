"""Limits the jobs that share a GPU, by the memory that earlier jobs needed."""

import sys

from zoo.parallel.job import Outcome

MEMORY_FRACTION_KEY = "gpu_memory_fraction"
_HEADROOM = 1.5  # later trials may be larger than any measured so far
_MIN_FRACTION = 0.001  # for a model that uses no GPU
_CONTEXT_BYTES = 2**30  # a process's CUDA context and libraries, which torch's allocator does not count


def collect_peak_memory() -> Outcome:
    """Return this process's peak fraction of the GPU's memory since the last call, and release its cached memory.

    The result is empty if the process has not used a GPU.
    """
    torch = sys.modules.get("torch")  # a worker that runs no network need not import it
    if torch is None or not torch.cuda.is_initialized():
        return {}
    peak_bytes = torch.cuda.max_memory_reserved() + _CONTEXT_BYTES
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    return {MEMORY_FRACTION_KEY: peak_bytes / torch.cuda.get_device_properties().total_memory}


class GpuMemoryLimit:
    """Allows one job on each of `gpu_count` GPUs at first, and then as many as fit at the largest measured size."""

    def __init__(self, gpu_count: int) -> None:
        self.gpu_count = gpu_count
        self._max_fraction: float | None = None

    @property
    def jobs_per_gpu(self) -> int:
        if self._max_fraction is None:
            return 1
        return max(1, int(1 / (_HEADROOM * max(self._max_fraction, _MIN_FRACTION))))

    def record_outcome(self, outcome: Outcome, fraction: float, limit: int) -> Outcome:
        """Account for a job that used `fraction` of a GPU, and return its `outcome`.

        `limit` is `jobs_per_gpu` at the job's start. If it is above 1 and the job ran out of memory, the limit is
        halved, and the job is reported as lost, so that it is retried.
        """
        if limit > 1 and "OutOfMemoryError" in outcome.get("error", ""):
            fraction, outcome = max(fraction, 2 / (_HEADROOM * limit)), {"device": outcome["device"], "status": "lost"}
        self._max_fraction = max(self._max_fraction or 0, fraction)
        return outcome
