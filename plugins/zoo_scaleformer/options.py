"""The options of the refinement loop, and of Scaleformer around a registered backbone."""

from collections.abc import Mapping
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic import NonNegativeFloat, field_validator

from zoo.errors import unknown
from zoo.options.training import PAPER_HALVING, NeuralOptions
from zoo.options.types import Lengths, defaults
from zoo.registry import models
from zoo.space import Range, Space
from zoo_fedformer.options import PAPER_MULTISCALE_LAYOUT, FEDformerLayout


class ScaleOptions(NeuralOptions):
    scales: Lengths = (4, 2, 1)
    """Steps per block, coarse to fine. A scale that leaves under 4 blocks of look-back is skipped."""
    correction: NonNegativeFloat = 0
    """Add the backbone's output, times this, to the draft. At 0 the output replaces the draft."""

    @field_validator("scales")
    @classmethod
    def _check_scales(cls, scales: tuple[int, ...]) -> tuple[int, ...]:
        if scales[-1] != 1 or any(coarse <= fine or coarse % fine for coarse, fine in pairwise(scales)):
            raise ValueError("each scale must be a multiple of the next, and the last must be 1, as in 4,2,1")
        return scales

    def get_usable_scales(self, lookback: int) -> list[int]:
        """Return the scales that leave at least 4 blocks of `lookback` steps, and always scale 1."""
        return [scale for scale in self.scales if scale == 1 or lookback > 3 * scale]

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {
            **super().paper(dataset),
            **PAPER_HALVING,
            "scales": (16, 8, 4, 2, 1),
            "correction": 0,
            "loss": "adaptive",
            "weight_decay": 0.01,
            "epochs": 3 if dataset == "traffic" else 10,
        }

    @classmethod
    def paper_lookback(cls, dataset: str | None) -> int:
        return 32 if dataset == "ili" else 96


@defaults(correction=0.5, per_channel=True, lr=5e-3, sampled_channels=2, batch_size=16)
class ScaleformerOptions(ScaleOptions):
    backbone: str = "fedformer"
    """The registered neural model to wrap. Its options are set as if they were Scaleformer's."""

    @classmethod
    def widened(cls, values: Mapping[str, Any]) -> Any:
        name = values.get("backbone", cls.model_fields["backbone"].default)
        backbones = {
            spec.name: spec.options
            for spec in models()
            if issubclass(spec.options, NeuralOptions) and not issubclass(spec.options, ScaleOptions)
        }
        if name not in backbones:
            raise unknown("backbone", name, backbones)
        return _combine_with_backbone(backbones[name])

    @classmethod
    def space(cls) -> Space:
        """Once widened, `super` reaches the backbone's."""
        return {**super().space(), "correction": Range(0, 1, step=0.25)}

    @classmethod
    def paper(cls, dataset: str | None) -> dict[str, Any]:
        return {
            **super().paper(dataset),
            **(PAPER_MULTISCALE_LAYOUT if issubclass(cls, FEDformerLayout) else {}),
        }


@cache
def _combine_with_backbone(backbone: type[NeuralOptions]) -> type[ScaleformerOptions]:
    """Options that are the wrapper's and the backbone's at once, so that each can be handed them."""
    return type("ScaleformerOptions", (ScaleformerOptions, backbone), {"__module__": __name__})
