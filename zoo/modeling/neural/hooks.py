"""The optional methods through which a network takes part in its own training.

A network implements any of these protocols structurally, without inheriting from them. The attributes that change
the inputs of `forward`, `reads_covariates` and `reads_actuals`, are declared in `zoo.nn.network`.
"""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


@runtime_checkable
class ComputesLoss(Protocol):
    """Replaces the `loss` option. A `loss_fn` passed to the Darts model takes precedence."""

    def compute_loss(self, forecast: Tensor, target: Tensor) -> Tensor:
        """Return the loss of each element, or their mean. It is called once for each scale that `forward` returns.

        Only an element-wise loss can be weighted by `sample_weight`. Where the weight is zero, `target` equals
        `forecast`, so that missing values contribute no error to a mean either.

        Args:
            forecast: [B, H, C], standardised. With quantiles it is the median; the others keep the pinball loss.
            target: [B, H, C], in the same units.
        """


@runtime_checkable
class ComputesAuxiliaryLoss(Protocol):
    """Adds a term to the training loss. The validation error does not include it."""

    def compute_auxiliary_loss(self) -> Tensor:
        """Return a scalar. It is called after `forward`, so it can use tensors that `forward` has stored."""


def find_auxiliary_loss_modules(module: nn.Module) -> list[ComputesAuxiliaryLoss]:
    """The outermost modules within `module` that have an auxiliary loss, so that a wrapped network keeps its own."""
    if isinstance(module, ComputesAuxiliaryLoss):
        return [module]
    return list(dict.fromkeys(found for child in module.children() for found in find_auxiliary_loss_modules(child)))


@runtime_checkable
class BuildsOptimizer(Protocol):
    """Replaces AdamW. Any of Darts' optimiser or scheduler arguments takes precedence."""

    def build_optimizer(self, parameters: list[nn.Parameter]) -> Optimizer:
        """Return an optimiser for `parameters`: the network's own, then those of covariate, quantile and loss layers.

        Unless the network also builds a scheduler, the `schedule` option scales the learning rate of each group.
        """


@runtime_checkable
class BuildsScheduler(Protocol):
    """Replaces the `schedule` option. Any of Darts' optimiser or scheduler arguments takes precedence."""

    def build_scheduler(self, optimizer: Optimizer, total_steps: int) -> LRScheduler:
        """Return a scheduler for `optimizer`, which will take at most `total_steps` steps.

        It is stepped after each optimiser step. A `ReduceLROnPlateau` is stepped after each validation instead.
        """


@runtime_checkable
class RunsBeforeTraining(Protocol):
    """Prepares the first fit, for example by pretraining."""

    def before_training(self, windows: Iterator[Tensor]) -> None:
        """`windows` yields endless batches [B, L, C] of normalised training look-backs, on the network's device."""


@runtime_checkable
class RunsBeforeEpoch(Protocol):
    """Changes the network between the epochs of the first fit, for example by freezing parameters."""

    def before_epoch(self, epoch: int) -> None:
        """`epoch` counts from 0."""


@runtime_checkable
class RunsAfterTraining(Protocol):
    """Finishes the first fit."""

    def after_training(self) -> None:
        """Called once the best weights have been restored."""
