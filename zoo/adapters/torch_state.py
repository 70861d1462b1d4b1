"""A fitted Darts torch model as plain arrays."""

from typing import Any

import numpy as np
import torch
from darts.utils.data.torch_datasets.utils import TorchTrainingSample
from torch import nn

_SHAPE = "shape."


def export_torch_state(model: Any, network: nn.Module) -> dict[str, np.ndarray]:
    """The input shapes of the Darts `model`, and the weights of its `network`."""
    shapes = {_SHAPE + name: np.array(shape) for name, shape in model.train_sample.sample_shapes().items() if shape}
    return {**shapes, **{name: value.numpy(force=True).copy() for name, value in network.state_dict().items()}}


def restore_torch_state(model: Any, state: dict[str, np.ndarray], network: str = "") -> None:
    """Make the Darts `model` fitted, from `state`. `network` is the exported module's path in the Lightning one."""
    shapes = {name.removeprefix(_SHAPE): shape for name, shape in state.items() if name.startswith(_SHAPE)}
    model.train_sample = TorchTrainingSample(**{name: np.zeros(shape, np.float32) for name, shape in shapes.items()})
    model.output_dim = model.train_sample.future_target.shape[1]
    model.model = model._init_model()
    weights = {name: torch.tensor(value) for name, value in state.items() if not name.startswith(_SHAPE)}
    model.model.get_submodule(network).load_state_dict(weights)
    model._fit_called = True
    model._update_covariates_use()
