"""A cache for tensors that depend only on lengths."""

from collections.abc import Callable, Hashable
from functools import lru_cache

import torch
from torch import Tensor


def cache_constant(build: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Cache `build(*key)` for each dtype and device, so that a training step copies nothing from the host.

    Args:
        build: Builds a tensor on the CPU from hashable arguments.

    Returns:
        A function `f(like, *key)`. Its result is on the device of `like`, and has its dtype if it is floating-point.
    """

    @lru_cache(maxsize=256)
    def build_cached(dtype: torch.dtype, device: torch.device, *key: Hashable) -> Tensor:
        # A tensor first made during prediction must still be usable in training.
        with torch.inference_mode(False):
            tensor = build(*key)
            return tensor.to(device, dtype if tensor.is_floating_point() else tensor.dtype)

    return lambda like, *key: build_cached(like.dtype, like.device, *key)
