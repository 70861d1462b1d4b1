"""Selects the weights that a fit ends with: their moving average at the best validation."""

import math
from typing import Any

import torch
from pytorch_lightning import LightningModule, Trainer
from torch import Tensor

from zoo.errors import ZooError
from zoo.modeling.neural.callbacks import PassiveCallback
from zoo.options.training import NeuralOptions


class KeepBestWeights(PassiveCallback):
    """Averages the weights, stops early, and restores the best weights, as `options` specifies.

    Attributes:
        best_error: The validation error of the weights that the fit would end with now.
    """

    def __init__(self, options: NeuralOptions) -> None:
        self.patience, self.burn_in, self.averaging = options.patience, options.burn_in, options.averaging

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        tensors = (*module.parameters(), *module.buffers())
        self.current = [tensor.detach() for tensor in tensors if tensor.is_floating_point()]
        self.average = _copy_tensors(self.current) if self.averaging else []
        self.best: list[Tensor] = []
        self.backup: list[Tensor] = []
        self.best_error, self.stale_validation_count, self.step_count = math.inf, 0, 0

    def on_train_batch_end(self, *_: Any, **__: Any) -> None:
        if self.average:
            self.step_count += 1
            # At first the average spans a fifth of the steps, so that the initial weights decay quickly.
            torch._foreach_lerp_(self.average, self.current, max(1 - self.averaging, 5 / (self.step_count + 4)))

    def on_validation_start(self, trainer: Trainer, module: LightningModule) -> None:
        if _is_fitting(trainer) and self.average:
            self.backup = _copy_tensors(self.current, self.backup)
            _copy_tensors(self.average, self.current)

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if not _is_fitting(trainer):
            return
        error = float(trainer.callback_metrics["val_loss"])
        if error < self.best_error or (trainer.global_step <= self.burn_in and math.isfinite(error)):
            self.best, self.best_error, self.stale_validation_count = _copy_tensors(self.current, self.best), error, 0
        else:
            self.stale_validation_count += 1
        if not math.isfinite(error) or self.stale_validation_count == self.patience:
            trainer.should_stop = True
        if self.average:
            _copy_tensors(self.backup, self.current)

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        if final := self.best or self.average:
            _copy_tensors(final, self.current)
        is_finite = torch.stack([tensor.sum() for tensor in self.current]).isfinite().all()
        self.current = self.best = self.average = self.backup = []  # the trainer outlives the fit
        if not is_finite or (self.stale_validation_count and self.best_error == math.inf):
            raise ZooError("Training diverged: the weights or the validation error are not finite. Try a lower lr.")


def _copy_tensors(sources: list[Tensor], destinations: list[Tensor] | None = None) -> list[Tensor]:
    """Copy `sources` into `destinations`, or into new tensors if there are none, and return the copies."""
    with torch.inference_mode(False):  # validation may run in inference mode
        if not destinations:
            return [tensor.clone() for tensor in sources]
        torch._foreach_copy_(destinations, sources)
        return destinations


def _is_fitting(trainer: Trainer) -> bool:
    return trainer.state.fn == "fit" and not trainer.sanity_checking
