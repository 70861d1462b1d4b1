"""Isolates and reports the failures of models."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from zoo.core.progress import FitCancelled
from zoo.errors import ZooError

log = logging.getLogger("zoo")

ProgressReporter = Callable[[str, float], None]
"""Called with a label of the current work, and the completed fraction of all work."""


def capture_outcome(device: str, evaluate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Call `evaluate`, and return its scores with `device` and a `status`.

    Any exception but `FitCancelled` becomes the status "failed" with an `error`, so that other models still run.
    """
    try:
        return {**evaluate(), "device": device, "status": "ok"}
    except FitCancelled:
        raise
    except Exception as error:
        return {"device": device, "status": "failed", "error": describe_error(error)}


@contextmanager
def wrap_model_errors(model: str) -> Iterator[None]:
    """Re-raise an exception as a `ZooError` that names `model`. `ZooError` and `MemoryError` pass through."""
    try:
        yield
    except (ZooError, MemoryError):
        raise
    except Exception as error:
        raise ZooError(f"{model} failed: {describe_error(error)}") from error


def describe_error(error: Exception) -> str:
    """One line on `error` for the user. Its traceback goes to the debug log."""
    log.debug("Traceback of the failure:", exc_info=error)
    return str(error) if isinstance(error, ZooError) else f"{type(error).__name__}: {error}"


def log_outcome(label: str, outcome: dict[str, Any]) -> dict[str, Any]:
    """Log the scores or the error of `outcome` under `label`, and return `outcome`."""
    if outcome["status"] == "ok":
        seconds = outcome["fit_seconds"] + outcome["predict_seconds"]
        log.info(f"{label}: MSE {outcome['mse']:.4f}, MAE {outcome['mae']:.4f} in {seconds:.1f} s")
    else:
        log.error(f"{label} failed: {outcome['error']}")
    return outcome
