"""Learning-rate schedules."""

import math
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler

from zoo.options.training import NeuralOptions


def compute_rate_and_momentum(options: NeuralOptions, epoch: int, progress: float) -> tuple[float, float]:
    """Return the learning rate and Adam's β₁.

    Args:
        options: Selects the schedule and its peak rate.
        epoch: Counts from 1.
        progress: The completed fraction of the planned steps.
    """
    if options.schedule == "one-cycle":
        if progress < options.warmup:
            level, floor = _compute_cosine_ramp(progress / options.warmup), 1 / 25
        else:
            level, floor = 1 - _compute_cosine_ramp((progress - options.warmup) / (1 - options.warmup)), 1 / 250_000
        return options.lr * (floor + (1 - floor) * level), 0.95 - 0.1 * level
    factor = {"constant": 1, "decay": 0.9 ** max(0, epoch - 4), "halving": 0.5 ** max(0, epoch - 2)}[options.schedule]
    if options.gentle_start:
        return options.lr * (1 / 25 if epoch == 1 else factor), 0.95
    return options.lr * factor, 0.9


def _compute_cosine_ramp(fraction: float) -> float:
    return (1 - math.cos(math.pi * min(fraction, 1))) / 2


class Schedule(LRScheduler):
    """Sets the learning rate and β₁ of AdamW's first parameter group, the network's, at each step.

    Args:
        optimizer: The optimiser to update.
        options: Selects the schedule and its peak rate.
        epoch_steps: The optimiser steps in an epoch.
        total_steps: The optimiser steps that are planned.
    """

    def __init__(self, optimizer: Optimizer, options: NeuralOptions, epoch_steps: int, total_steps: int) -> None:
        self.options, self.epoch_steps, self.total_steps = options, epoch_steps, total_steps
        super().__init__(optimizer)

    def get_lr(self) -> list[Any]:
        rate, momentum = self._compute_current_values()
        network_group, *other_groups = self.optimizer.param_groups
        network_group["betas"] = momentum, network_group["betas"][1]
        return [rate, *(group["lr"] for group in other_groups)]

    def state_dict(self) -> dict[str, Any]:
        return {"last_epoch": self.last_epoch}  # checkpoints hold only primitives

    def _compute_current_values(self) -> tuple[float, float]:
        step = self.last_epoch  # torch's name for the number of calls
        return compute_rate_and_momentum(self.options, step // self.epoch_steps + 1, step / self.total_steps)


class RelativeSchedule(Schedule):
    """For any optimiser: each group's initial learning rate is its peak, and the momentum is left unchanged."""

    def get_lr(self) -> list[Any]:
        factor = self._compute_current_values()[0] / self.options.lr
        return [factor * peak_rate for peak_rate in self.base_lrs]
