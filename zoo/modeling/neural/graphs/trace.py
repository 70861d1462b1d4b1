"""Records the torch operations of a step, and detects those that a CUDA graph cannot reproduce."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
_INDEXING_OPERATIONS = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
# Not storages, which cuDNN passes for recurrent weights: their repr would read the device's memory.
_CONSTANT_TYPES = (int, float, complex, str, type(None), torch.dtype)
_DATA_DEPENDENT_TAGS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}


class OperationTrace(TorchDispatchMode):
    """Records the operations that run in its context, backward passes included.

    Attributes:
        operations: Each operation with its scalar arguments, which a graph would hold constant.
        external_tensors: By address, the device tensors that were used but not created in the context.
        violation: Why the operations cannot be captured, or None if they can.
    """

    def __init__(self) -> None:
        super().__init__()
        self.operations: list[tuple[Any, ...]] = []
        self.external_tensors: dict[int, Tensor] = {}
        self.violation: str | None = None
        self._created_addresses: set[int] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func.namespace == "profiler":
            return result
        arguments = list(_flatten((args, tuple(kwargs.values())) if kwargs else args))
        inputs = [value for value in arguments if isinstance(value, Tensor)]
        outputs = [value for value in _flatten((result,)) if isinstance(value, Tensor)]
        constants = [value for value in arguments if isinstance(value, _CONSTANT_TYPES)]
        if any(tensor.layout != torch.strided for tensor in (*inputs, *outputs)):
            self.violation = self.violation or f"{func} uses a sparse tensor"
            return result
        if func is aten.lift_fresh.default and result.is_cpu and not result.dim():  # as in `x[index] = 0.0`
            constants, inputs = [result.item()], []
        if func is not aten.detach.default:  # autograd inserts it depending on reference counts
            self.operations.append((func, repr(constants)))
        self.violation = self.violation or self._find_violation(func, args, inputs, outputs)
        for tensor in inputs:
            if (address := get_address(tensor)) not in self._created_addresses:
                self.external_tensors.setdefault(address, tensor.detach())
        self._created_addresses.update(set(map(get_address, outputs)) - self.external_tensors.keys())
        return result

    def _find_violation(
        self, func: Any, args: tuple[Any, ...], inputs: list[Tensor], outputs: list[Tensor]
    ) -> str | None:
        if func is aten.lift_fresh.default and inputs:
            return "it creates a tensor from Python or NumPy values"
        if any(t.is_cpu and t.numel() and (t.dim() or get_address(t) not in self._created_addresses) for t in inputs):
            return f"{func} reads a CPU tensor"
        if func.overloadpacket in (aten._to_copy, aten.copy_) and len({t.device for t in (*inputs, *outputs)}) > 1:
            return f"{func} copies between devices"
        if func.overloadpacket in _INDEXING_OPERATIONS:
            has_mask = any(index is not None and index.dtype in (torch.bool, torch.uint8) for index in args[1])
            return f"{func} indexes with a boolean mask" if has_mask else None
        if func is aten.repeat_interleave.Tensor:  # fails in the capture unless its output size is an argument
            return None
        return None if _DATA_DEPENDENT_TAGS.isdisjoint(func.tags) else f"{func} needs tensor values on the host"


def get_address(tensor: Tensor) -> int:
    """Return the address of the storage object of `tensor`, which its views share."""
    return tensor.untyped_storage()._cdata


def _flatten(values: Any) -> Iterator[Any]:
    for value in values:
        if isinstance(value, list | tuple):
            yield from _flatten(value)
        else:
            yield value
