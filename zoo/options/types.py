"""Field types and checks that several option classes use."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, NonNegativeInt, PositiveInt, create_model

Model = TypeVar("Model", bound=BaseModel)


def _parse_sequence(value: Any) -> Any:
    if isinstance(value, str):
        return [part for part in value.strip("[]()").split(",") if part.strip() not in ("", "none")]
    return (value,) if isinstance(value, int | float) else value


def _parse_none(value: Any) -> Any:
    return None if isinstance(value, str) and value.lower() == "none" else value


def _sort_with_median(levels: tuple[float, ...]) -> tuple[float, ...]:
    return tuple(sorted({*levels, 0.5})) if levels else ()


Rate = Annotated[float, Field(ge=0, lt=1)]
Lengths = Annotated[tuple[PositiveInt, ...], BeforeValidator(_parse_sequence), Field(min_length=1)]
"""Also written as `4,2,1`, as on the command line."""
Counts = Annotated[tuple[NonNegativeInt, ...], BeforeValidator(_parse_sequence)]
Levels = Annotated[
    tuple[Annotated[float, Field(gt=0, lt=1)], ...], BeforeValidator(_parse_sequence), AfterValidator(_sort_with_median)
]
"""Quantile levels, put in order. Unless there are none, the median is among them."""
NoneByName = BeforeValidator(_parse_none)
"""For an optional field, which is then also written as `none`."""
OptionalCount = Annotated[PositiveInt | None, NoneByName]


def median_index(levels: tuple[float, ...]) -> int:
    """Return the index of the point forecast among the outputs for `levels`; 0 if there are none."""
    return levels.index(0.5) if levels else 0


def require_whole_heads(width: int, heads: int, prefix: str = "") -> None:
    """Raise `ValueError` unless `heads` divides `width`. The message puts `prefix` before both option names."""
    if width % heads:
        valid = ", ".join(str(count) for count in range(1, min(width, 64) + 1) if width % count == 0)
        raise ValueError(f"{prefix}heads={heads} must divide {prefix}width={width}; choose from {valid}")


def defaults(**values: Any) -> Callable[[type[Model]], type[Model]]:
    """Return a class decorator that makes `values` the defaults of inherited options, keeping limits and
    descriptions.
    """

    def override_defaults(cls: type[Model]) -> type[Model]:
        fields = {name: cls.model_fields[name] for name in values}
        changed: dict[str, Any] = {
            name: (Annotated[field.rebuild_annotation(), Field(description=field.description)], values[name])
            for name, field in fields.items()
        }
        return create_model(cls.__name__, __base__=cls, __module__=cls.__module__, __doc__=cls.__doc__, **changed)

    return override_defaults
