"""Field types for a model that runs others within a time budget."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat

_SECONDS_PER_UNIT = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def _parse_seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", value.strip().lower())
    if not match or match[2] not in _SECONDS_PER_UNIT:
        raise ValueError("give a time such as 90, 90s, 5m or 1h")
    return float(match[1]) * _SECONDS_PER_UNIT[match[2]]


def _split_names(value: Any) -> Any:
    return [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value


Seconds = Annotated[PositiveFloat, Field(allow_inf_nan=False), BeforeValidator(_parse_seconds)]
"""Also written as `90s`, `5m` or `1h`."""
ModelNames = Annotated[tuple[str, ...], BeforeValidator(_split_names)]
"""Also written as `ridge,tft`."""
