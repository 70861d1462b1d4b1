"""Decides for each call of a step whether to run it eagerly, to capture it or to replay it."""

import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import torch
from darts.utils.data.torch_datasets.utils import TorchTrainingBatch
from torch import Tensor, nn

from zoo.modeling.neural.device_loader import get_batch_tensors
from zoo.modeling.neural.graphs.capture import GraphRecorder
from zoo.modeling.neural.graphs.state import ModuleState, get_host_random_state
from zoo.modeling.neural.graphs.trace import OperationTrace

log = logging.getLogger("zoo")
Result = TypeVar("Result")

MAX_CAPTURES = 16
"""Per step function and fit. A network whose state keeps changing would spend more on captures than replays save."""


@dataclass
class _Graph:
    """The graph for one batch shape. `replay` is None between the warm-up call and the capture."""

    state: ModuleState
    replay: Callable[[], None] | None = None
    inputs: list[Tensor] = field(default_factory=list)
    result: Any = None
    external_tensors: dict[int, Tensor] = field(default_factory=dict)
    """Kept alive, since a graph holds only their addresses."""


class GraphRunner(Generic[Result]):
    """Calls `step` on batches, replaying a CUDA graph from the third batch of each shape.

    The first call is a warm-up. The second is traced, and then captured if it depends on device tensors alone.
    Otherwise every later call is eager.

    Args:
        name: Names the step in the log.
        step: Maps a batch to tensors.
        modules: All modules that `step` uses.
        recorder: Captures the graphs.

    Attributes:
        capture_count: The number of graphs captured.
        replay_count: The number of calls that replayed a graph.
        eager_reason: Why no further graph is captured, or None.
    """

    def __init__(
        self,
        name: str,
        step: Callable[[TorchTrainingBatch], Result],
        modules: Sequence[nn.Module],
        recorder: GraphRecorder,
    ) -> None:
        self._name, self._step, self._modules, self._recorder = name, step, modules, recorder
        self._graphs: dict[Hashable, _Graph] = {}
        self._needs_state_check = False
        self.capture_count = self.replay_count = 0
        self.eager_reason: str | None = None

    def request_state_check(self) -> None:
        """Before the next replay, discard the graphs that were captured under another state of the modules."""
        self._needs_state_check = True

    def run(self, batch: TorchTrainingBatch) -> Result:
        """Return the result of the step for `batch`. The next call of any runner may overwrite its tensors."""
        if self.eager_reason:
            return self._run_eagerly(batch)
        if self._needs_state_check:
            self._discard_stale_graphs()
        tensors = get_batch_tensors(batch)
        key = type(batch), *((name, tensor.shape, tensor.dtype) for name, tensor in tensors.items())
        graph = self._graphs.get(key)
        if graph and graph.replay:
            torch._foreach_copy_(graph.inputs, list(tensors.values()))
            graph.replay()
            self.replay_count += 1
            return graph.result
        self._needs_state_check = True  # the step's own Python code is about to run
        if graph:
            return self._run_and_capture(batch, graph)
        result = self._run_eagerly(batch)
        self._graphs[key] = _Graph(ModuleState.from_modules(self._modules))
        return result

    def _run_eagerly(self, batch: TorchTrainingBatch) -> Result:
        with self._recorder.use_capture_stream():
            return self._step(batch)

    def _discard_stale_graphs(self) -> None:
        state, self._needs_state_check = ModuleState.from_modules(self._modules), False
        if state.attributes is None:
            self._disable_graphs("an attribute of the network cannot be pickled, so its changes cannot be detected")
        self._graphs = {key: g for key, g in self._graphs.items() if g.state.matches(state, g.external_tensors)}

    def _run_and_capture(self, batch: TorchTrainingBatch, graph: _Graph) -> Result:
        inputs = {name: tensor.clone() for name, tensor in get_batch_tensors(batch).items()}
        batch = replace(batch, **inputs)
        state, random_state = ModuleState.from_modules(self._modules), get_host_random_state()
        with self._recorder.use_capture_stream(), OperationTrace() as trace:
            result = self._step(batch)
        if trace.violation:
            self._disable_graphs(trace.violation)
        elif random_state != get_host_random_state():
            self._disable_graphs("it draws random numbers on the CPU")
        elif not state.matches(ModuleState.from_modules(self._modules), trace.external_tensors):
            self._disable_graphs("it changes an attribute of the network")
        elif self.capture_count == MAX_CAPTURES:
            self._disable_graphs(f"the batch shape or the state of the network has changed {MAX_CAPTURES} times")
        else:
            graph.inputs = list(inputs.values())
            self._capture(batch, graph, trace)
        return result

    def _capture(self, batch: TorchTrainingBatch, graph: _Graph, eager_trace: OperationTrace) -> None:
        trace = OperationTrace()

        def run_traced_step() -> Result:
            with trace:
                return self._step(batch)

        try:
            graph.replay, graph.result = self._recorder.capture(run_traced_step)
        except Exception as error:  # the same call has just succeeded eagerly, so the capture is the cause
            log.debug("Traceback of the failed capture:", exc_info=error)
            self._disable_graphs(f"the capture failed ({type(error).__name__})")
            return
        self.capture_count += 1
        graph.state, graph.external_tensors = ModuleState.from_modules(self._modules), trace.external_tensors
        if trace.operations != eager_trace.operations:
            self._disable_graphs("its operations differ from one call to the next")
        elif trace.external_tensors.keys() != eager_trace.external_tensors.keys():
            self._disable_graphs("it reads other tensors from one call to the next")

    def _disable_graphs(self, reason: str) -> None:
        log.info(f"The {self._name} step runs without CUDA graphs: {reason}.")
        self.eager_reason, self._graphs = reason, {}
