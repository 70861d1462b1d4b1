"""The precision of a training step."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only


@contextmanager
def use_tensorfloat32() -> Iterator[None]:
    """Round the operands of CUDA's float32 matrix products to 10 mantissa bits. The setting is process-wide."""
    matmul = torch.backends.cuda.matmul
    previous_precision, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    try:
        yield
    finally:
        matmul.fp32_precision = previous_precision


@contextmanager
def autocast_to_bfloat16(network: nn.Module, device: torch.device) -> Iterator[None]:
    """Run the matrix products of `network` on `device` in bfloat16, whose range needs no gradient scaling.

    Recurrent layers stay in float32: under any autocast cuDNN runs them in float16, where gradients underflow.
    """
    previous_states: list[bool] = []

    def suspend_autocast(layer: nn.Module, args: Any, kwargs: Any) -> Any:
        previous_states.append(torch.is_autocast_enabled(device.type))
        torch.set_autocast_enabled(device.type, False)
        return tree_map_only(Tensor, lambda x: x.float() if x.is_floating_point() else x, (args, kwargs))

    def resume_autocast(*_: Any) -> None:
        torch.set_autocast_enabled(device.type, previous_states.pop())

    with ExitStack() as hooks, torch.autocast(device.type, torch.bfloat16):
        for layer in network.modules():
            if isinstance(layer, nn.RNNBase | nn.RNNCellBase):
                hooks.enter_context(layer.register_forward_pre_hook(suspend_autocast, with_kwargs=True))
                hooks.enter_context(layer.register_forward_hook(resume_autocast))
        yield
