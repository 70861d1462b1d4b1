"""A model under test, and the data that it is tested on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.models.forecasting.forecasting_model import ForecastingModel, GlobalForecastingModel

from zoo.adapters.arguments import get_task_arguments
from zoo.adapters.batched import BatchedBacktests
from zoo.adapters.conversion import DartsData, to_panel
from zoo.adapters.factory import create, model_class
from zoo.adapters.from_darts import DartsGlobalModel, DartsRegressionModel, DartsTorchModel
from zoo.config.model import ModelConfig
from zoo.core.model import Model
from zoo.core.windows import Origins, Windows
from zoo.modeling.factory import get_model_class
from zoo.registry import descends_from, get_constructor_arguments, registry
from zoo.spec import Capabilities, ModelSpec, Options

LOOKBACK, HORIZON, LENGTH = 24, 6, 96
ORIGINS = np.arange(LENGTH - HORIZON - 4, LENGTH - HORIZON + 1)
_SHORT_TRAINING = {"epochs": 2, "epoch_batches": 3, "batch_size": 16, "trees": 20}


def waves(channels: int = 1, length: int = LENGTH, seed: int = 0) -> TimeSeries:
    """Noisy weekly waves around zero: so many `channels` of `length` days, with phases and noise by `seed`."""
    random = np.random.default_rng(seed)
    phase = np.arange(length)[:, None] / 7 + random.random(channels)
    values = np.sin(2 * np.pi * phase) + 0.2 * random.standard_normal((length, channels))
    times = pd.date_range("2024-01-01", periods=length)
    return TimeSeries(times, values, components=[f"c{channel}" for channel in range(channels)])


@dataclass
class Subject:
    """A registered model under test. Checks share its fitted model, and leave it as they found it.

    Attributes:
        name: The registered name.
        options: Keywords for `zoo.create`.
    """

    name: str
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def spec(self) -> ModelSpec:
        return registry().get(self.name)

    @property
    def capabilities(self) -> Capabilities:
        return self.spec.capabilities

    @property
    def is_network(self) -> bool:
        """Whether it is a plain `nn.Module`."""
        return descends_from(get_model_class(self.name), "NeuralModel")

    @property
    def is_darts_torch_model(self) -> bool:
        return get_model_class(self.name) is DartsTorchModel

    @property
    def needs_scaled_data(self) -> bool:
        """Darts' own torch and regression models leave scaling to their caller."""
        return get_model_class(self.name) in (DartsTorchModel, DartsRegressionModel)

    def has_option(self, name: str) -> bool:
        """Whether the model has an option of this `name`."""
        return name in self.spec.options.widened(self.options).model_fields

    def build_options(self, **changes: Any) -> Options:
        """Its validated options, with these `changes`."""
        values = {name: value for name, value in self.options.items() if self.has_option(name)}
        return self.spec.configure({**values, **changes}, self.options.get("preset", "default"))

    def replace_options(self, **changes: Any) -> "Subject":
        """Another subject, with these `changes` to the options."""
        return Subject(self.name, {**self.options, **changes})

    def get_arguments(self, lookback: int = LOOKBACK, horizon: int = HORIZON, seed: int = 0) -> dict[str, Any]:
        """For `zoo.create`: whichever of the `lookback`, `horizon`, `seed` and a short training the model takes."""
        cls = model_class(self.name)
        training: dict[str, Any] = {name: value for name, value in _SHORT_TRAINING.items() if self.has_option(name)}
        if self.is_darts_torch_model:
            quiet = {"enable_progress_bar": False, "enable_model_summary": False}
            darts = {"n_epochs": 2, "pl_trainer_kwargs": quiet}
            training |= {name: value for name, value in darts.items() if name in get_constructor_arguments(cls)}
        task = get_task_arguments(cls, ModelConfig(self.name, {}, lookback, horizon, seed))
        return {**task, **training, **self.options}

    def create_model(self, **task: int) -> ForecastingModel:
        """An unfitted Darts model. `task` is as for `get_arguments`."""
        return create(self.name, **self.get_arguments(**task))

    @cached_property
    def series(self) -> TimeSeries:
        return waves(3 if self.capabilities.multivariate else 1)

    @cached_property
    def fitted(self) -> ForecastingModel:
        return self.create_model().fit(self.series)

    @cached_property
    def forecast(self) -> TimeSeries:
        return self.fitted.predict(HORIZON)

    @cached_property
    def backtest(self) -> list[TimeSeries]:
        return self.run_historical_forecasts(self.series)

    def run_historical_forecasts(self, series: Any, **arguments: Any) -> Any:
        """The fitted model's forecasts from the last origins of `series`, with further `arguments` for Darts."""
        last_origins = {"start": int(ORIGINS[0]), "start_format": "position", "forecast_horizon": HORIZON}
        model = self.fitted if isinstance(self.fitted, GlobalForecastingModel) else self.create_model()
        return model.historical_forecasts(
            series, retrain=model is not self.fitted, last_points_only=False, **{**last_origins, **arguments}
        )

    def to_model(self, darts_model: ForecastingModel) -> Model:
        """`darts_model` behind the `Model` interface, through which `zoo bench` and `zoo forecast` use it."""
        if isinstance(darts_model, BatchedBacktests):
            return darts_model.to_model()
        cls = get_model_class(self.name)
        config = ModelConfig(self.name, self.build_options().model_dump(), LOOKBACK, HORIZON, 0)
        return cls(config, darts_model=darts_model) if issubclass(cls, DartsGlobalModel) else cls(config)

    def predict_points(self, data: DartsData, periods: Any, darts_model: ForecastingModel | None = None) -> np.ndarray:
        """[periods, H, C]: the point forecasts of `darts_model`, or else of the fitted one, at `periods` of `data`."""
        model = self.to_model(self.fitted if darts_model is None else darts_model)
        return model.predict_all(build_windows(data, periods))[..., model.median_index]


def build_windows(data: DartsData, periods: Any) -> Windows:
    """The windows at these `periods` of the first series of `data`."""
    return Windows(to_panel(data), Origins(np.zeros(len(periods), int), np.array(periods)), HORIZON)
