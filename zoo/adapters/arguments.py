"""A look-back, a horizon and a seed as the arguments of a Darts constructor."""

from numbers import Integral
from typing import Any

from zoo.config.model import ModelConfig
from zoo.errors import InputError
from zoo.registry import get_constructor_arguments

LENGTH_ARGUMENTS = ("input_chunk_length", "output_chunk_length")


def get_length_arguments(cls: type, lookback: int | None, horizon: int | None) -> dict[str, int]:
    """The `lookback` and the `horizon`, under whichever names the Darts class `cls` has for them."""
    accepted = get_constructor_arguments(cls)
    offered = {"input_chunk_length" if "input_chunk_length" in accepted else "lags": lookback}
    if "training_length" in accepted:  # a recurrent model, which forecasts one step at a time
        offered["training_length"] = lookback and lookback + (horizon or 1)
    else:
        offered["output_chunk_length"] = horizon
    return {name: value for name, value in offered.items() if name in accepted and value is not None}


def get_seed_arguments(cls: type, seed: int) -> dict[str, int]:
    """The `seed` as `random_state`, if the constructor of `cls` takes one."""
    return {"random_state": seed} if "random_state" in get_constructor_arguments(cls) else {}


def get_task_arguments(cls: type, config: ModelConfig) -> dict[str, Any]:
    """Whichever of the lengths and the seed of `config` the Darts class `cls` takes."""
    return {**get_length_arguments(cls, config.lookback, config.horizon), **get_seed_arguments(cls, config.seed)}


def get_trainer_arguments(device: str) -> dict[str, Any]:
    """Darts' `pl_trainer_kwargs`, for a quiet fit on one `device`."""
    return {"accelerator": device, "devices": 1, "enable_progress_bar": False, "enable_model_summary": False}


def validate_lengths(lookback: Any, horizon: Any) -> tuple[int, int]:
    """The `lookback` and the `horizon` as integers. Raises `InputError` unless both are whole and positive."""
    for name, length in zip(LENGTH_ARGUMENTS, (lookback, horizon), strict=True):
        if not isinstance(length, Integral) or int(length) < 1:
            raise InputError(f"{name} must be a whole number from 1 up, not {length!r}.")
    return int(lookback), int(horizon)
