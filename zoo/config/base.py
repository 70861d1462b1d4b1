"""The base of the config classes. A field is a Python keyword, a key of a config file and, if marked, a flag."""

import os
import tomllib
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from zoo.errors import InputError, unknown


def split_comma_separated(value: Any) -> Any:
    """Split `value`, such as "a,b" or ["a,b", "c"], into a list of names. Other types are returned unchanged."""
    if not isinstance(value, str | list | tuple):
        return value
    parts = [value] if isinstance(value, str) else value
    return [name.strip() for part in parts for name in str(part).split(",") if name.strip()]


def wrap_in_list(value: Any) -> Any:
    """Wrap `value` in a list, unless it is a list or a tuple."""
    return value if isinstance(value, list | tuple) else [value]


def split_sources(value: Any) -> Any:
    """Split `value`, such as "a,b", into a list of data sources, unless a file has that name."""
    return split_comma_separated(value) if isinstance(value, str) and not os.path.isfile(value) else wrap_in_list(value)  # noqa: PTH113


def normalize_case(convert_case: Callable[[str], str]) -> BeforeValidator:
    """Build a validator that applies `convert_case` to a string."""
    return BeforeValidator(lambda value: convert_case(value) if isinstance(value, str) else value)


Names = Annotated[tuple[str, ...], BeforeValidator(split_comma_separated)]
UnsplitStrings = Annotated[tuple[str, ...], BeforeValidator(wrap_in_list)]
"""One string or several. They are not split at commas, which a column name may contain."""


class BaseConfig(BaseModel):
    """An immutable, validated config that rejects unknown fields."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, use_attribute_docstrings=True, defer_build=True
    )

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any], config_path: str | os.PathLike[str] | None = None) -> Self:
        """Build a config from arguments and an optional config file. Raises `InputError` if a value is invalid.

        Args:
            arguments: Values by field name. They override the file's, and None counts as absent.
            config_path: A TOML file.
        """
        file_values = _read_config_file(Path(config_path), cls.model_fields) if config_path else {}
        values = {**file_values, **{name: value for name, value in arguments.items() if value is not None}}
        if "options" in values:
            file_options, argument_options = (
                _flatten_options(file_values.get("options", {})),
                _flatten_options(arguments.get("options") or {}),
            )
            # `model.option` overrides `option`, unless the former is from the file and the latter is an argument.
            overridden_names = {
                *argument_options,
                *(name for name in ("lookback", "budget") if arguments.get(name) is not None),
            }
            values["options"] = {
                key: value for key, value in file_options.items() if key.rpartition(".")[2] not in overridden_names
            } | argument_options
        for name in values.keys() - cls.model_fields:
            raise unknown("setting", name, cls.model_fields)
        try:
            return cls(**values)
        except ValidationError as error:
            problem = error.errors()[0]
            cause = problem["msg"].removeprefix("Value error, ")
            raise InputError(f"{problem['loc'][0]}={problem['input']!r}: {cause}.") from None


def _flatten_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """Convert {"model": {"option": 2}} to {"model.option": 2}."""
    flattened = {}
    for key, value in options.items():
        flattened.update(
            {f"{key}.{name}": option_value for name, option_value in value.items()}
            if isinstance(value, Mapping)
            else {key: value}
        )
    return flattened


def _read_config_file(path: Path, fields: Container[str]) -> dict[str, Any]:
    """Read the TOML file at `path`. A table that is not one of `fields` holds the options of a model."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"The config file {path} cannot be read: {error}") from None
    model_tables = {name: value for name, value in content.items() if isinstance(value, dict) and name not in fields}
    values = {name.replace("-", "_"): value for name, value in content.items() if name not in model_tables}
    for spellings in (("model", "models"), ("horizon", "horizons")):  # one file can configure every command
        for alias, field_name in (spellings, spellings[::-1]):
            if alias in values and field_name in fields and field_name not in values:
                values[field_name] = values.pop(alias)
    if not isinstance(shared_options := values.get("options", {}), dict):
        raise InputError(f"The config file {path} must give options as a table.")
    return {**values, "options": {**shared_options, **model_tables}}
