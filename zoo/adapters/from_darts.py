"""A Darts model from elsewhere as a `Model`. It is given only what it accepts, through its public methods."""

import inspect
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from darts import TimeSeries

from zoo.adapters import estimator_bytes
from zoo.adapters.arguments import get_seed_arguments, get_task_arguments, get_trainer_arguments
from zoo.adapters.conversion import to_darts_data, to_series
from zoo.adapters.factory import create
from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.device import resolve_device
from zoo.core.model import Model, State, Traits
from zoo.core.panel import Panel
from zoo.core.time_axis import TimeAxis
from zoo.core.training_windows import TrainingWindows
from zoo.core.windows import Windows
from zoo.modeling.local import LocalModel
from zoo.registry import registry

_UNLIMITED = sys.maxsize // 4  # leaves room for arithmetic on periods
_WINDOWS_PER_CALL = 256
_SAMPLE_COUNT = 100
_REGRESSION_ATTRIBUTES = (
    *("model", "_model_container", "lags", "component_lags", "input_dim", "_static_covariates_shape", "_fit_called"),
    *(f"_uses_{kind}_covariates" for kind in ("past", "future", "static")),
)


@runtime_checkable
class ExportsState(Protocol):
    """A Darts model that can be stored without pickle."""

    def export_state(self) -> State:
        """All that its fit learnt."""

    def restore_state(self, state: State) -> None:
        """Take that `state` back."""


class DartsLocalModel(LocalModel):
    """A local Darts model, fitted afresh at every origin, and to each channel if it takes only one."""

    traits = Traits(reads_lookback=False, fits_each_series=True)

    def _create_darts_model(self) -> Any:
        cls = registry().get(self.config.model).load()
        return cls(**{**get_seed_arguments(cls, self.seed), **self.options.model_dump()})

    def get_min_history(self, axis: TimeAxis) -> int:
        """What the Darts model needs, on any `axis`."""
        return self._create_darts_model().min_train_series_length

    def get_max_history(self, axis: TimeAxis) -> int:
        """All of it, on any `axis`."""
        return _UNLIMITED

    def get_batch_size(self, windows: Windows) -> int:
        """Few of the `windows`, as each costs a fit."""
        return min(_WINDOWS_PER_CALL, super().get_batch_size(windows))

    def predict(self, windows: Windows) -> np.ndarray:
        """Fit to the history of each of the `windows`, and forecast from its end."""
        forecasts = np.empty((len(windows), windows.horizon, windows.channel_count, 1))
        is_multivariate = self._create_darts_model().supports_multivariate
        for history in windows.iterate_series():
            series = TimeSeries(history.axis.get_times(0, len(history.values)), history.values)
            parts = [series] if is_multivariate else [series.univariate_component(c) for c in range(series.width)]
            for index, length in zip(history.window_indices, history.lengths.tolist(), strict=True):
                fitted = (self._create_darts_model().fit(part[:length]) for part in parts)
                forecasts[index, ..., 0] = np.hstack([model.predict(windows.horizon).values() for model in fitted])
        return forecasts


class DartsGlobalModel(Model):
    """A global Darts model. One that draws samples gives their median.

    Args:
        config: As for any `Model`, like `device`.
        darts_model: The instance to use. None makes one from `config`.
    """

    def __init__(self, config: ModelConfig, device: str = "cpu", darts_model: Any = None) -> None:
        super().__init__(config, device)
        if darts_model is None:
            arguments = get_task_arguments(registry().get(config.model).load(), config)
            darts_model = create(config.model, **{**arguments, **self._get_device_arguments(), **config.options})
        self.darts_model = darts_model
        self._fit_parameters = inspect.signature(darts_model.fit).parameters.keys()
        self.traits = replace(
            self.traits,
            uses_validation="val_series" in self._fit_parameters,
            can_export=isinstance(darts_model, ExportsState) or type(self) is not DartsGlobalModel,
        )

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Fit to `panel`, and validate on `context.validation` if the Darts model can."""
        arguments = self._build_fit_arguments(panel)
        if context.validation is not None:
            held_out = context.validation.panel.select(starts=context.validation.first_origins - self.lookback)
            arguments |= {f"val_{name}": value for name, value in self._build_fit_arguments(held_out).items()}
        self._call_fit(arguments, context)

    def predict(self, windows: Windows) -> np.ndarray:
        """Make a `TimeSeries` of each of the `windows`."""
        data = self._filter_supported(to_darts_data(windows.to_panel(self._get_read_length()))._asdict())
        with self._suppress_output():
            sample_count = _SAMPLE_COUNT if self.darts_model.likelihood else 1
            forecasts = self.darts_model.predict(windows.horizon, **data, num_samples=sample_count)
        return np.median([forecast.all_values(copy=False) for forecast in forecasts], axis=3, keepdims=True)

    def get_batch_size(self, windows: Windows) -> int:
        """Enough of the `windows` to outweigh the cost of a call."""
        return _WINDOWS_PER_CALL

    def export_state(self) -> State:
        """By the Darts model's own method, if it has one."""
        return (
            self.darts_model.export_state()
            if isinstance(self.darts_model, ExportsState)
            else self._export_builtin_darts_state()
        )

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        if isinstance(self.darts_model, ExportsState):
            self.darts_model.restore_state(state)
        else:
            self._restore_builtin_darts_state(state)

    def _export_builtin_darts_state(self) -> State:
        return {}

    def _restore_builtin_darts_state(self, state: State) -> None:
        pass

    def _get_device_arguments(self) -> dict[str, Any]:
        return {}

    def _get_read_length(self) -> int:
        """Nothing is known of how far back the model reads."""
        return _UNLIMITED

    def _suppress_output(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _build_fit_arguments(self, panel: Panel) -> dict[str, Any]:
        weights = TrainingWindows.from_panel(panel, self.lookback, self.horizon, max_per_series=1).weights
        data = {**to_darts_data(panel)._asdict(), "sample_weight": weights and to_series(panel, weights)}
        return self._filter_supported(data)

    def _filter_supported(self, data: dict[str, Any]) -> dict[str, Any]:
        supported = {
            "series": True,
            "past_covariates": self.darts_model.supports_past_covariates,
            "future_covariates": self.darts_model.supports_future_covariates,
            "sample_weight": self.darts_model.supports_sample_weight,
        }
        return {name: value for name, value in data.items() if value is not None and supported[name]}

    def _call_fit(self, arguments: dict[str, Any], context: FitContext) -> None:
        with self._suppress_output():
            self.darts_model.fit(**{name: value for name, value in arguments.items() if name in self._fit_parameters})


class _DartsLaggedModel(DartsGlobalModel):
    """Of Darts' own families, which state their lags."""

    def _get_read_length(self) -> int:
        return max(self.lookback, *(-lag for lag in self.darts_model.extreme_lags if lag is not None))


class DartsRegressionModel(_DartsLaggedModel):
    """A Darts regression, with lags for whichever covariates it is given, and a state in skops' format."""

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Fit to `panel` with all its covariates, in `context`."""
        self.add_covariate_lags(panel.past.width > 0, panel.future.width > 0)
        super().fit(panel, context)

    def add_covariate_lags(self, past: bool, future: bool) -> None:
        """Give the regression lags for `past` and `future` covariates, unless it has its own."""
        lags, horizon = self.darts_model.lags, self.darts_model.output_chunk_length
        if past:
            lags.setdefault("past", lags.get("target", [-1])[-horizon:])
        if future:
            lags.setdefault("future", list(range(horizon)))

    def _export_builtin_darts_state(self) -> State:
        attributes = {name: vars(self.darts_model)[name] for name in _REGRESSION_ATTRIBUTES}
        return {"estimator": estimator_bytes.dump_estimator(attributes)}

    def _restore_builtin_darts_state(self, state: State) -> None:
        attributes = estimator_bytes.load_estimator(state["estimator"], type(self.darts_model))
        vars(self.darts_model).update({name: attributes[name] for name in _REGRESSION_ATTRIBUTES})


class DartsTorchModel(_DartsLaggedModel):
    """A Darts torch model, trained by Darts' own loop."""

    traits = Traits(uses_device=True, trains_iteratively=True)

    def refit(self, panel: Panel, context: FitContext) -> Self:
        """Go on from the weights on `panel`, in `context`, for half as long as it has trained."""
        if not self.darts_model.epochs_trained:
            return super().refit(panel, context)
        self._call_fit({**self._build_fit_arguments(panel), "epochs": count_refit_epochs(self.darts_model)}, context)
        return self

    @property
    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.darts_model.model.parameters())

    def _get_device_arguments(self) -> dict[str, Any]:
        return {"pl_trainer_kwargs": get_trainer_arguments(resolve_device(self.device))}

    def _suppress_output(self) -> AbstractContextManager[None]:
        from zoo.modeling.neural.runtime import suppress_lightning_output

        return suppress_lightning_output()

    def _call_fit(self, arguments: dict[str, Any], context: FitContext) -> None:
        with report_progress(self.darts_model, context):
            super()._call_fit(arguments, context)

    def _export_builtin_darts_state(self) -> State:
        from zoo.adapters import torch_state

        return torch_state.export_torch_state(self.darts_model, self.darts_model.model)

    def _restore_builtin_darts_state(self, state: State) -> None:
        from zoo.adapters import torch_state

        torch_state.restore_torch_state(self.darts_model, state)


def count_refit_epochs(darts_model: Any) -> int:
    """How long the fitted torch `darts_model` goes on for, to take in newer periods."""
    return max(1, darts_model.epochs_trained // 2)


@contextmanager
def report_progress(darts_model: Any, context: FitContext) -> Iterator[None]:
    """Within it, a fit of the torch `darts_model` calls `context.on_progress`."""
    from zoo.modeling.neural.runtime import ProgressReporterCallback

    callbacks = darts_model.trainer_params.get("callbacks", [])
    darts_model.trainer_params["callbacks"] = [*callbacks, ProgressReporterCallback(context.on_progress)]
    try:
        yield
    finally:
        darts_model.trainer_params["callbacks"] = callbacks
