"""The Lightning module around a network: its loss, its optimiser and its rolling forecast."""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from darts.models.forecasting.pl_forecasting_module import PLForecastingModule
from darts.utils.data.torch_datasets.utils import (
    PLModuleInput,
    PLModuleOutput,
    TorchInferenceBatch,
    TorchTrainingBatch,
)
from pytorch_lightning import Callback
from torch import Tensor, nn

from zoo.core.calendar import CALENDAR_FEATURES
from zoo.core.extrapolation import roll_out
from zoo.core.windows import Inputs
from zoo.errors import InputError, PluginError
from zoo.modeling.neural.adapter import Adapter
from zoo.modeling.neural.feed import ScaledBatch
from zoo.modeling.neural.graphs.steps import GraphedSteps, StepOutput, supports_graphs
from zoo.modeling.neural.hooks import ComputesLoss, find_auxiliary_loss_modules
from zoo.modeling.neural.optimization import build_optimizer_config
from zoo.modeling.neural.precision import use_tensorfloat32
from zoo.modeling.neural.weights import KeepBestWeights
from zoo.nn.losses import LOSSES, compute_multiscale_loss
from zoo.nn.network import ByScale, Shape
from zoo.nn.quantiles import compute_quantile_loss
from zoo.options.training import NeuralOptions
from zoo.options.types import median_index
from zoo.registry import registry


def restore_options(spec_name: str, values: dict[str, Any]) -> NeuralOptions:
    """Return the options of the model `spec_name` from `values`.

    A model stores all its options as primitives, so that a change of defaults cannot alter it.
    """
    options = registry().get(spec_name).configure(values)
    assert isinstance(options, NeuralOptions)
    return options


class NetworkModule(PLForecastingModule):
    """Trains the network of a registered model, and forecasts with it.

    Args:
        spec_name: The name of the model in the registry.
        values: Its options, as primitives.
        users_loss: Whether the user passed Darts' `loss_fn`.
        users_optimiser: Whether the user passed any of Darts' optimiser or scheduler arguments.
        **darts: The arguments of `PLForecastingModule`.

    Attributes:
        graphs: The CUDA graphs of the running fit, or None if its steps are eager.
    """

    optimizer_kwargs: dict[str, Any]
    graphs: GraphedSteps | None = None

    def __init__(
        self, spec_name: str, values: dict[str, Any], users_loss: bool, users_optimiser: bool, **darts: Any
    ) -> None:
        super().__init__(**darts)
        self.options = restore_options(spec_name, values)
        self.has_user_loss, self.has_user_optimizer = users_loss, users_optimiser
        self.levels = self.options.quantiles
        self.median_index = median_index(self.levels)
        self.adapter = Adapter(registry().get(spec_name).load(), self._infer_shape(), self.options)
        self.has_network_loss = isinstance(self.adapter.plugin_network, ComputesLoss)
        self.auxiliary_loss_modules = find_auxiliary_loss_modules(self.adapter.plugin_network)
        needs_median = self.levels and self.options.loss == "frequency"  # the spectrum would bias it toward the mean
        self.element_loss = LOSSES["mae" if needs_median else self.options.loss]()

    def _infer_shape(self) -> Shape:
        def count_columns(name: str) -> int:
            return (self.train_sample_shape[name] or [0])[-1]

        features = len(CALENDAR_FEATURES) if self.options.calendar else 0
        if count_columns("future_covariates") < features:
            raise InputError(
                f"With calendar=True, a dataset's future covariates must end in {features} calendar features."
            )
        static = math.prod(self.train_sample_shape["static_covariates"] or [0])
        categories = self.options.categories(count_columns("future_covariates") - features, static)
        lengths = self.input_chunk_length, self.output_chunk_length, self.n_targets
        return Shape(*lengths, features, count_columns("past_covariates"), *categories, outputs=len(self.levels) or 1)

    def forward(self, x_in: PLModuleInput) -> PLModuleOutput:
        return PLModuleOutput(prediction=self.adapter(convert_batch_to_inputs(x_in))[1])

    def _get_batch_prediction(self, n: int, input_batch: TorchInferenceBatch, roll_size: int) -> Tensor:
        # Darts' own loop shortens its last roll to fit n. That makes early steps depend on n, and feeds
        # back the wrong values when the look-back is shorter than the roll.
        lookback, horizon = self.input_chunk_length, self.output_chunk_length
        history, past, future, static = convert_batch_to_inputs(input_batch)
        if input_batch.future_past_covariates is not None:
            past = torch.cat([past, input_batch.future_past_covariates], 1)

        def forecast_chunk(path: Tensor, offset: int) -> Tensor:
            lengths = (path, lookback), (past, lookback), (future, lookback + horizon)
            window = (_slice_steps(steps, offset, length) for steps, length in lengths)
            outputs = self.adapter(Inputs._make([*window, static]))[1]
            if self.predict_likelihood_parameters:  # Darts allows them only within the horizon
                return self.likelihood.predict_likelihood_parameters(outputs)
            # For num_samples=1 Darts would return a random path, not the median.
            is_sampled = self.levels and self.pred_num_samples > 1
            return self.likelihood.sample(outputs) if is_sampled else outputs[..., self.median_index]

        return roll_out(history, n, forecast_chunk, lambda chunk: chunk, torch.cat, roll_size)

    def _forecast_standardised(self, batch: TorchTrainingBatch) -> tuple[ByScale, Tensor, Tensor]:
        """Return the point forecast at each scale, the quantiles, and the target."""
        inputs, target = convert_batch_to_inputs(batch), batch.future_target
        if not isinstance(batch, ScaledBatch):
            standardise = self.adapter.scalers[0]
            inputs, target = inputs._replace(target=standardise(inputs.target)), standardise(target)
        outputs = self.adapter(inputs, standardised=True, actual=target if self.training else None)
        points = {
            scale: output.squeeze(3) if output.shape[3] == 1 else output[..., self.median_index]
            for scale, output in outputs.items()
        }
        return points, outputs[1], target

    def _compute_training_loss(self, batch: TorchTrainingBatch) -> StepOutput:
        points, quantiles, target = self._forecast_standardised(batch)
        network: Any = self.adapter.plugin_network
        weight = batch.sample_weight
        default_loss = network.compute_loss if self.has_network_loss else self.element_loss
        loss = compute_multiscale_loss(
            points, target, weight, self.train_criterion if self.has_user_loss else default_loss
        )
        if self.levels:
            losses = compute_quantile_loss(quantiles, target, self.levels)
            other_losses = losses.sum(3) - losses[..., self.median_index]
            loss = (loss + (other_losses if weight is None else other_losses * weight).mean()) / len(self.levels)
        for module in self.auxiliary_loss_modules:
            loss = loss + _check_auxiliary_loss(module.compute_auxiliary_loss(), module)
        return StepOutput(loss, points[1].detach(), target)

    def _compute_validation_sums(self, batch: TorchTrainingBatch) -> StepOutput:
        points, quantiles, target = self._forecast_standardised(batch)
        errors = (
            compute_quantile_loss(quantiles, target, self.levels).mean(3)
            if self.levels
            else (points[1] - target).square()
        )
        weight = torch.ones_like(target) if batch.sample_weight is None else batch.sample_weight.expand_as(target)
        return StepOutput(torch.stack([(errors * weight).sum(), weight.sum()]), points[1], target)

    def setup(self, stage: str) -> None:
        self.graphs = None  # those of an interrupted fit

    def on_train_start(self) -> None:
        if self.options.cuda_graphs and supports_graphs(self.trainer):
            modules = self.adapter, self.element_loss, self.train_criterion
            self.graphs = GraphedSteps(
                self.trainer,
                [module for module in modules if isinstance(module, nn.Module)],  # `loss_fn` may be a function
                self._compute_training_loss,
                self._compute_validation_sums,
            )

    def on_train_end(self) -> None:
        self.graphs = None

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "graphs": None}  # a callback may copy the module during a fit

    def training_step(self, batch: TorchTrainingBatch, batch_idx: int) -> Tensor:
        graphs = self.graphs
        with self._select_product_precision():
            output = graphs.run_training_step(batch, batch_idx) if graphs else self._compute_training_loss(batch)
        has_progress_bar = self.trainer.progress_bar_callback is not None  # which synchronises at every step
        # Logging can take half the time of a small step.
        if has_progress_bar or self.trainer.loggers or batch_idx + 1 in (1, self.trainer.num_training_batches):
            self.log("train_loss", output.loss, batch_size=len(output.target), prog_bar=has_progress_bar)
        _update_point_metrics(self.train_metrics, output)
        return output.loss

    def backward(self, loss: Tensor, *args: Any, **kwargs: Any) -> None:
        if self.graphs:
            self.graphs.accumulate_gradients()
        else:
            with self._select_product_precision():
                super().backward(loss, *args, **kwargs)

    def _select_product_precision(self) -> AbstractContextManager[None]:
        return use_tensorfloat32() if self.options.precision == "tensorfloat32" else nullcontext()

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        if isinstance(batch, ScaledBatch) and batch.past_target.device == device:
            return batch  # Lightning would copy the batch object
        return super().transfer_batch_to_device(batch, device, dataloader_idx)

    def optimizer_step(self, epoch: int, batch_idx: int, optimizer: Any, optimizer_closure: Any = None) -> None:
        super().optimizer_step(epoch, batch_idx, optimizer, optimizer_closure)
        if not self.graphs:  # Lightning would keep the gradients during the next forward pass; a graph always does
            optimizer.zero_grad()

    def optimizer_zero_grad(self, epoch: int, batch_idx: int, optimizer: Any) -> None:
        for group in optimizer.param_groups:  # several times faster than `zero_grad`
            for parameter in group["params"]:
                parameter.grad = None

    def on_validation_epoch_start(self) -> None:
        self.validation_sums = torch.zeros(2, dtype=torch.float64, device=self.device)

    def validation_step(self, batch: TorchTrainingBatch, batch_idx: int) -> None:
        graphs = self.graphs
        output = graphs.run_validation_step(batch, batch_idx) if graphs else self._compute_validation_sums(batch)
        self.validation_sums += output.loss
        _update_point_metrics(self.val_metrics, output)

    def on_validation_epoch_end(self) -> None:
        errors, weight = self.trainer.strategy.reduce(self.validation_sums, reduce_op="sum")
        error = errors / weight.clamp(min=1e-300)  # every weight may be zero
        self.log("val_loss", error, prog_bar=self.trainer.progress_bar_callback is not None)
        super().on_validation_epoch_end()

    def configure_callbacks(self) -> list[Callback]:
        return [KeepBestWeights(self.options)]

    def configure_optimizers(self) -> Any:
        if self.has_user_optimizer:
            self.optimizer_kwargs = {"lr": self.options.lr, **self.optimizer_kwargs}
            return super().configure_optimizers()
        return build_optimizer_config(self.adapter, self.element_loss, self.options, self.trainer)


def _update_point_metrics(metrics: Any, output: StepOutput) -> None:
    if len(metrics):  # a metric may keep its arguments, which the next replay would overwrite
        metrics.update(*(tensor.flatten(0, 1).clone(memory_format=torch.contiguous_format) for tensor in output[1:]))


def _check_auxiliary_loss(loss: Any, module: object) -> Tensor:
    if not isinstance(loss, Tensor) or loss.dim():
        found = f"shape {tuple(loss.shape)}" if isinstance(loss, Tensor) else f"a {type(loss).__name__}"
        raise PluginError(f"{type(module).__name__}.compute_auxiliary_loss must return a scalar tensor, not {found}.")
    return loss


def convert_batch_to_inputs(batch: PLModuleInput | TorchTrainingBatch | TorchInferenceBatch) -> Inputs:
    """Convert Darts' `batch` to `Inputs`, in which absent covariates have no columns."""
    x = batch.past_target
    empty = x[..., :0]
    future = (
        empty
        if batch.future_covariates is None
        else torch.cat([batch.historic_future_covariates, batch.future_covariates], 1)
    )
    static = empty[:, 0] if batch.static_covariates is None else batch.static_covariates.flatten(1)
    return Inputs(x, empty if batch.past_covariates is None else batch.past_covariates, future, static)


def _slice_steps(steps: Tensor, start: int, length: int) -> Tensor:
    """The last roll may extend past the required covariates; their last row is then repeated."""
    return steps[:, torch.arange(start, start + length, device=steps.device).clamp(max=steps.shape[1] - 1)]
