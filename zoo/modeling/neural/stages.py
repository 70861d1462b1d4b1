"""Calls the hooks of a network whose first fit has stages, such as pretraining."""

from collections.abc import Iterator
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from torch import Tensor, nn

from zoo.core.scaling import normalise_windows
from zoo.modeling.neural.callbacks import PassiveCallback
from zoo.modeling.neural.hooks import RunsAfterTraining, RunsBeforeEpoch, RunsBeforeTraining


class StageHooks(PassiveCallback):
    """Calls whichever of `before_training`, `before_epoch` and `after_training` `network` has, during one fit."""

    def __init__(self, network: nn.Module) -> None:
        self.network: nn.Module | None = network

    def on_fit_start(self, trainer: Trainer, module: LightningModule) -> None:
        if isinstance(self.network, RunsBeforeTraining):
            self.network.before_training(_iterate_lookbacks(trainer, module))

    def on_train_epoch_start(self, trainer: Trainer, module: LightningModule) -> None:
        if isinstance(self.network, RunsBeforeEpoch):
            self.network.before_epoch(trainer.current_epoch)

    def on_fit_end(self, trainer: Trainer, module: LightningModule) -> None:
        if isinstance(self.network, RunsAfterTraining):
            self.network.after_training()
        self.network = None  # a user's trainer may run further fits


def add_stage_hooks(trainer: Any, network: nn.Module) -> None:
    """Add a `StageHooks` callback to `trainer`, if `network` has any of its hooks."""
    if isinstance(network, RunsBeforeTraining | RunsBeforeEpoch | RunsAfterTraining):
        trainer.callbacks = [*trainer.callbacks, StageHooks(network)]


def _iterate_lookbacks(trainer: Any, module: LightningModule) -> Iterator[Tensor]:
    """Yield endless batches [B, L, C] of normalised look-backs, from the training series alone."""
    while True:
        for batch in trainer.datamodule.train_dataloader():
            yield normalise_windows(batch.past_target)[0].to(module.device, module.dtype)
