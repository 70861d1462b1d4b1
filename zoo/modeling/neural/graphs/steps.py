"""Connects the graph runners to Lightning's training loop.

A training graph holds the forward pass, the loss and the backward pass. Lightning then applies the gradients as it
does in eager execution, so every optimiser, scheduler and callback works unchanged.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from darts.utils.data.torch_datasets.utils import TorchTrainingBatch
from pytorch_lightning import Callback, Trainer
from pytorch_lightning.callbacks import Checkpoint, EarlyStopping, ProgressBar
from pytorch_lightning.strategies import SingleDeviceStrategy
from pytorch_lightning.utilities.model_helpers import is_overridden
from torch import Tensor, nn

from zoo.modeling.neural.callbacks import PassiveCallback
from zoo.modeling.neural.graphs.capture import GraphRecorder
from zoo.modeling.neural.graphs.runner import GraphRunner

GRAPH_DEVICE_TYPES = {"cuda"}
_BATCH_HOOKS = (
    *("on_train_batch_start", "on_train_batch_end", "on_validation_batch_start", "on_validation_batch_end"),
    *("on_before_zero_grad", "on_after_backward", "on_before_optimizer_step", "on_validation_end"),
)


class StepOutput(NamedTuple):
    """The result of a step on one batch.

    Attributes:
        loss: In training, the scalar loss. In validation, the sums of the weighted errors and of the weights.
        forecast: The standardised point forecast [B, H, C], detached.
        target: The standardised target [B, H, C].
    """

    loss: Tensor
    forecast: Tensor
    target: Tensor


Step = Callable[[TorchTrainingBatch], StepOutput]


def supports_graphs(trainer: Trainer) -> bool:
    """Return whether the steps of `trainer` can be replayed: on one GPU, with nothing between loss and backward."""
    return (
        trainer.strategy.root_device.type in GRAPH_DEVICE_TYPES
        and isinstance(trainer.strategy, SingleDeviceStrategy)
        and trainer.precision in ("32-true", "64-true")
        and not trainer._detect_anomaly
        and not any(is_overridden("on_before_backward", callback, Callback) for callback in _get_callbacks(trainer))
    )


class GraphedSteps:
    """The steps of one fit.

    Args:
        trainer: Runs the fit. `supports_graphs` must accept it.
        modules: All modules that the steps use.
        training_step: Computes the loss of a batch.
        validation_step: Computes the error sums of a batch.

    Attributes:
        training: Runs `training_step` and its backward pass.
        validation: Runs `validation_step`.
    """

    def __init__(
        self, trainer: Trainer, modules: Sequence[nn.Module], training_step: Step, validation_step: Step
    ) -> None:
        recorder = GraphRecorder(trainer.strategy.root_device)
        self._trainer, self._modules, self._training_step = trainer, modules, training_step
        self._gradients: list[tuple[nn.Parameter, Tensor]] = []
        self.training = GraphRunner("training", self._compute_gradients, modules, recorder)
        self.validation = GraphRunner("validation", validation_step, modules, recorder)
        self._checks_every_batch = any(
            is_overridden(hook, callback, Callback)
            for callback in _get_callbacks(trainer)
            if not isinstance(callback, PassiveCallback | ProgressBar | Checkpoint | EarlyStopping)
            for hook in _BATCH_HOOKS
        )

    def run_training_step(self, batch: TorchTrainingBatch, batch_index: int) -> StepOutput:
        """Compute the loss and the gradients for `batch`, the `batch_index`-th of its epoch."""
        if self._checks_every_batch or not batch_index:
            self.training.request_state_check()
        output, self._gradients = self.training.run(batch)
        return output

    def accumulate_gradients(self) -> None:
        """Add the gradients of the latest training step to the parameters, in place of a backward pass."""
        batch_count = self._trainer.accumulate_grad_batches
        for parameter, gradient in self._gradients:
            share = gradient if batch_count == 1 else gradient / batch_count
            parameter.grad = share if parameter.grad is None else parameter.grad + share
        self._gradients = []

    def run_validation_step(self, batch: TorchTrainingBatch, batch_index: int) -> StepOutput:
        """Compute the error sums for `batch`, the `batch_index`-th of its validation."""
        if self._checks_every_batch or not batch_index:
            self.validation.request_state_check()
        return self.validation.run(batch)

    def _compute_gradients(self, batch: TorchTrainingBatch) -> tuple[StepOutput, list[tuple[nn.Parameter, Tensor]]]:
        parameters = list(nn.ModuleList(self._modules).parameters())
        accumulated = [parameter.grad for parameter in parameters]
        for parameter in parameters:
            parameter.grad = None
        try:
            output = self._training_step(batch)
            output.loss.backward()
            gradients = [(parameter, parameter.grad) for parameter in parameters if parameter.grad is not None]
        finally:
            for parameter, gradient in zip(parameters, accumulated, strict=True):
                parameter.grad = gradient
        return output._replace(loss=output.loss.detach()), gradients


def _get_callbacks(trainer: Any) -> list[Callback]:
    return trainer.callbacks  # Trainer does not declare the attribute
