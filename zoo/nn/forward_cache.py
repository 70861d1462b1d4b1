"""A cache for values derived from weights, which the layers and scales of one forward pass share."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")
_results: ContextVar[dict[Hashable, Any]] = ContextVar("results")


@contextmanager
def open_forward_cache() -> Iterator[None]:
    """Cache the results of `compute_once`. The weights must not change meanwhile. A nested cache joins the outer."""
    token = _results.set(_results.get({}))
    try:
        yield
    finally:
        _results.reset(token)


def compute_once(compute: Callable[..., Result], *modules: Hashable) -> Result:
    """Return `compute(*modules)`, computed once within `open_forward_cache`, and on every call outside it."""
    results, key = _results.get({}), (compute, *modules)
    if key not in results:
        results[key] = compute(*modules)
    return results[key]
