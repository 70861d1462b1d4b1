"""The options of a network that reads patches."""

from typing import Any, Self

from pydantic import PositiveInt, model_validator

from zoo.errors import InputError
from zoo.options.types import OptionalCount
from zoo.space import Range, Space
from zoo.spec import Options

_MAX_PATCHES = 48  # in a study; attention costs their square


class PatchOptions(Options):
    """The patch sizes and the encoder depth. `patch_steps` and `patch_stride` resolve the unset sizes."""

    patch_len: OptionalCount = None
    """Steps in a patch. Unset, 16, or the look-back if that is shorter."""
    stride: OptionalCount = None
    """Steps between patches, at most patch_len. Unset, half a patch."""
    layers: PositiveInt = 3
    """Transformer layers over the patches."""

    @property
    def patch_steps(self) -> int:
        return self.patch_len or 16

    @property
    def patch_stride(self) -> int:
        return self.stride or max(1, self.patch_steps // 2)

    @model_validator(mode="after")
    def _check_stride(self) -> Self:
        if self.patch_stride > self.patch_steps:
            raise ValueError(f"stride={self.stride} would skip values; choose 1 to patch_len={self.patch_steps}")
        return self

    @classmethod
    def space(cls) -> Space:
        return {
            **super().space(),
            "patch_len": Range(4, 48, at_most="lookback", least_share=1 / _MAX_PATCHES),
            "stride": Range(2, 24, at_most="patch_len", least_share=1 / _MAX_PATCHES),
            "layers": Range(1, 4),
        }

    def effective(self, lookback: int) -> dict[str, Any]:
        steps = min(self.patch_steps, lookback)
        stride = max(1, self.patch_stride * steps // self.patch_steps)
        return {**super().effective(lookback), "patch_len": steps, "stride": stride}

    def check(self, lookback: int, horizon: int) -> None:
        super().check(lookback, horizon)
        if self.patch_len and self.patch_len > lookback:
            raise InputError(
                f"patch_len={self.patch_len} is longer than the look-back of {lookback}. "
                f"Choose a patch_len from 1 to {lookback}, or a longer look-back."
            )
