"""`NeuralModel`: a plain `nn.Module` as a `Model`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import torch

from zoo.adapters.arguments import get_task_arguments, get_trainer_arguments
from zoo.adapters.factory import model_class
from zoo.adapters.from_darts import count_refit_epochs, report_progress
from zoo.adapters.torch_state import export_torch_state, restore_torch_state
from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.device import resolve_device
from zoo.core.model import Attribution, Model, State, Traits
from zoo.core.panel import Panel
from zoo.core.training_windows import TrainingWindows
from zoo.core.windows import Inputs, Windows
from zoo.modeling.neural.runtime import retain_freed_memory
from zoo.nn.network import ExplainableNetwork

_CHANNEL_WINDOWS_PER_PASS = 512  # keeps a compact network's activations in the cache


class NeuralModel(Model):
    """Runs any registered network. It is trained by Lightning within `darts_model`, as it is for a Darts user.

    Args:
        config: As for any `Model`, like `device`.
        darts_model: The `DartsNeuralModel` that holds the network. None makes one from `config`.
    """

    traits = Traits(uses_validation=True, uses_device=True, trains_iteratively=True)

    def __init__(self, config: ModelConfig, device: str = "cpu", darts_model: Any = None) -> None:
        super().__init__(config, device)
        if darts_model is None:
            cls, trainer_arguments = model_class(config.model), get_trainer_arguments(resolve_device(device))
            darts_model = cls(**get_task_arguments(cls, config), pl_trainer_kwargs=trainer_arguments, **config.options)
        self.darts_model, self.quantile_levels = darts_model, self.options.quantiles
        self.traits = replace(self.traits, reads_calendar=self.options.calendar)

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Train on `panel`, and stop early on `context.validation`."""
        self._train(panel, context)

    def refit(self, panel: Panel, context: FitContext) -> Self:
        """Go on from the weights on `panel`, in `context`, for half as long as it has trained."""
        if not self.darts_model.epochs_trained:
            return super().refit(panel, context)
        self._train(panel, replace(context, validation=None), count_refit_epochs(self.darts_model))
        return self

    def _train(self, panel: Panel, context: FitContext, epochs: int = 0) -> None:
        def build_windows(panel: Panel, first_origins: np.ndarray | None = None) -> TrainingWindows:
            panel = panel.drop_covariates(past=False, future=False, static=not self.options.use_static_covariates)
            return TrainingWindows.from_panel(panel, self.lookback, self.horizon, first_origins)

        validation = None if context.validation is None else build_windows(*context.validation)
        with report_progress(self.darts_model, context):
            self.darts_model.fit_windows(build_windows(panel), validation, epochs)

    def predict(self, windows: Windows) -> np.ndarray:
        """Run the network on the `windows`."""
        return self._predict_outputs(windows)[1]

    def predict_scales(self, windows: Windows) -> dict[int, np.ndarray]:
        """The point forecasts from the `windows` at every scale that the network returns."""
        outputs = self._predict_outputs(windows)
        return {scale: values[..., self.median_index if scale == 1 else 0] for scale, values in outputs.items()}

    def explain(self, windows: Windows) -> Attribution | None:
        """The network's own account of its forecasts from `windows`, if it has one."""
        if not isinstance(network := self.darts_model.network, ExplainableNetwork):
            return None
        adapter = self._prepare_adapter()

        def run_forecast(inputs: Inputs) -> torch.Tensor:
            return adapter(inputs)[1][..., self.median_index]

        def concatenate_parts(passes: tuple[dict[str, np.ndarray], ...]) -> dict[str, np.ndarray]:
            return {part: np.concatenate([shares[part] for shares in passes]) for part in passes[0]}

        passes = (network.explain_inputs(partial(run_forecast, inputs)) for inputs in self._iterate_inputs(windows))
        effects, weights, attention = zip(*passes, strict=True)
        return Attribution(concatenate_parts(effects), concatenate_parts(weights), np.concatenate(attention))

    def _predict_outputs(self, windows: Windows) -> dict[int, np.ndarray]:
        adapter = self._prepare_adapter()
        with retain_freed_memory(), torch.inference_mode():
            passes = [adapter(inputs) for inputs in self._iterate_inputs(windows)]
            return {scale: torch.cat([outputs[scale] for outputs in passes]).numpy(force=True) for scale in passes[0]}

    def _prepare_adapter(self) -> Any:
        return self.darts_model.model.eval().to(self.darts_model.get_device()).adapter

    def _iterate_inputs(self, windows: Windows) -> Iterator[Inputs]:
        """The tensors of one forward pass at a time, on the network's device."""
        if not self.darts_model.uses_static_covariates:
            windows = windows.drop_covariates(past=False, future=False)
        calendar = windows.gather_calendar(self.lookback) if self.options.calendar else None
        size = max(1, min(_CHANNEL_WINDOWS_PER_PASS // windows.channel_count, 4 * self.options.batch_size))
        for start in range(0, len(windows), size):
            inputs = windows.select(slice(start, start + size)).gather_inputs(self.lookback)
            if calendar is not None:
                inputs = inputs._replace(future=np.concatenate([inputs.future, calendar[start : start + size]], 2))
            yield Inputs(*(torch.as_tensor(part, device=self.darts_model.model.device) for part in inputs))

    @property
    def parameter_count(self) -> int:
        """Without those of a learnt loss."""
        return sum(parameter.numel() for parameter in self.darts_model.model.adapter.parameters())

    def export_state(self) -> State:
        """The input shapes and the weights."""
        return export_torch_state(self.darts_model, self.darts_model.model.adapter)

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        restore_torch_state(self.darts_model, state, "adapter")
