"""Workers as actors on a Ray cluster."""

import logging
import socket
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from zoo.errors import InputError, ZooError
from zoo.parallel.server import WorkerServer

try:
    import ray
except ImportError:
    raise InputError('--cluster needs Ray. Install the "ray" extra, as in: pip install ".[ray]"') from None


class ActorConnection:
    """A `WorkerConnection` to a new Ray actor that reserves `resources` (`num_cpus`, `num_gpus`)."""

    def __init__(self, resources: dict[str, float]) -> None:
        self.actor: Any = ray.remote(WorkerServer).options(scheduling_strategy="SPREAD", **resources).remote()

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        return getattr(self.actor, method).remote(*arguments).future()

    def close(self) -> None:
        ray.kill(self.actor)


@contextmanager
def connect_to_cluster(address: str) -> Iterator[None]:
    """Connect to Ray at `address` (HOST:PORT, ray://HOST:PORT or auto). An existing connection is reused and kept."""
    if ray.is_initialized():
        yield
        return
    try:
        if address != "auto":  # fail fast: Ray would retry for minutes
            url = urlsplit(address if "://" in address else f"//{address}")
            if not url.hostname or not url.port:
                raise ValueError("write HOST:PORT, ray://HOST:PORT or auto")
            socket.create_connection((url.hostname, url.port), timeout=10).close()
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Ray cluster answers at {address}: {error}") from None
    except RuntimeError as error:
        raise ZooError(f"The Ray cluster at {address} cannot be used: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def resolve_cluster_device(requested_device: str) -> str:
    """Resolve `requested_device` (auto, cpu or cuda) against the resources of the connected cluster."""
    available_device = "cuda" if ray.cluster_resources().get("GPU") else "cpu"
    if requested_device == "cuda" and available_device != "cuda":
        raise InputError("The device 'cuda' needs a GPU, and the cluster has none. Choose from: auto, cpu.")
    return available_device if requested_device == "auto" else requested_device


def build_actor_connectors(
    worker_count: int | None, device: str, max_count: int
) -> list[Callable[[], ActorConnection]]:
    """Divide the cluster's resources among workers, and return for each a function that starts it.

    Args:
        worker_count: None means one worker per GPU if `device` is cuda, and otherwise one per core.
        device: The resolved device, cpu or cuda.
        max_count: Upper bound on the number of workers.
    """
    resource = "GPU" if device == "cuda" else "CPU"
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"] and node["Resources"].get(resource)] or [
        {resource: 1}
    ]
    unit_count = max(1, int(sum(node[resource] for node in nodes)))
    worker_count = min(max_count, worker_count or unit_count)
    if resource == "GPU":
        resources = {"num_cpus": 1.0, "num_gpus": 1 / -(-worker_count // unit_count)}
    else:  # Ray limits an actor's threads to num_cpus
        resources = {"num_cpus": max(1, min(unit_count // worker_count, *(int(node[resource]) for node in nodes)))}
    return [partial(ActorConnection, resources)] * worker_count
