"""A pytest plugin that runs the tests of `test_graphs.py` on a simulated GPU. It needs a process of its own.

The device computes on the CPU, but enforces CUDA's rules: tensors on different devices do not mix, `numpy()` fails,
host synchronisations are reported as by `torch.cuda.set_sync_debug_mode`, and a graph replays recorded operations
without running Python code. It says nothing about real kernels, streams, speed or memory.
"""

import warnings
from contextlib import contextmanager, nullcontext
from functools import cache

import pytest
import pytorch_lightning as pl
import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import return_and_correct_aliasing

aten = torch.ops.aten
INDEXING_OPERATIONS = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
DATA_DEPENDENT_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class Backend(backend_registration._DummyBackendModule):
    """The counterpart of the module `torch.cuda`."""

    generator = torch.Generator()
    sync_debug_mode = "default"
    recording = None

    def manual_seed_all(self, seed):
        self.generator.manual_seed(seed)

    def get_rng_state(self, device=None):
        return self.generator.get_state()

    def set_rng_state(self, state, device=None):
        self.generator.set_state(state)

    def get_amp_supported_dtype(self):
        return [torch.bfloat16]

    def set_sync_debug_mode(self, mode):
        self.sync_debug_mode = mode

    def synchronize(self):
        if self.recording is not None:
            raise RuntimeError("operation not permitted when stream is capturing")
        if self.sync_debug_mode == "warn":
            warnings.warn("called a synchronizing CUDA operation", stacklevel=1)


BACKEND = Backend()
backend_registration._setup_privateuseone_for_python_backend("simulated", BACKEND)
DEVICE = torch.device("simulated", 0)


class DeviceTensor(torch.Tensor):
    """A tensor on `DEVICE`, whose values are in the CPU tensor `values_on_cpu`."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = torch.Tensor._make_wrapper_subclass(cls, values.shape, **layout, dtype=values.dtype, device=DEVICE)
        tensor.values_on_cpu = values
        return tensor

    def __repr__(self):
        return f"DeviceTensor({self.values_on_cpu!r})"

    def numpy(self, *, force=False):
        if not force:
            raise TypeError(f"can't convert {DEVICE} device type tensor to numpy")
        return self.detach().cpu().numpy()

    def tolist(self):
        return self.detach().cpu().tolist()

    @classmethod
    def __torch_dispatch__(cls, func, types, args=(), kwargs=None):
        return dispatch(func, *args, **(kwargs or {}))


def map_tensors(function, value):
    if isinstance(value, list | tuple):
        return type(value)([map_tensors(function, item) for item in value])
    return function(value) if isinstance(value, torch.Tensor) else value


def list_tensors(value):
    tensors = []
    map_tensors(tensors.append, value)
    return tensors


def unwrap(tensor):
    return tensor.values_on_cpu if type(tensor) is DeviceTensor else tensor


@cache
def get_tags(func):
    return frozenset(func.tags)


def check_devices(func, args, kwargs):
    """Raise on mixed devices, and report a synchronisation where CUDA would need one."""
    tensors = list_tensors((args, tuple(kwargs.values())))
    host_tensors = [tensor for tensor in tensors if type(tensor) is not DeviceTensor]
    has_host_array = any(tensor.dim() for tensor in host_tensors)
    if func is aten.copy_.default:
        synchronizes = bool(host_tensors)
    elif func is aten._to_copy.default:
        synchronizes = kwargs.get("device", DEVICE).type == "cpu"
    elif func.overloadpacket in INDEXING_OPERATIONS and type(args[0]) is DeviceTensor:
        synchronizes = has_host_array or any(index.dtype == torch.bool for index in list_tensors(args[1]))
    elif has_host_array and func is not aten._has_compatible_shallow_copy_type.default:
        raise RuntimeError(f"Expected all tensors to be on the same device, but {func} found {DEVICE} and cpu")
    else:
        synchronizes = not DATA_DEPENDENT_TAGS.isdisjoint(get_tags(func)) and not kwargs.get("output_size")
    if synchronizes:
        BACKEND.synchronize()


def compute(func, args, kwargs):
    """Run `func` on CPU tensors, drawing any random numbers from the device's generator."""
    if torch.Tag.nondeterministic_seeded not in get_tags(func):
        return func(*args, **kwargs)
    host_state = torch.get_rng_state()
    torch.set_rng_state(BACKEND.generator.get_state())
    result = func(*args, **kwargs)
    BACKEND.generator.set_state(torch.get_rng_state())
    torch.set_rng_state(host_state)
    return result


def dispatch(func, *args, **kwargs):
    check_devices(func, args, kwargs)
    if func is aten._conj.default:  # the wrapper cannot represent a lazy conjugate
        return aten.conj_physical(*args)
    cpu_args, cpu_kwargs = map_tensors(unwrap, args), {k: map_tensors(unwrap, v) for k, v in kwargs.items()}
    if kwargs.get("device"):
        cpu_kwargs["device"] = "cpu"
    if BACKEND.recording is None or func.is_view:
        result = compute(func, cpu_args, cpu_kwargs)
    else:
        result = BACKEND.recording.record(func, cpu_args, cpu_kwargs)
    if func._schema.is_mutable and torch.Tag.inplace_view not in get_tags(func):
        return None if result is None else kwargs.get("out", kwargs.get("grad_input", args[0]))
    if (kwargs.get("device") or DEVICE).type == "cpu":
        return result
    with torch.inference_mode(False) if func.is_view and not args[0].is_inference() else nullcontext():
        result = map_tensors(DeviceTensor, result)
    is_alias = func.is_view or func._schema.is_mutable
    return return_and_correct_aliasing(func, args, kwargs, result) if is_alias else result


class Recording:
    """A graph: operations on fixed tensors."""

    def __init__(self):
        self.operations, self.initial_storages = [], {}

    def record(self, func, args, kwargs):
        for tensor in list_tensors((args, tuple(kwargs.values()))):
            if (storage := tensor.untyped_storage()).data_ptr() not in self.initial_storages:
                self.initial_storages[storage.data_ptr()] = storage, storage.clone()
        result = compute(func, args, kwargs)
        self.operations.append((func, args, kwargs, result))
        return result

    def undo(self):
        for storage, initial_storage in self.initial_storages.values():
            storage.copy_(initial_storage)

    @torch.no_grad()
    def replay(self):
        for func, args, kwargs, result in self.operations:
            values = compute(func, args, kwargs)
            for destination, source in zip(list_tensors(result), list_tensors(values), strict=True):
                if destination.data_ptr() != source.data_ptr():
                    destination.copy_(source)


class SimulatedRecorder:
    """Replaces `GraphRecorder`. As on CUDA, a capture leaves tensors and the generator unchanged."""

    use_capture_stream = staticmethod(nullcontext)

    def __init__(self, device):
        assert device == DEVICE

    def capture(self, function):
        recording, random_state = Recording(), BACKEND.generator.get_state()
        BACKEND.recording = recording
        try:
            return recording.replay, function()
        finally:
            BACKEND.recording = None
            BACKEND.generator.set_state(random_state)
            recording.undo()


class SimulatedAccelerator(pl.accelerators.CPUAccelerator):
    def setup_device(self, device):
        assert device == DEVICE


def copy_from(source, destination, non_blocking=False):
    BACKEND.synchronize()
    unwrap(destination).copy_(unwrap(source))
    return destination


def compute_lstm_cell(input_gates, hidden_gates, cell, input_bias=0, hidden_bias=0):
    """Torch's LSTM calls this operation on any device but the CPU, which has no kernel for it."""
    gates = input_gates + hidden_gates + (input_bias + hidden_bias)
    input_gate, forget_gate, _, output_gate = gates.sigmoid().chunk(4, 1)
    cell = forget_gate * cell + input_gate * gates.chunk(4, 1)[2].tanh()
    return output_gate * cell.tanh(), cell, gates


@contextmanager
def register_kernels():
    """Factory functions have no tensor argument to dispatch on, so they need kernels for the device."""
    with torch.library._scoped_library("aten", "IMPL") as library:
        for func in (
            aten.empty.memory_format,
            aten.empty_strided.default,
            aten.arange.start_step,
            aten.arange.start,
            aten.arange.default,
            aten.randperm.default,
            aten.eye.default,
            aten.eye.m,
            aten.linspace.default,
        ):
            library.impl(func, lambda *args, func=func, **kwargs: dispatch(func, *args, **kwargs), "PrivateUse1")
        library.impl("_copy_from", copy_from, "PrivateUse1")
        library.impl("_thnn_fused_lstm_cell", compute_lstm_cell, "AutogradPrivateUse1")
        yield


@pytest.fixture(scope="session", autouse=True)
def simulate_device():
    """Make every trainer use the simulated device."""
    from zoo.modeling.neural.graphs import steps

    initialize_trainer = pl.Trainer.__init__

    def initialize_simulated_trainer(trainer, **arguments):
        strategy = pl.strategies.SingleDeviceStrategy(DEVICE)
        initialize_trainer(trainer, **{**arguments, "accelerator": SimulatedAccelerator(), "strategy": strategy})

    torch._C._set_only_lift_cpu_tensors(True)
    torch.autograd.set_multithreading_enabled(False)
    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch, register_kernels():
        patch.setattr(pl.Trainer, "__init__", initialize_simulated_trainer)
        patch.setattr(steps, "GraphRecorder", SimulatedRecorder)
        patch.setattr(steps, "GRAPH_DEVICE_TYPES", {DEVICE.type})
        patch.setattr(torch.backends.mkldnn, "enabled", False)
        yield


def pytest_collection_modifyitems(items):
    """Remove the `gpu` marker, which would skip the tests."""
    for item in items:
        for node in item.listchain():
            node.own_markers[:] = [marker for marker in node.own_markers if marker.name != "gpu"]
