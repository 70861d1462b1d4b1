"""A model's own account of its forecast from the end of the data, as tables."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from zoo.core.model import Attribution
from zoo.core.windows import Origins
from zoo.forecasting.explanation.names import DATE, RELATIVE_TIME, InputNames
from zoo.forecasting.predictor import Predictor
from zoo.io.dataset import Dataset


class AttributionTables(NamedTuple):
    """The tables of these names in `Explanation`."""

    variables: pd.DataFrame
    weights: pd.DataFrame
    attention: pd.DataFrame


def tabulate_attribution(predictor: Predictor, dataset: Dataset) -> AttributionTables | None:
    """A row for each series of `dataset` that `predictor` can forecast. None if its model gives no attribution."""
    order = dataset.ids.argsort()
    series = order[predictor.can_forecast(dataset, Origins(order, np.full(len(order), dataset.period_count)))]

    def explain_series(indices: np.ndarray) -> Attribution | None:
        origins = Origins(np.arange(len(indices)), np.full(len(indices), dataset.period_count))
        data = predictor.encode(dataset.select_indices(indices))
        return predictor.model.explain(predictor.build_windows(data, origins))

    # One series shows whether the model has an attribution at all, without the cost of encoding the others.
    if not len(series) or explain_series(series[:1]) is None or (attribution := explain_series(series)) is None:
        return None
    names, index = InputNames.from_encoding(predictor.encoding, dataset), dataset.ids[series].rename("id")
    date_count = attribution.weights["decoder"].shape[1] - 1 - len(names.future)
    future = [*names.future, *[DATE] * date_count, RELATIVE_TIME]
    labels = {
        "static": names.static,
        "encoder": [names.target, *names.derived, *names.past, *future],
        "decoder": future,
    }

    def tabulate_shares(shares: dict[str, np.ndarray]) -> pd.DataFrame:
        parts = {part: pd.DataFrame(values, index, labels[part]) for part, values in shares.items()}
        return pd.concat(parts, axis=1, names=["part", "variable"]).T.groupby(level=[0, 1], sort=False).sum().T

    lags = pd.RangeIndex(attribution.attention.shape[1], 0, -1, name="periods_ago")
    attention = pd.DataFrame(attribution.attention, index, lags)
    return AttributionTables(tabulate_shares(attribution.effects), tabulate_shares(attribution.weights), attention)
