"""The CUDA calls that capture a graph, and that recover from a failed capture."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import torch

Result = TypeVar("Result")
_capture_lock = threading.Lock()  # torch allows one capture at a time in a process


class GraphRecorder:
    """Captures graphs on `device`. They share a memory pool, so one replay may overwrite the results of another."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()
        self._latest_graph: torch.cuda.CUDAGraph | None = None  # a pool cannot be reused after its last graph is freed

    @contextmanager
    def use_capture_stream(self) -> Iterator[None]:
        """Run on the capture stream, in order with the current one.

        Eager steps use it too, because autograd nodes that outlive a step remain bound to their stream.
        """
        current_stream = torch.cuda.current_stream(self._device)
        self._stream.wait_stream(current_stream)
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            current_stream.wait_stream(self._stream)

    def capture(self, function: Callable[[], Result]) -> tuple[Callable[[], None], Result]:
        """Record the kernels of `function` without running them. If that fails, CUDA remains usable.

        Returns:
            A function that replays the kernels, and the result of `function`, whose tensors each replay overwrites.
        """
        graph = torch.cuda.CUDAGraph()
        with _capture_lock, self.use_capture_stream(), _pause_garbage_collection(), _isolate_cublas_workspaces():
            torch.cuda.empty_cache()  # the pool cannot use the memory that eager steps have cached
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                result = function()
            finally:
                self._latest_graph = self._end_capture(graph)
        return graph.replay, result

    def _end_capture(self, graph: torch.cuda.CUDAGraph) -> torch.cuda.CUDAGraph:
        try:
            graph.capture_end()
        except RuntimeError:
            # Torch can leave its allocator and its generator in capture mode. A successful capture resets the latter.
            with suppress(RuntimeError):
                torch._C._cuda_endAllocateToPool(self._device.index, self._pool)
            self._pool = torch.cuda.graph_pool_handle()
            trivial_graph = torch.cuda.CUDAGraph()
            trivial_graph.capture_begin(capture_error_mode="thread_local")
            torch.zeros(1, device=self._device)
            trivial_graph.capture_end()
            raise
        return graph


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Collecting an earlier graph calls CUDA functions that would invalidate the capture."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def _isolate_cublas_workspaces() -> Iterator[None]:
    """Allocate cuBLAS workspaces in the graph's pool. Lightning frees the global ones whenever any trainer starts."""
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()
