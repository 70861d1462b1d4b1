"""Generates Typer options from the fields of the config classes, and converts their values back."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from zoo.config.base import BaseConfig
from zoo.config.flag import Flag
from zoo.errors import InputError

Command = Callable[..., None]

Files = Annotated[
    list[str], typer.Argument(metavar="FILE...", help="CSV, Excel or Parquet files that continue each other.")
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE.toml", help="Settings and options. Flags override it.")
]


def add_flags(
    config_class: type[BaseConfig], *field_names: str, default_output: Path | None = None
) -> Callable[[Command], Command]:
    """Return a decorator that adds flags to a command, which receives them as `**flags`.

    An omitted flag is None, so that a config file or the field's default can apply.

    Args:
        config_class: The class whose fields are marked with `Flag`.
        *field_names: The fields to expose; by default, all that are marked.
        default_output: The command's default for `--out`, which its help text states.
    """
    annotations = {}
    for name in field_names or _list_field_names(config_class):
        field = config_class.model_fields[name]
        if flag := next((item for item in field.metadata if isinstance(item, Flag)), None):
            help_text = f"{field.description} Default: {default_output}." if name == "out" else field.description
            annotations[name] = _build_option(name, field, flag, help_text)

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        parameters = [item for item in signature.parameters.values() if item.kind is not item.VAR_KEYWORD]
        parameters += [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
            for name, annotation in annotations.items()
        ]
        vars(command)["__signature__"] = inspect.Signature(parameters)
        command.__annotations__.update(annotations)
        return command

    return decorate


def _list_field_names(config_class: type[BaseConfig]) -> list[str]:
    """List the fields of a subclass before those that it inherits, so that `--help` starts with a command's own."""
    names = dict.fromkeys(name for base in config_class.__mro__ for name in inspect.get_annotations(base))
    return [name for name in names if name in config_class.model_fields]


def _build_option(name: str, field: FieldInfo, flag: Flag, help_text: str | None) -> Any:
    field_type = _unwrap_type(field.annotation)
    value_type = flag.value_type or (field_type if field_type in (bool, int, float, Path) else str)
    choices = "|".join(get_args(field_type)) if get_origin(field_type) is Literal else None
    spelling = flag.name or f"--{name.replace('_', '-')}"
    if value_type is bool and field.default is not False:
        spelling += f"/--no-{spelling.removeprefix('--')}"
    option = typer.Option(spelling, metavar=flag.metavar or choices, help=help_text, show_default=False)
    return Annotated[value_type | None, option]


def _unwrap_type(annotation: Any) -> Any:
    """Return the T of `T | None` and `Annotated[T, ...]`, at any depth."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return annotation


def parse_flags(flags: Mapping[str, Any]) -> dict[str, Any]:
    """Convert the provided `flags` to the keyword arguments of the `zoo.*` functions."""
    arguments = {name: value for name, value in flags.items() if value not in (None, [])}
    if "options" in arguments:
        arguments["options"] = dict(map(_parse_assignment, arguments["options"]))
    return arguments


def _parse_assignment(text: str) -> tuple[str, str]:
    key, separator, value = text.partition("=")
    if not separator:
        raise InputError(f"--set {text}: write MODEL.OPTION=VALUE. zoo models MODEL lists the options.")
    return key.strip(), value.strip()


def get_source(files: list[str]) -> str | list[str]:
    """Return `files` as a data source. A single argument is unwrapped, as it may be the name of a dataset."""
    return files[0] if len(files) == 1 else files
