"""Any `Model` as a real Darts model."""

import os
from contextlib import nullcontext
from pathlib import Path
from secrets import randbits
from typing import Any, BinaryIO, ClassVar, Self

import numpy as np
import pandas as pd
from darts import TimeSeries
from darts.models.forecasting.forecasting_model import GlobalForecastingModel, ModelMeta
from darts.utils.ts_utils import series2seq

from zoo.adapters.arguments import LENGTH_ARGUMENTS, validate_lengths
from zoo.adapters.batched import BatchedBacktests
from zoo.adapters.conversion import DartsData, SeriesOrList, add_sample_weights, get_axis, to_panel
from zoo.adapters.prediction import build_forecast_series, draw_samples, predict_from_ends
from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.model import Model
from zoo.core.panel import Panel
from zoo.core.training_windows import TrainingWindows, Validation
from zoo.errors import InputError
from zoo.options.covariates import CovariateOptions
from zoo.registry import registry
from zoo.storage.pickles import load_adapter


class _KeywordOnlyMeta(ModelMeta):
    """Darts' metaclass assigns positional arguments even to keyword-only parameters, so they are refused here."""

    def __call__(cls: Any, *args: Any, **kwargs: Any) -> Any:
        if len(args) > (len(LENGTH_ARGUMENTS) if cls.model_class.traits.reads_lookback else 0):
            raise InputError(f"{cls.spec_name} takes its options by name, but {args[-1]!r} has none.")
        return super().__call__(*args, **kwargs)


class DartsAdapter(BatchedBacktests, GlobalForecastingModel, metaclass=_KeywordOnlyMeta):
    """A registered model behind Darts' interface. `zoo.model_class` makes a subclass for each name.

    Args:
        input_chunk_length: The look-back. A local model needs none.
        output_chunk_length: The horizon, likewise. Past it, the model reads its own point forecast.
        random_state: The seed.
        add_encoders: As in Darts, for a model that takes covariates.
        pl_trainer_kwargs: Only "accelerator" is read, by a model that can use a GPU.
        options: Those that `zoo models NAME` lists.

    Attributes:
        model: The `Model` that does the work.
    """

    spec_name: ClassVar[str]
    model_class: ClassVar[type[Model]]
    _lag_count = 1  # of a local model

    def __init__(
        self,
        input_chunk_length: int | None = None,
        output_chunk_length: int | None = None,
        random_state: int | None = None,
        add_encoders: dict[str, Any] | None = None,
        pl_trainer_kwargs: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(add_encoders=add_encoders)
        lengths = input_chunk_length or 0, output_chunk_length or 0
        if self._reads_lookback:
            lengths = validate_lengths(input_chunk_length, output_chunk_length)
        if add_encoders and not self.supports_future_covariates:
            raise InputError(f"{self.spec_name} takes no covariates, so it would ignore add_encoders.")
        values = registry().get(self.spec_name).configure(options).model_dump()
        seed = self.model_class.traits.default_seed if random_state is None else random_state
        config = ModelConfig(self.spec_name, values, *lengths, randbits(30) if seed is None else seed)
        accelerator = (pl_trainer_kwargs or {}).get("accelerator", "auto")
        self.model = self.model_class(config, "cuda" if accelerator == "gpu" else accelerator)
        ignores_static = isinstance(self.options, CovariateOptions) and not self.options.use_static_covariates
        self._considers_static_covariates = self.supports_static_covariates and not ignores_static

    @property
    def options(self) -> Any:
        return self.model.options

    @property
    def members(self) -> pd.DataFrame:
        """For a fitted model that combines others, a row for each candidate that it tried."""
        if not (records := self.model.member_records):
            raise InputError(f"{self.spec_name} has no members{' until it is fitted' * (not self._fit_called)}.")
        return pd.DataFrame(records).astype({"lookback": "Int64", "validation_error": float})

    def to_model(self) -> Model:
        """The `model` itself."""
        return self.model

    def fit(
        self,
        series: SeriesOrList,
        past_covariates: SeriesOrList | None = None,
        future_covariates: SeriesOrList | None = None,
        val_series: SeriesOrList | None = None,
        val_past_covariates: SeriesOrList | None = None,
        val_future_covariates: SeriesOrList | None = None,
        verbose: bool | None = None,
        sample_weight: SeriesOrList | str | None = None,
        val_sample_weight: SeriesOrList | str | None = None,
        max_samples_per_ts: int | None = None,
    ) -> Self:
        """Fit afresh. The arguments are those of Darts' global models; `val_series` starts a look-back early."""
        self.encoders = self.initialize_encoders()
        data = self._encode_for_fit(series, past_covariates, future_covariates)
        panel, validation = self._to_training_panel(data, sample_weight), None
        if panel.weights is not None and not panel.weights.any():
            raise InputError("Every sample weight is zero, so there is nothing to learn from.")
        if max_samples_per_ts and self._reads_lookback:
            panel = panel.select(starts=panel.ends - sum(self._target_window_lengths) - max_samples_per_ts + 1)
        if val_series is not None and self.model.traits.uses_validation:
            val_data = self._encode_for_fit(val_series, val_past_covariates, val_future_covariates)
            val_panel = self._to_training_panel(val_data, val_sample_weight)
            validation = _build_validation(panel, val_panel, self.model.horizon)
        model = self.model_class(self.model.config, self.model.device)
        model.fit(panel, FitContext(validation))
        self.model = model
        self._forget_training_data()
        is_single = len(data.series) == 1  # Darts then keeps it for predict
        super().fit(*(parts[0] if parts and is_single else parts for parts in data))
        return self

    def predict(
        self,
        n: int,
        series: SeriesOrList | None = None,
        past_covariates: SeriesOrList | None = None,
        future_covariates: SeriesOrList | None = None,
        num_samples: int = 1,
        verbose: bool | None = None,
        predict_likelihood_parameters: bool = False,
        show_warnings: bool = True,
        random_state: int | None = None,
    ) -> SeriesOrList:
        """Forecast `n` steps. The arguments are those of Darts' global models; one sample is the median."""
        series = self.training_series if series is None else series
        if series is None and self._fit_called:
            raise InputError("This model was fitted on several series, so predict needs `series`.")
        data = self._encode_for_predict(n, series, past_covariates, future_covariates)
        super().predict(n, *data, num_samples, verbose, predict_likelihood_parameters, show_warnings)
        values = predict_from_ends(self.model, data, n, self.uses_static_covariates)
        levels = self.model.quantile_levels
        if num_samples > 1:
            seed = self.model_params.get("random_state") if random_state is None else random_state
            values = draw_samples(values, levels, num_samples, seed)
        elif not predict_likelihood_parameters:
            values = values[..., self.model.median_index, None]
        arrays = [array.astype(item.dtype) for array, item in zip(values, data.series, strict=True)]
        forecasts = build_forecast_series(data.series, arrays, levels if predict_likelihood_parameters else ())
        return forecasts[0] if isinstance(series, TimeSeries) else forecasts

    def _collect(self, series: Any, past: Any, future: Any) -> DartsData:
        if not self.supports_future_covariates and not (past is None and future is None):
            raise InputError(f"{self.spec_name} takes no covariates.")
        return DartsData(series2seq(series), series2seq(past), series2seq(future))

    def _encode_for_fit(self, series: Any, past: Any, future: Any) -> DartsData:
        data = self._collect(series, past, future)
        return DartsData(data.series, *self.generate_fit_encodings(*data)) if self.encoders.encoding_available else data

    def _encode_for_predict(self, n: int, series: Any, past: Any, future: Any) -> DartsData:
        def default_to(provided: Any, stored: TimeSeries | None) -> Any:
            return [stored] * len(series2seq(series)) if provided is None and stored is not None else provided

        past, future = default_to(past, self.past_covariate_series), default_to(future, self.future_covariate_series)
        data = self._collect(series, past, future)
        if not self.encoders.encoding_available:
            return data
        return DartsData(data.series, *self.generate_predict_encodings(n, *data))

    def _to_training_panel(self, data: DartsData, weights: Any) -> Panel:
        if not self._reads_lookback:
            if weights is not None:
                raise InputError(f"{self.spec_name} takes no sample_weight.")
            if all(np.isfinite(series.all_values(copy=False)).all() for series in data.series):
                return to_panel(data, self.considers_static_covariates)
            # A gap is tolerated if it is older than the history that the model reads.
            max_length = max(self.model.get_max_history(get_axis(series)) for series in data.series)
            return to_panel(data, self.considers_static_covariates, max_length)
        panel = add_sample_weights(
            to_panel(data, self.considers_static_covariates), data.series, weights, self.model.lookback
        )
        TrainingWindows.from_panel(panel, self.model.lookback, self.model.horizon, max_per_series=1).gather_inputs()
        return panel

    def _forget_training_data(self) -> None:
        """Darts would keep what an earlier fit had, and this one lacks."""
        self.training_series = self.past_covariate_series = self.future_covariate_series = self.static_covariates = None
        for kind in ("past", "future", "static"):
            self.__dict__.update({f"_uses_{kind}_covariates": False, f"_expect_{kind}_covariates": False})

    def can_predict_in_batches(self, series: TimeSeries, horizon: int) -> bool:
        """Always once it is fitted, unless `series` lacks static covariates that it needs, whatever the `horizon`."""
        return self._fit_called and (series.has_static_covariates or not self.uses_static_covariates)

    def historical_forecasts(self, series: SeriesOrList, *args: Any, **kwargs: Any) -> Any:
        """As in Darts, on `series`, with its `args` and `kwargs`."""
        self._update_lag_count(series)
        return super().historical_forecasts(series, *args, **kwargs)

    def backtest(self, series: SeriesOrList, *args: Any, **kwargs: Any) -> Any:
        """As in Darts, on `series`, with its `args` and `kwargs`."""
        self._update_lag_count(series)
        return super().backtest(series, *args, **kwargs)

    def _update_lag_count(self, series: SeriesOrList) -> None:
        """Darts asks for the lags before it fits, and a local model's depend on the series' frequency."""
        self._lag_count = max(self.model.get_min_history(get_axis(item)) for item in series2seq(series))

    @classmethod
    def load(cls, path: str | os.PathLike[str] | BinaryIO, trusted: bool = False) -> Self:
        """The model that `save` wrote to `path`, in any release. Unless `trusted`, under Darts' allow-list."""
        with Path(path).open("rb") if isinstance(path, str | os.PathLike) else nullcontext(path) as file:
            return load_adapter(file, cls, trusted)

    def __copy__(self) -> Self:
        duplicate = object.__new__(type(self))
        duplicate.__dict__.update(self.__dict__)
        return duplicate

    def __getstate__(self) -> dict[str, Any]:
        """The model goes as its config and its arrays, so that a pickle names none of its classes."""
        if not self.model.traits.can_export:
            return self.__dict__
        state = self.model.export_state() if self._fit_called else None
        return {**self.__dict__, "model": {"config": self.model.config._asdict(), "state": state}}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        self.__dict__.update(attributes)
        if isinstance(stored := attributes["model"], dict):
            is_on_cpu = (self.model_params.get("pl_trainer_kwargs") or {}).get("accelerator") == "cpu"
            self.model = self.model_class(ModelConfig(**stored["config"]), "cpu" if is_on_cpu else "auto")
            if stored["state"] is not None:
                self.model.restore_state(stored["state"])

    # What Darts asks of a model.

    @property
    def _reads_lookback(self) -> bool:
        return self.model_class.traits.reads_lookback

    @property
    def input_chunk_length(self) -> int | None:
        return self.model.lookback if self._reads_lookback else None

    @property
    def output_chunk_length(self) -> int | None:
        return self.model.horizon if self._reads_lookback else None

    @property
    def _target_window_lengths(self) -> tuple[int, int]:
        return (self.model.lookback, self.model.horizon) if self._reads_lookback else (self._lag_count, 0)

    @property
    def extreme_lags(self) -> tuple[int | None, ...]:
        lookback, horizon = self._target_window_lengths
        first, last = -lookback, max(horizon - 1, 0)
        past = (first, -1) if self.uses_past_covariates else (None, None)
        future = (first, last) if self.uses_future_covariates else (None, None)
        return first, last, *past, *future, 0

    @property
    def _model_encoder_settings(self) -> tuple[Any, ...]:
        takes_covariates = self.supports_future_covariates
        return self.input_chunk_length, self.output_chunk_length, takes_covariates, takes_covariates, None, None

    @property
    def supports_future_covariates(self) -> bool:
        return registry().get(self.spec_name).takes_covariates

    @property
    def supports_multivariate(self) -> bool:
        return registry().get(self.spec_name).capabilities.multivariate

    @property
    def supports_probabilistic_prediction(self) -> bool:
        return bool(self.model.quantile_levels)

    supports_past_covariates = supports_static_covariates = supports_future_covariates
    supports_likelihood_parameter_prediction = supports_probabilistic_prediction
    supports_sample_weight = _reads_lookback
    supports_optimized_historical_forecasts = False
    min_train_samples = 1


def _build_validation(train: Panel, panel: Panel, horizon: int) -> Validation:
    """A validation series may reach back into training as far as it likes: only what follows training validates.

    One that does not go on for a horizon after training is taken to be another series, and validates whole.
    """
    if panel.channel_count != train.channel_count:
        raise InputError(f"val_series has {panel.channel_count} components, but the series has {train.channel_count}.")
    if (panel.past.width, panel.future.width) != (train.past.width, train.future.width):
        raise InputError("val_series must have covariates with the components of the series' covariates.")
    if panel.axis.is_dated != train.axis.is_dated:
        return Validation(panel, panel.starts)
    last_times = [train.get_axis(index).get_time(end - 1) for index, end in enumerate(train.ends)]
    last_times = last_times if len(train) == len(panel) else [max(last_times)] * len(panel)
    unseen = np.array([panel.get_axis(index).find_period(time) + 1 for index, time in enumerate(last_times)])
    return Validation(panel, np.where(unseen <= panel.ends - horizon, unseen, panel.starts))
