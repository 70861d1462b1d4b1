"""`Explanation`: the tables that say how a model uses its inputs."""

from dataclasses import dataclass, fields
from typing import Any, Self

import pandas as pd

from zoo.forecasting.explanation.attribution import tabulate_attribution
from zoo.forecasting.explanation.permutation import compute_permutation_importance
from zoo.forecasting.predictor import Predictor
from zoo.io.dataset import Dataset
from zoo.report.figure import Figure
from zoo.report.pages.explanation import build_explanation_figures


@dataclass(frozen=True)
class Explanation:
    """A table that does not apply is empty. The last three need a model that gives its own attribution.

    Attributes:
        inputs: The most important first. An `importance` of 0.2 means 20 % more error once the input is permuted.
        lookback: The same for the segments from `furthest` to `nearest` periods ago.
        variables: A row per series: how far each (part, variable) moves the forecast. A part's shares add up to 1.
        weights: The same for the model's selection weights. They can favour a variable that has no effect.
        attention: A row per series, and a column per period of the look-back.
    """

    inputs: pd.DataFrame
    lookback: pd.DataFrame
    variables: pd.DataFrame
    weights: pd.DataFrame
    attention: pd.DataFrame

    @classmethod
    def from_predictor(
        cls,
        predictor: Predictor,
        dataset: Dataset,
        forecast_count: int,
        seed: int,
        held_out_predictor: Predictor | None,
    ) -> Self:
        """Explain a model on some data.

        Args:
            predictor: The model.
            dataset: The data.
            forecast_count: About how many forecasts the permutations make.
            seed: Seeds their sample of windows.
            held_out_predictor: The model from before its refit, if it is at hand. Inputs are permuted for that one,
                since trees memorise their training rows, and then seem to need even a column of noise.
        """
        empty = [pd.DataFrame() for _ in fields(cls)]
        if not predictor.is_fitted:
            return cls(*empty)
        importance = compute_permutation_importance(held_out_predictor or predictor, dataset, forecast_count, seed)
        return cls(*(importance or empty[:2]), *(tabulate_attribution(predictor, dataset) or empty[2:]))

    def build_summary(self) -> dict[str, Any]:
        """The tables as plain data, with the attribution averaged over the series."""
        summary: dict[str, Any] = {"inputs": self.inputs.to_dict("list"), "lookback": self.lookback.to_dict("list")}
        if len(self.variables):
            shares = pd.DataFrame({"effect": self.variables.mean(), "selection weight": self.weights.mean()})
            summary["variables"] = shares.reset_index().to_dict("list")
            summary["attention"] = self.attention.mean().rename("weight").reset_index().to_dict("list")
        return {**summary, "series": len(self.variables)}

    def figures(self) -> dict[str, Figure]:
        """The charts of the tables, by name."""
        return {figure.name: figure for figure in build_explanation_figures(self.build_summary())}
