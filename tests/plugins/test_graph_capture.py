"""A training step can be replayed as a CUDA graph only if it neither reads from the host nor waits for the device."""

import pytest
import torch
from torch.overrides import TorchFunctionMode

import zoo
from zoo.nn.losses import LOSSES, compute_multiscale_loss
from zoo.nn.network import Covariates, Shape, index_by_scale, reads_covariates
from zoo.options.training import NeuralOptions
from zoo.registry import registry

NETWORKS = [
    *((spec.name, {}) for spec in zoo.models() if issubclass(spec.options, NeuralOptions)),
    ("fedformer", {"variant": "wavelet"}),
    ("fedformer", {"variant": "wavelet", "wavelet_groups": 16}),
    ("tft", {"interpolate": True}),
]


class HostDataRecorder(TorchFunctionMode):
    """Records the calls that copy host data to the device."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        name = function.__name__
        indices = args[1] if name in ("__getitem__", "__setitem__") else ()
        has_list_index = any(isinstance(index, list) for index in (indices if type(indices) is tuple else [indices]))
        if has_list_index or name in ("tensor", "as_tensor", "new_tensor"):
            self.calls.append(name)
        return function(*args, **(kwargs or {}))


def record_host_copies(run_step):
    """On the meta device, `run_step` raises if it reads a value or has a data-dependent shape."""
    run_step()  # fills the caches of constants
    with HostDataRecorder() as recorder:
        run_step()
    return recorder.calls


def test_the_recorder_detects_host_data():
    x = torch.zeros(2, 3, device="meta")
    assert record_host_copies(lambda: x[:, [0, 1]] * x.new_tensor(2)) == ["__getitem__", "new_tensor"]


@pytest.mark.parametrize(("name", "values"), NETWORKS, ids=str)
def test_a_network_needs_no_host_data(name, values):
    spec = registry().get(name)
    options = spec.configure(values)
    network = spec.load()(Shape(16, 3, 1, calendar=4, outputs=len(options.quantiles) or 1), options).to("meta")
    x, calendar = torch.zeros(2, 16, 1, device="meta"), torch.zeros(2, 19, 4, device="meta")
    side_inputs = Covariates(x[..., :0], calendar[..., :0], x[:, 0, :0], calendar)
    side_inputs = side_inputs if reads_covariates(network) else calendar
    assert record_host_copies(lambda: index_by_scale(network(x, side_inputs))[1].sum().backward()) == []


@pytest.mark.parametrize("name", LOSSES)
def test_a_loss_needs_no_host_data(name):
    loss, y = LOSSES[name]().to("meta"), torch.zeros(2, 4, 1, device="meta")
    assert record_host_copies(lambda: compute_multiscale_loss({2: y[:, :2], 1: y}, y, y, loss)) == []
