"""The Darts model that is made of a plain `nn.Module`."""

import os
from collections.abc import Sequence
from functools import wraps
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
import torch
from darts import TimeSeries
from darts.models.forecasting.pl_forecasting_module import PLForecastingModule
from darts.models.forecasting.torch_forecasting_model import MixedCovariatesTorchModel, TorchForecastingModel
from darts.utils.data import TorchInferenceDataset, TorchTrainingDataset
from darts.utils.likelihood_models.torch import QuantileRegression
from darts.utils.torch import random_method
from darts.utils.ts_utils import series2seq
from pytorch_lightning import Trainer
from pytorch_lightning.callbacks import ProgressBar

from zoo.adapters.arguments import validate_lengths
from zoo.adapters.batched import BatchedBacktests, can_batch
from zoo.adapters.conversion import DartsData, add_sample_weights, get_axis, require_finite, to_panel
from zoo.adapters.prediction import build_forecast_series, predict_from_ends
from zoo.config.model import ModelConfig
from zoo.core.calendar import CALENDAR_FEATURES, compute_calendar_features
from zoo.core.device import resolve_device
from zoo.core.training_windows import TrainingWindows
from zoo.errors import InputError
from zoo.modeling.neural.device_loader import select_data_module
from zoo.modeling.neural.feed import WindowFeed
from zoo.modeling.neural.model import NeuralModel
from zoo.modeling.neural.module import NetworkModule, restore_options
from zoo.modeling.neural.preparation import prepare_datasets
from zoo.modeling.neural.runtime import retain_freed_memory, suppress_lightning_output
from zoo.modeling.neural.stages import add_stage_hooks
from zoo.options.training import NeuralOptions
from zoo.registry import get_constructor_arguments, registry, split_arguments
from zoo.storage.pickles import allow_old_network_name

Covariates: TypeAlias = Sequence[TimeSeries] | None

_DARTS_ARGUMENTS = get_constructor_arguments(TorchForecastingModel) | get_constructor_arguments(PLForecastingModule)
_OPTIMISER_ARGUMENTS = {"optimizer_cls", "optimizer_kwargs", "lr_scheduler_cls"}


class DartsNeuralModel(BatchedBacktests, MixedCovariatesTorchModel):
    """A registered network as a Darts model. `zoo.model_class` makes a subclass for each name.

    Args:
        input_chunk_length: The look-back.
        output_chunk_length: The horizon.
        preset: "default", or "paper" for the published settings.
        arguments: The options that `zoo models NAME` lists, and the arguments of Darts' torch models.
    """

    spec_name: ClassVar[str]
    trainer: Trainer | None

    def __init__(
        self, input_chunk_length: int, output_chunk_length: int, preset: str = "default", **arguments: Any
    ) -> None:
        arguments = _translate_darts_arguments(self.spec_name, arguments)
        lengths = validate_lengths(input_chunk_length, output_chunk_length)
        arguments["input_chunk_length"], arguments["output_chunk_length"] = lengths
        options, darts = split_arguments(registry().get(self.spec_name), arguments, _DARTS_ARGUMENTS, preset)
        options.check(input_chunk_length, output_chunk_length)
        self.option_values = options.model_dump()
        darts = {
            "output_chunk_shift": 0,
            **darts,
            "batch_size": self.options.batch_size,
            "n_epochs": self.options.epochs,
        }
        if self.options.quantiles:
            darts["likelihood"] = QuantileRegression(list(self.options.quantiles))
        super().__init__(**self._extract_torch_model_params(**darts))
        self.pl_module_params = self._extract_pl_module_params(**darts)
        self._considers_static_covariates = self.options.use_static_covariates

    @property
    def options(self) -> NeuralOptions:
        return restore_options(self.spec_name, self.option_values)

    @property
    def network(self) -> torch.nn.Module:
        """The plugin's own module, once fitted."""
        return self.model.adapter.plugin_network

    @property
    def supports_probabilistic_prediction(self) -> bool:
        return bool(self.options.quantiles)

    supports_static_covariates = True

    def _create_model(self, train_sample: object) -> NetworkModule:
        given = self.pl_module_params
        return NetworkModule(
            spec_name=self.spec_name,
            values=self.option_values,
            users_loss="loss_fn" in given,
            users_optimiser=not _OPTIMISER_ARGUMENTS.isdisjoint(given),
            **given,
        )

    def _init_model(self, trainer: Trainer | None = None) -> NetworkModule:
        self.trainer_params.setdefault("precision", "32-true")  # Darts would follow the series into float64
        return super()._init_model(trainer)

    def _init_trainer(self, trainer_params: dict[str, Any], max_epochs: int | None = None) -> Trainer:
        # Applied on use and never saved, so a model trained on a GPU runs where there is none.
        defaults = {
            "accelerator": resolve_device("auto"),
            "devices": 1,
            "logger": False,
            "enable_checkpointing": self.save_checkpoints,
            "enable_model_summary": False,
            "enable_progress_bar": any(isinstance(c, ProgressBar) for c in trainer_params.get("callbacks", ())),
            "num_sanity_val_steps": 0,
            "gradient_clip_val": self.options.gradient_clip or None,
            "limit_train_batches": self.options.epoch_batches,
        }
        with suppress_lightning_output():
            return super()._init_trainer({**defaults, **trainer_params}, max_epochs)

    def _update_covariates_use(self) -> None:
        super()._update_covariates_use()
        future = self.train_sample.future_covariates
        if self.options.calendar and future is not None and future.shape[1] == len(CALENDAR_FEATURES):
            self._uses_future_covariates = self._expect_future_covariates = False  # only the added calendar

    def _add_calendar(self, series: Sequence[TimeSeries], future: Covariates, ahead: int = 0) -> Covariates:
        """For Darts' own datasets: the calendar as the last future covariates, out of the user's sight."""
        if not self.options.calendar:
            return future
        if future is None:
            return [_build_calendar_series(item, ahead) for item in series]
        distinct = {id(item): item for item in future}
        joined = {key: item.stack(_build_calendar_series(item)) for key, item in distinct.items()}
        return [joined[id(item)] for item in future]

    def _build_train_dataset(
        self,
        series: Sequence[TimeSeries],
        past_covariates: Covariates,
        future_covariates: Covariates,
        sample_weight: Covariates | str,
        max_samples_per_ts: int | None,
        stride: int = 1,
    ) -> TorchTrainingDataset:
        if not all(item.is_deterministic for item in series):  # Darts draws a sample path for each window
            future = self._add_calendar(series, future_covariates)
            return super()._build_train_dataset(
                series, past_covariates, future, sample_weight, max_samples_per_ts, stride
            )
        lookback, horizon, shift = self.input_chunk_length, self.output_chunk_length, self.output_chunk_shift
        panel = to_panel(DartsData(series, past_covariates, future_covariates), self.uses_static_covariates)
        panel = add_sample_weights(panel, series, sample_weight, lookback + shift)
        windows = TrainingWindows.from_panel(panel, lookback, horizon, None, shift, stride, max_samples_per_ts)
        return WindowFeed(windows, self.options.calendar)

    def _build_inference_dataset(
        self,
        n: int,
        series: Sequence[TimeSeries],
        past_covariates: Covariates,
        future_covariates: Covariates,
        stride: int = 0,
        bounds: np.ndarray | None = None,
    ) -> TorchInferenceDataset:
        for index, item in enumerate(series):
            require_finite("Series", index, item, self.input_chunk_length if bounds is None else None)
        for kind, parts in {"past_covariates": past_covariates, "future_covariates": future_covariates}.items():
            for index, item in enumerate(parts or ()):
                require_finite(kind, index, item)
        horizon = self.output_chunk_length
        if n > horizon and past_covariates is None and future_covariates is None:
            n += horizon  # the calendar can reach the end of the last roll
        future = self._add_calendar(series, future_covariates, max(n, horizon) + self.output_chunk_shift)
        return super()._build_inference_dataset(n, series, past_covariates, future, stride, bounds)

    def _verify_dtypes(self, ds_output: object) -> None:
        """Any floating type will do: values are cast after they are scaled."""

    def _setup_for_train(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        if self.model is not None and not self.load_ckpt_path:
            self.model.trainer = None  # a further fit goes on from these weights, which Darts would warn of
        setup = super()._setup_for_train(*args, **kwargs)
        module, trainer = setup["model"], setup["trainer"]
        if not module.adapter.fitted:
            add_stage_hooks(trainer, module.adapter.plugin_network)
        prepare_datasets(setup["datamodule"], module, trainer, kwargs.get("dataloader_kwargs") or {})
        return {**setup, "datamodule": select_data_module(setup["datamodule"], trainer)}

    def _train(self, trainer: Trainer, model: NetworkModule, **kwargs: Any) -> None:
        with suppress_lightning_output(), retain_freed_memory():
            super()._train(trainer, model, **kwargs)

    @wraps(TorchForecastingModel.predict)  # Darts reads its signature
    def predict(self, n: int, series: Any = None, *args: Any, **kwargs: Any) -> Any:
        """As in Darts. A call with only `n` and `series`, within the horizon, needs no trainer."""
        requested = self.training_series if series is None else series
        is_plain = not (args or kwargs) and isinstance(requested, TimeSeries | list) and isinstance(n, int)
        data = DartsData(series2seq(requested) if is_plain else [])
        if not (is_plain and 0 < n <= self.output_chunk_length and can_batch(self, data, self.output_chunk_length)):
            return super().predict(n, series, *args, **kwargs)
        model = self.to_model()
        values = predict_from_ends(model, data, n, use_static=False)[..., model.median_index, None]
        forecasts = build_forecast_series(data.series, values)
        return forecasts[0] if isinstance(requested, TimeSeries) else forecasts

    def _predict(self, *args: Any, **kwargs: Any) -> Any:
        with suppress_lightning_output():
            return super()._predict(*args, **kwargs)

    def can_predict_in_batches(self, series: TimeSeries, horizon: int) -> bool:
        """At its own unshifted `horizon`, on a `series` of its own width, with no covariates or callbacks."""
        uses_covariates = self.uses_past_covariates or self.uses_future_covariates or self.uses_static_covariates
        has_callbacks = bool(self.trainer_params.get("callbacks"))  # only Lightning would call them
        if not self._fit_called or self.model is None or uses_covariates or has_callbacks or self.output_chunk_shift:
            return False
        return (horizon, series.width) == (self.output_chunk_length, self.train_sample.past_target.shape[1])

    def to_model(self) -> NeuralModel:
        """The same network behind the `Model` interface."""
        lengths = self.input_chunk_length, self.output_chunk_length
        config = ModelConfig(self.spec_name, self.option_values, *lengths, self.model_params.get("random_state") or 0)
        return NeuralModel(config, darts_model=self)

    @random_method
    def fit_windows(self, train: TrainingWindows, validation: TrainingWindows | None, epochs: int) -> None:
        """As `fit`, on the windows `train` and `validation`, for these further `epochs`, or if 0 for its own."""
        feeds = (windows and WindowFeed(windows, self.options.calendar) for windows in (train, validation))
        self.fit_from_dataset(*feeds, epochs=epochs)

    def get_device(self) -> torch.device:
        """Where its trainer would run it. A trainer is slow to make, so that is asked only if it could matter."""
        accelerator, devices = (
            resolve_device(self.trainer_params.get("accelerator", "auto")),
            self.trainer_params.get("devices", 1),
        )
        if accelerator == "cpu" or (accelerator == "cuda" and devices == 1):
            return torch.device(accelerator)
        return self._init_trainer(self.trainer_params).strategy.root_device

    def save(self, path: str | os.PathLike[str] | None = None, clean: bool = False) -> None:
        """As in Darts: to `path`, and if `clean`, without the training data or the optimiser's state."""
        if self.trainer is None and self.model is not None and not self.load_ckpt_path:
            # Darts writes weights only through a trainer, and a model that was just loaded has none.
            self.trainer = self._init_trainer(self.trainer_params)
            self.trainer.strategy.connect(self.model)
        with suppress_lightning_output():
            super().save(path and os.fspath(path), clean)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *args: Any, **kwargs: Any) -> Self:
        """As in Darts, with its `args` and `kwargs`, from a `path` of any release, also without its GPU."""
        with suppress_lightning_output(), allow_old_network_name(cls):
            model = super().load(os.fspath(path), *args, **{"map_location": "cpu", **kwargs})
        for trainer in (model.trainer_params, model.model_params.get("pl_trainer_kwargs") or {}):
            if trainer.get("accelerator") in ("gpu", "cuda") and not torch.cuda.is_available():
                del trainer["accelerator"]
                trainer.pop("devices", None)
        return model

    @classmethod
    def load_from_checkpoint(cls, *args: Any, **kwargs: Any) -> Self:
        """As in Darts, with its `args` and `kwargs`, from checkpoints of any release."""
        with allow_old_network_name(cls):
            return super().load_from_checkpoint(*args, **kwargs)

    def load_weights_from_checkpoint(self, *args: Any, **kwargs: Any) -> None:
        """As in Darts, with its `args` and `kwargs`, from checkpoints of any release. `load_weights` calls it too."""
        with allow_old_network_name(type(self)):
            super().load_weights_from_checkpoint(*args, **kwargs)

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Darts would look for the Lightning module where it was when the model was saved."""
        super().__setstate__(
            {**attributes, "_module_path": NetworkModule.__module__, "_module_name": NetworkModule.__name__}
        )


def _build_calendar_series(series: TimeSeries, ahead: int = 0) -> TimeSeries:
    times = get_axis(series).get_times(0, len(series) + ahead)
    names = [f"calendar {name}" for name in CALENDAR_FEATURES]
    return TimeSeries(times, compute_calendar_features(times).astype(series.dtype), components=names, copy=False)


def _translate_darts_arguments(name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Darts' arguments that are options here. None is ever ignored."""
    arguments = dict(arguments)
    if arguments.get("use_reversible_instance_norm"):
        raise InputError(f"{name} does not take use_reversible_instance_norm: use its instance_norm option.")
    if (likelihood := arguments.pop("likelihood", None)) is not None:
        if not isinstance(likelihood, QuantileRegression) or "quantiles" in arguments:
            raise InputError(f"{name} takes either quantiles or a QuantileRegression likelihood, and no other.")
        arguments["quantiles"] = likelihood.quantiles
    if "n_epochs" in arguments:
        if "epochs" in arguments:
            raise InputError("epochs and n_epochs are the same option; give one.")
        arguments["epochs"] = arguments.pop("n_epochs")
    return arguments
