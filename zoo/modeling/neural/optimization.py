"""Builds the optimiser and the scheduler of a fit, from the options or from the network's hooks."""

import math
from typing import Any

from pytorch_lightning import Trainer
from torch import nn
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from zoo.errors import PluginError
from zoo.modeling.neural.adapter import Adapter
from zoo.modeling.neural.hooks import BuildsOptimizer, BuildsScheduler
from zoo.modeling.neural.schedule import RelativeSchedule, Schedule
from zoo.options.training import NeuralOptions


def build_optimizer_config(adapter: Adapter, loss: nn.Module, options: NeuralOptions, trainer: Trainer) -> Any:
    """Return the optimiser and the scheduler in the format of Lightning's `configure_optimizers`.

    Args:
        adapter: Holds the network, whose hooks take precedence over `options`.
        loss: The loss module, which may have parameters.
        options: The training options.
        trainer: Determines the number of steps.
    """
    network = adapter.plugin_network
    total_steps = int(trainer.estimated_stepping_batches)  # also sets num_training_batches
    epoch_steps = math.ceil(trainer.num_training_batches / trainer.accumulate_grad_batches)
    if total_steps <= 0:  # the epochs are unlimited
        total_steps = epoch_steps * options.epochs

    if isinstance(network, BuildsOptimizer):
        optimizer = network.build_optimizer([*adapter.parameters(), *loss.parameters()])
        _check_optimizer(optimizer, adapter)
    else:
        optimizer = _build_adamw(adapter, loss, options, trainer)

    if isinstance(network, BuildsScheduler):
        scheduler = network.build_scheduler(optimizer, total_steps)
    else:
        schedule_class = RelativeSchedule if isinstance(network, BuildsOptimizer) else Schedule
        scheduler = schedule_class(optimizer, options, epoch_steps, total_steps)
    is_plateau = isinstance(scheduler, ReduceLROnPlateau)
    timing = {"interval": "epoch", "monitor": "val_loss", "strict": False} if is_plateau else {"interval": "step"}
    return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, **timing}}


def _build_adamw(adapter: Adapter, loss: nn.Module, options: NeuralOptions, trainer: Trainer) -> AdamW:
    groups: list[dict[str, Any]] = [{"params": list(adapter.parameters())}]
    if loss_parameters := list(loss.parameters()):
        groups.append({"params": loss_parameters, "lr": 1e-3, "weight_decay": 0.01})
    # Lightning cannot clip the gradients of a fused optimiser under mixed precision.
    fused = trainer.strategy.root_device.type in ("cpu", "cuda") and "mixed" not in trainer.precision
    return AdamW(groups, options.lr, weight_decay=options.weight_decay, fused=fused)


def _check_optimizer(optimizer: Optimizer, adapter: Adapter) -> None:
    """A network may leave out its own parameters, but not those of the layers that the adapter adds."""
    hook_name = f"{type(adapter.plugin_network).__name__}.build_optimizer"
    if not isinstance(optimizer, Optimizer):
        raise PluginError(f"{hook_name} must return a torch optimiser, not a {type(optimizer).__name__}.")
    optimized = {parameter for group in optimizer.param_groups for parameter in group["params"]}
    if not set(adapter.parameters()) - set(adapter.network.parameters()) <= optimized:
        raise PluginError(
            f"{hook_name} must optimise its `parameters` argument, "
            "which includes the covariate and quantile layers, and not only self.parameters()."
        )
