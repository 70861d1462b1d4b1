from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from zoo.options.covariates import RegressorOptions
from zoo.options.types import defaults
from zoo.space import Choice, Range, Space

Share = Annotated[float, Field(gt=0, le=1)]


@defaults(rows=60_000)
class TreeOptions(RegressorOptions):
    trees: PositiveInt = 100
    """The number of trees."""
    leaves: Annotated[int, Field(ge=2)] = 31
    """The most leaves in a tree."""
    feature_share: Share = 0.5
    """The share of the features that a split may choose from."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "feature_share": Range(0.1, 1, step=0.05)}


@defaults(rows=30_000, trees=60, leaves=1000, feature_share=0.25)
class ForestOptions(TreeOptions):
    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "leaves": Range(50, 3000, log=True)}


class BoosterOptions(TreeOptions):
    lr: Share = 0.07
    """The learning rate."""
    loss: Literal["mse", "mae"] = "mse"
    """With mse the forecast is a mean, whose sum is a good total; with mae it is a median."""

    @classmethod
    def space(cls) -> Space:
        sizes = {"trees": Range(50, 300, step=50), "leaves": Range(7, 127, log=True)}
        return {**super().space(), **sizes, "lr": Range(0.02, 0.2, log=True), "loss": Choice("mse", "mae")}
