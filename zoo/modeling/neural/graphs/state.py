"""Snapshots of the Python-side state that a CUDA graph would hold constant."""

import io
import pickle
import random
import weakref
from collections.abc import Container, Sequence
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from zoo.modeling.neural.graphs.trace import get_address
from zoo.spec import Options

_BASE_ATTRIBUTES = frozenset(vars(nn.Module()))
_COMPARED_BY_IDENTITY = (nn.Module, ModuleType, weakref.ref)


@dataclass(frozen=True)
class ModuleState:
    """The attributes of some modules and of all their submodules.

    Attributes:
        attributes: Their serialized values, training flags and hooks included. None if one cannot be serialized.
        tensors: The tensors among them, in a stable order. Their values are not part of the state.
        addresses: The storage address of each of `tensors` at the time of the snapshot.
    """

    attributes: bytes | None
    tensors: list[Tensor]
    addresses: list[int]

    @classmethod
    def from_modules(cls, roots: Sequence[nn.Module]) -> Self:
        """Take a snapshot of the modules in `roots`."""
        attributes = [
            {name: value for name, value in vars(module).items() if name not in _BASE_ATTRIBUTES or value}
            for root in roots
            for module in root.modules()
        ]
        pickler = _StatePickler(buffer := io.BytesIO())
        try:
            pickler.dump(attributes)
            return cls(buffer.getvalue(), pickler.tensors, list(map(get_address, pickler.tensors)))
        except Exception:  # an attribute's own __reduce__ may raise anything
            return cls(None, [], [])

    def matches(self, later: "ModuleState", used_addresses: Container[int]) -> bool:
        """Return whether `later` has equal attributes, and no tensor at one of `used_addresses` was replaced.

        Other tensors may be replaced, as by a network that stores its latest attention weights.
        """
        return (
            self.attributes is not None
            and self.attributes == later.attributes
            and all(
                old == new or old not in used_addresses
                for old, new in zip(self.addresses, later.addresses, strict=True)
            )
        )


class _StatePickler(pickle.Pickler):
    """Serializes for comparison only: tensors are collected in `tensors`, and code is replaced by its identity."""

    def __init__(self, buffer: io.BytesIO) -> None:
        super().__init__(buffer)
        self.tensors: list[Tensor] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Tensor):
            self.tensors.append(value)
            return int, (isinstance(value, nn.Parameter) and value.requires_grad,)
        if isinstance(value, _COMPARED_BY_IDENTITY) or (isinstance(value, FunctionType) and "<" in value.__qualname__):
            return int, (id(value),)
        if isinstance(value, Options) or "<locals>" in type(value).__qualname__:  # the class may not be importable
            return int, (id(type(value)),), vars(value)
        return NotImplemented


def get_host_random_state() -> bytes:
    """Return the state of the global generators of Python, NumPy and torch on the CPU."""
    return pickle.dumps((random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()))
