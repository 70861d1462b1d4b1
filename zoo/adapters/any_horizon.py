"""Darts lets a user ask any model for any number of steps."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from zoo.core.extrapolation import roll_out
from zoo.core.model import Model
from zoo.core.panel import Panel
from zoo.core.ragged import RaggedArray
from zoo.core.windows import Origins, Windows, require_periods
from zoo.modeling.regression.model import RegressionModel


def predict_steps(model: Model, panel: Panel, origins: Origins, step_count: int) -> Iterator[np.ndarray]:
    """Batches [B, step_count, channels, outputs] from `origins` of `panel`.

    Past its horizon, the `model` reads its own point forecast.
    """
    windows = Windows(panel, origins, model.horizon if model.traits.reads_lookback else step_count)
    if step_count <= windows.horizon:
        return (batch[:, :step_count] for batch in model.predict_batches(windows))
    require_periods("past_covariates", panel.past, origins, model.lookback, step_count - model.horizon)
    require_periods("future_covariates", panel.future, origins, model.lookback, step_count)
    return (_roll_batch(model, panel, batch, step_count) for batch in windows.split(model.get_batch_size(windows)))


def _roll_batch(model: Model, panel: Panel, windows: Windows, step_count: int) -> np.ndarray:
    series, periods = windows.origins
    length = windows.history_lengths.max()
    if not model.traits.fits_each_series:  # such a model may read back to where its training ended
        length = min(length, model.get_max_history(windows.axis))
    # The last chunk may run past the covariates that were asked for; their last row then repeats.
    span = series, periods - model.lookback, periods + step_count + model.horizon
    past, future = panel.past.resize(*span, fill=None), panel.future.resize(*span, fill=None)
    history = replace(windows.to_panel(length), past=past, future=future, weights=None)

    def forecast_chunk(path: np.ndarray, done_count: int) -> np.ndarray:
        # As in Darts' regressions, the last chunk of one starts early, so that it ends with the last step.
        overlap = max(0, done_count + model.horizon - step_count) if isinstance(model, RegressionModel) else 0
        target = RaggedArray.from_dense(path, periods - length)
        target = target.select(np.arange(len(path)), history.starts, periods + done_count - overlap)
        extended = replace(history, target=target, observed=np.ones(target.values.shape, bool))
        return model.predict_all(Windows.from_ends(extended, model.horizon))[:, overlap:]

    def select_median(chunk: np.ndarray) -> np.ndarray:
        return chunk[..., model.median_index].astype(panel.target.values.dtype)

    return roll_out(windows.gather_history(length), step_count, forecast_chunk, select_median)
