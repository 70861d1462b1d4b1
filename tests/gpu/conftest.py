import random
import warnings
from typing import NamedTuple

import numpy as np
import pytest
import torch

import zoo
from zoo.modeling.neural.callbacks import PassiveCallback
from zoo.registry import registry
from zoo.testing import waves


class StepObserver(PassiveCallback):
    """Records the losses and graph counters of a fit, and its host synchronisations after the first epoch."""

    def __deepcopy__(self, memo):
        return self

    def setup(self, trainer, module, stage):
        self.losses, self.validation_errors, self.sync_counts = [], [], {"training": 0, "validation": 0}
        self.backend, self.phase = torch.get_device_module(trainer.strategy.root_device), None

    def on_train_epoch_start(self, trainer, module):
        self.set_phase("training" if trainer.current_epoch else None)

    def on_train_batch_end(self, trainer, module, outputs, batch, batch_index):
        self.losses.append(outputs["loss"])

    def on_validation_start(self, trainer, module):
        self.set_phase(self.phase and "validation")

    def on_train_epoch_end(self, trainer, module):
        self.set_phase(None)
        self.graphs = module.graphs
        self.validation_errors.append(float(trainer.callback_metrics["val_loss"]))

    def on_exception(self, trainer, module, exception):
        self.set_phase(None)

    def set_phase(self, phase):
        self.phase = phase
        self.backend.set_sync_debug_mode("warn" if phase else "default")

    def count_sync(self, message, *_):
        if "called a synchronizing" in str(message):
            self.sync_counts[self.phase] += 1


class Fit(NamedTuple):
    model: object
    losses: np.ndarray
    validation_errors: list
    sync_counts: dict
    graphs: object


@pytest.fixture
def fit_model():
    """Fits a model or a network class. An epoch has full batches and a smaller last one."""

    def fit(model, series=None, fit_arguments=None, callbacks=(), trainer=None, **options):
        if isinstance(model, type):
            zoo.register(model, name=(model := "third-party"))
        observer, series = StepObserver(), series or waves(2, 55)  # 26 windows
        defaults = {"input_chunk_length": 24, "output_chunk_length": 6, "random_state": 0, "precision": "float32"}
        defaults |= {"epochs": 4, "batch_size": 8, "epoch_batches": None, "cuda_graphs": True}
        trainer_arguments = {"callbacks": [*callbacks, observer], **(trainer or {})}
        model = zoo.create(model, **{**defaults, **options}, pl_trainer_kwargs=trainer_arguments)
        with warnings.catch_warnings():
            warnings.filterwarnings("always", ".*called a synchronizing")
            warnings.showwarning = observer.count_sync
            model.fit(series, val_series=series, **(fit_arguments or {}))
        losses = torch.stack(observer.losses).numpy(force=True)
        return Fit(model, losses, observer.validation_errors, observer.sync_counts, observer.graphs)

    yield fit
    for spec in registry().registered:
        del registry().specs[spec.name], registry().packages[spec.name]


@pytest.fixture
def fit_both_ways(fit_model):
    """Fits with and without graphs, asserts equal results, and returns the former fit."""

    def fit(model, tolerance=1e-4, **arguments):
        fits = []
        for cuda_graphs in (False, True):
            random.seed(0), np.random.seed(0)
            fits.append(fit_model(model, cuda_graphs=cuda_graphs, **arguments))
        eager, graphed = fits
        assert eager.graphs is None
        np.testing.assert_allclose(graphed.losses, eager.losses, rtol=tolerance)
        np.testing.assert_allclose(graphed.validation_errors, eager.validation_errors, rtol=tolerance)
        return graphed

    return fit
