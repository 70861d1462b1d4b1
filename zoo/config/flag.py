"""Marks the fields of a config class that the command line exposes."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Flag:
    """`Annotated` metadata that makes a field a flag. The field's docstring is the flag's help text.

    Attributes:
        metavar: The placeholder for the value in `--help`. None lists the choices of a `Literal` field.
        value_type: The type that the command line parses; `list[str]` makes the flag repeatable. None uses the
            field's type if it is bool, int, float or Path, and otherwise passes a string to the field's validator.
        name: The spelling, if it is not the field's name with hyphens.
    """

    metavar: str | None = None
    value_type: Any = None
    name: str | None = None
