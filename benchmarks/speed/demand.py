"""The default TFT and boosters beside plain Darts, to the end of their training, under the demand protocol.

Both sides get the same 20 items, three folds of 31 days, and scoring. Our time includes calibration and the refit on
the newest data, which the peers do not do. The notes are the daily MAE and the MAE of totals.
"""

import time
from functools import partial

import numpy as np
import pandas as pd

from .libraries import build_trainer_arguments
from .pairs import PUBLISHED_TFT
from .row import DARTS, ZOO, Entry, Row, Timing

LOOKBACK, HORIZON, FOLDS, TOP = 90, 31, 3, 20


def convert_to_darts(folds):
    """Return the items of `folds` scaled by their means, their trailing means, the calendar, and the means."""
    from darts import TimeSeries

    frame = folds.dataset.frame
    means = frame.iloc[: folds.origins[0] - HORIZON].mean()
    scaled = [(frame[name] / means[name]).dropna().astype("float32") for name in frame]
    series = [
        TimeSeries.from_series(item, static_covariates=pd.DataFrame({"item": [index]}))
        for index, item in enumerate(scaled)
    ]
    trailing = [TimeSeries.from_series(item.rolling(7, min_periods=1).mean().astype("float32")) for item in scaled]
    days = frame.index
    features = np.c_[days.month / 12, days.day / 31, days.dayofweek / 6, np.arange(len(days)) / len(days)]
    return series, trailing, [TimeSeries(days, features.astype("float32"))] * len(series), means.to_numpy()


def fit_darts_tft(config, series, trailing, calendar, test_periods):
    from darts.models import TFTModel
    from darts.utils.likelihood_models.torch import QuantileRegression
    from pytorch_lightning.callbacks import EarlyStopping

    from zoo.options.training import USUAL_QUANTILES

    model = TFTModel(
        LOOKBACK,
        HORIZON,
        **PUBLISHED_TFT,
        categorical_embedding_sizes={"item": len(series)},
        likelihood=QuantileRegression(list(USUAL_QUANTILES)),
        optimizer_kwargs={"lr": 0.005},
        batch_size=64,
        n_epochs=config.select_size(40, 1),
        random_state=42,
        pl_trainer_kwargs={
            **build_trainer_arguments(config.device, [EarlyStopping("val_loss", patience=7)]),
            "gradient_clip_val": 0.1,
        },
    )
    train = [item[: -test_periods - HORIZON] for item in series]
    validation = [item[-test_periods - HORIZON - LOOKBACK : -test_periods] for item in series]
    model.fit(train, trailing, calendar, validation, trailing, calendar)
    median = USUAL_QUANTILES.index(0.5)
    return lambda histories: [
        forecast.values()[:, median]
        for forecast in model.predict(HORIZON, histories, trailing, calendar, predict_likelihood_parameters=True)
    ]


def fit_darts_booster(name, logging_arguments, config, series, _, calendar, test_periods):
    from darts import models

    lags = {"lags": LOOKBACK, "lags_future_covariates": [0], "output_chunk_length": HORIZON}
    model = getattr(models, name)(**lags, random_state=0, **logging_arguments)
    model.fit([item[:-test_periods] for item in series], future_covariates=calendar)
    return lambda histories: [
        item.values()[:, 0] for item in model.predict(HORIZON, histories, future_covariates=calendar)
    ]


PEERS = {
    "tft": fit_darts_tft,
    "lightgbm": partial(fit_darts_booster, "LightGBMModel", {"verbose": -1}),
    "xgboost": partial(fit_darts_booster, "XGBModel", {}),
}


def _read_dataset(file, config):
    import zoo

    if file:
        return zoo.read(file, kind="demand")
    return zoo.read(zoo.sample(config.select_size(TOP, 2)), time="transaction_date", id="product_no", value="quantity")


def _build_timing(seconds, scores):
    return Timing(seconds, f"{scores['mae']:.3f} and {scores['total_mae']:.1f}")


def time_peer(name, file, config):
    from zoo.forecasting.evaluation import DECILES, FoldEvaluation
    from zoo.forecasting.forecaster import Forecasts

    folds = FoldEvaluation.from_dataset(_read_dataset(file, config), HORIZON, FOLDS, TOP)
    start_time = time.perf_counter()
    series, trailing, calendar, means = convert_to_darts(folds)
    predict = PEERS[name](config, series, trailing, calendar, FOLDS * HORIZON)
    by_fold = [
        predict([item[: -remaining_folds * HORIZON] for item in series]) for remaining_folds in range(FOLDS, 0, -1)
    ]
    seconds = time.perf_counter() - start_time
    point = (np.array(by_fold) * means[:, None]).clip(0).reshape(-1, HORIZON)
    flat = point[..., None].repeat(len(DECILES), 2)
    return _build_timing(
        seconds, folds.score_forecasts(Forecasts(point, flat, point.sum(1), flat.sum(1), np.full(len(point), name)))
    )


def time_zoo(name, file, config):
    import zoo

    task = {"protocol": "demand", "top": TOP, "horizons": HORIZON, "folds": FOLDS, "device": config.device}
    row = zoo.bench(name, _read_dataset(file, config), **task).iloc[0]
    return _build_timing(row["fit_seconds"] + row["predict_seconds"], row)


def build_rows(config):
    for file in config.files or [None]:
        for name in PEERS:
            entries = Entry(ZOO, partial(time_zoo, name, file)), [Entry(DARTS, partial(time_peer, name, file))]
            yield Row("demand", f"`{name}` on {file.name if file else '`zoo.sample`'}", *entries, is_long=True)
