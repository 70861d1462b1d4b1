"""Validates a command's arguments before it imports heavy libraries.

The `zoo.*` functions repeat these checks, for Python callers and for values from config files.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

from zoo.cli.flags import parse_flags
from zoo.config.base import split_sources
from zoo.config.reading import ReadOptions
from zoo.core.device import check_device
from zoo.io.argument_validation import require_country, require_frequency, resolve_timezone
from zoo.io.output import require_writable_directory
from zoo.io.paths import require_data_sources

Validator = Callable[[Any], object]

_VALIDATORS: dict[str, Validator] = {
    "files": require_data_sources,
    "data": lambda text: require_data_sources(split_sources(text)),
    "out": require_writable_directory,
    "device": lambda name: check_device(name.lower(), is_local=False),
    "timezone": resolve_timezone,
    "holidays": lambda code: require_country(code.upper()),
    "freq": require_frequency,
}


def add_validation(command: Callable[..., None], **extra_validators: Validator) -> Callable[..., None]:
    """Wrap `command` to validate its arguments first. `extra_validators` are specific to it, by argument name."""

    @wraps(command)
    def validate_and_run(**arguments: Any) -> None:
        provided = parse_flags(arguments)
        if read_options := {name: provided[name] for name in provided.keys() & ReadOptions.model_fields}:
            ReadOptions.from_arguments(read_options)
        for name, validate in (extra_validators | _VALIDATORS).items():
            if provided.get(name):
                validate(provided[name])
        command(**arguments)

    return validate_and_run
