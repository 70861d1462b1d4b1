"""The process around a Lightning run: log output, signals, the memory allocator and progress reports."""

import ctypes
import logging
import platform
import signal
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from pytorch_lightning import Trainer
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import Tensor

from zoo.core.progress import ProgressCallback, StopTraining, TrainingProgress
from zoo.modeling.neural.callbacks import PassiveCallback
from zoo.modeling.neural.weights import KeepBestWeights

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_MMAP_MAX, _MB = -1, -3, -4, 2**20


@contextmanager
def suppress_lightning_output() -> Iterator[None]:
    """Hide Lightning's log messages and warnings, and restore the standard behaviour of SIGINT and SIGTERM."""
    loggers = [logging.getLogger(name) for name in ("pytorch_lightning", "lightning_fabric")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.WARNING)
    interrupt_handler = signal.getsignal(signal.SIGINT)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            warnings.filterwarnings("ignore", ".*pin_memory.*")
            yield
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None  # Lightning would exit with 0
    except SystemExit as system_exit:
        if isinstance(system_exit.__context__, KeyboardInterrupt):
            signal.signal(signal.SIGINT, interrupt_handler)  # Lightning leaves it ignored
            raise KeyboardInterrupt from None
        raise
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


@contextmanager
def retain_freed_memory() -> Iterator[None]:
    """Make glibc retain freed activations for the next step.

    By default it returns them to the system, and faulting them in again takes up to a third of a step.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MB)
    libc.mallopt(_M_MMAP_MAX, 0)  # larger blocks too, such as gradients and a recurrent layer's workspace
    libc.mallopt(_M_TRIM_THRESHOLD, 2000 * _MB)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_MAX, 2**16)
        libc.mallopt(_M_TRIM_THRESHOLD, 64 * _MB)  # the limit of glibc's dynamic threshold


class ProgressReporterCallback(PassiveCallback):
    """Calls `on_progress` after every step, and with the errors after every validation."""

    def __init__(self, on_progress: ProgressCallback) -> None:
        self.on_progress = on_progress
        self.losses: list[Tensor] = []  # they stay on the device until a validation, which synchronises anyway

    def __deepcopy__(self, memo: Any) -> "ProgressReporterCallback":
        """Darts copies a model's arguments, but `on_progress` must be shared."""
        return ProgressReporterCallback(self.on_progress)

    def on_train_epoch_start(self, trainer: Trainer, pl_module: Any) -> None:
        self.losses, self.total_steps = [], trainer.estimated_stepping_batches

    def on_train_batch_end(self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self.losses.append(outputs["loss"])
        self._report_progress(trainer)

    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        """Lightning calls this after the epoch's validation, when the best weights have been selected."""
        if self.losses and "val_loss" in trainer.callback_metrics:
            errors = float(trainer.callback_metrics["val_loss"]), float(torch.stack(self.losses).mean())
            best_errors = (
                callback.best_error for callback in trainer.callbacks if isinstance(callback, KeepBestWeights)
            )
            self._report_progress(trainer, *errors, next(best_errors, None))

    def _report_progress(self, trainer: Trainer, *errors: float | None) -> None:
        try:
            self.on_progress(TrainingProgress(trainer.global_step / self.total_steps, *errors))
        except StopTraining:
            trainer.should_stop = True
