"""One network in each library, behind the same few methods. All train in float32 by default."""

from functools import partial

import numpy as np

from . import inputs
from .row import DARTS, NEURALFORECAST, ZOO

_SILENT_TRAINER = dict.fromkeys(
    ["logger", "enable_checkpointing", "enable_progress_bar", "enable_model_summary"], False
)
_WINDOWS = 2048  # few, which favours the peers: NeuralForecast rebuilds all windows at each step


def build_trainer_arguments(device, callbacks=()):
    return {"accelerator": device, "devices": 1, "callbacks": list(callbacks), **_SILENT_TRAINER}


def resolve_options(pair):
    import zoo

    options = dict(pair.options)
    [spec] = [spec for spec in zoo.models() if spec.name == pair.model]
    return spec.configure(options, options.pop("preset", "default"))


def generate_training_data(pair):
    row_count = pair.lookback + pair.horizon - 1
    return (
        inputs.generate_sales(row_count + 256, pair.product_count)
        if pair.product_count
        else inputs.generate_waves(row_count + _WINDOWS, pair.channels)
    )


class DartsRunner:
    def __init__(self, pair, steps, device, callbacks=()):
        self.pair, self.frame = pair, generate_training_data(pair)
        lengths = {"input_chunk_length": pair.lookback, "output_chunk_length": pair.horizon}
        epoch = {"limit_train_batches": 1} if steps == 1 else {}
        self.model = self.build_model(
            **lengths, n_epochs=steps, pl_trainer_kwargs={**build_trainer_arguments(device, callbacks), **epoch}
        )
        self.data = self.build_fit_arguments(self.frame)

    def build_model(self, **common):
        from darts import models
        from darts.utils.likelihood_models.torch import QuantileRegression

        (name, arguments), options = self.pair.darts, resolve_options(self.pair)
        likelihood = QuantileRegression(list(options.quantiles)) if options.quantiles else None
        common["pl_trainer_kwargs"]["gradient_clip_val"] = options.gradient_clip or None
        batch = options.batch_size * self.pair.channels
        return getattr(models, name)(**common, **arguments, batch_size=batch, likelihood=likelihood)

    def build_fit_arguments(self, frame):
        from darts import TimeSeries

        if self.pair.joint_channels:
            return {"series": TimeSeries.from_dataframe(frame)}
        series = [TimeSeries.from_series(frame[name]) for name in frame]
        if not self.pair.product_count:
            return {"series": series}
        days = frame.index
        calendar = np.c_[days.month / 12, days.day / 31, days.dayofweek / 6, np.linspace(0, 1, len(days))]
        return {
            "series": [
                item.with_static_covariates(frame[[name]].iloc[:1]) for item, name in zip(series, frame, strict=True)
            ],
            "past_covariates": series,
            "future_covariates": [TimeSeries(days, calendar.astype("float32"))] * len(series),
        }

    @property
    def network(self):
        return self.model.model

    def fit(self):
        self.model.fit(**self.data)
        return self

    def predict(self):
        self.model.predict(self.pair.horizon, **self.data)

    def prepare_prediction(self, frame):
        from darts import TimeSeries

        return partial(self.model.predict, self.pair.horizon, [TimeSeries.from_series(frame[name]) for name in frame])

    def save_and_load(self, directory):
        self.model.save(file := str(directory / "model.pt"), clean=True)  # no data and no optimiser, as the peer's
        type(self.model).load(file)

    def score(self, frame, start):
        """Return the MSE of every window of `frame` from the row `start` on."""
        from darts.metrics import mse

        backtest_arguments = {"start": start, "forecast_horizon": self.pair.horizon, "retrain": False}
        return np.mean(self.model.backtest(**self.build_fit_arguments(frame), **backtest_arguments, metric=mse))


class ZooRunner(DartsRunner):
    def __init__(self, pair, *arguments):
        super().__init__(pair._replace(joint_channels=not pair.product_count), *arguments)

    def build_model(self, **common):
        import zoo

        every_channel = {"sampled_channels": None, "precision": "float32"}
        return zoo.create(self.pair.model, **common, **{**every_channel, **self.pair.options})

    @property
    def network(self):
        return self.model.model.adapter


class NeuralForecastRunner:
    def __init__(self, pair, steps, device, callbacks=(), **keywords):
        from neuralforecast import NeuralForecast, models
        from neuralforecast.losses.pytorch import MSE, DistributionLoss

        name, arguments = pair.neuralforecast
        cls = getattr(models, name)
        model = cls(
            h=pair.horizon,
            input_size=pair.lookback,
            loss=DistributionLoss("Normal") if name == "DeepAR" else MSE(),
            windows_batch_size=resolve_options(pair).batch_size * (1 if cls.MULTIVARIATE else pair.channels),
            max_steps=steps,
            **{"val_check_steps": steps, **build_trainer_arguments(device, callbacks), **arguments, **keywords},
        )
        self.forecaster, self.table = (
            NeuralForecast([model], freq="h"),
            inputs.convert_to_long_format(generate_training_data(pair)),
        )

    @property
    def network(self):
        return self.forecaster.models[0]

    def fit(self):
        self.forecaster.fit(self.table)
        return self

    def predict(self):
        self.forecaster.predict()

    def prepare_prediction(self, frame):
        return partial(self.forecaster.predict, inputs.convert_to_long_format(frame))

    def save_and_load(self, directory):
        self.forecaster.save(path := str(directory / "peer"), save_dataset=False, overwrite=True)
        type(self.forecaster).load(path)

    def score(self, frame, start):
        table = self.forecaster.cross_validation(
            inputs.convert_to_long_format(frame), n_windows=None, test_size=len(frame) - start, use_fitted=True
        )
        return ((table[repr(self.network)] - table["y"]) ** 2).mean()


RUNNERS = {ZOO: ZooRunner, NEURALFORECAST: NeuralForecastRunner, DARTS: DartsRunner}
