"""A float32 guard for the layers that mixed precision would harm."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

Method = TypeVar("Method", bound=Callable[..., Any])


def run_in_float32(method: Method) -> Method:
    """Decorate `method` so that it runs outside autocast, with its tensor arguments cast to float32.

    Its first argument after `self` must be a tensor, which determines the device. Without autocast nothing is cast.
    """

    @wraps(method)
    def call_without_autocast(self: Any, *args: Any, **kwargs: Any) -> Any:
        device_type = [*args, *kwargs.values()][0].device.type
        if not (torch.amp.is_autocast_available(device_type) and torch.is_autocast_enabled(device_type)):
            return method(self, *args, **kwargs)
        with torch.autocast(device_type, enabled=False):
            keywords = {name: _cast_to_float32(value) for name, value in kwargs.items()}
            return method(self, *_cast_to_float32(args), **keywords)

    return cast(Method, call_without_autocast)


def _cast_to_float32(value: Any) -> Any:
    if type(value) is tuple:
        return tuple(map(_cast_to_float32, value))
    return value.float() if isinstance(value, Tensor) else value
