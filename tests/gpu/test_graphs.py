"""CUDA graphs train like eager execution, or are not used. These tests also run on the simulated device."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np
import pandas as pd
import pytest
import torch
import torchmetrics
from pytorch_lightning.callbacks import LambdaCallback
from torch import nn

import zoo
from zoo.modeling.neural.graphs.runner import MAX_CAPTURES
from zoo.options.training import NeuralOptions
from zoo.testing import waves

pytestmark = pytest.mark.gpu
NETWORKS = [spec.name for spec in zoo.models() if issubclass(spec.options, NeuralOptions)]


class Plain(nn.Module):
    """A third-party network with dropout and running statistics."""

    def __init__(self, shape, options):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(shape.lookback, 8), nn.BatchNorm1d(shape.channels), nn.Dropout(0.3))
        self.head = nn.Linear(8, shape.horizon)
        self.gain, self.generator = 1.0, np.random.default_rng(0)

    def forward(self, x, calendar):
        return self.head(self.transform(self.encoder(x.mT))).mT

    def transform(self, hidden):
        return self.gain * hidden


def build_network(transform):
    return type("Network", (Plain,), {"transform": transform})


@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_is_replayed_without_a_host_sync(name, fit_model):
    fit = fit_model(name, epochs=3, epoch_batches=1)
    assert (fit.graphs.training.eager_reason, fit.graphs.training.replay_count) == (None, 1)
    assert (fit.graphs.validation.eager_reason, fit.graphs.validation.replay_count) == (None, 1)
    assert fit.sync_counts["training"] == 0
    assert fit.sync_counts["validation"] <= 2 * 2  # in each of two validations
    assert np.isfinite(fit.model.predict(6).values()).all()


def test_each_batch_shape_is_captured_once(fit_both_ways):
    fit = fit_both_ways(Plain)
    assert (fit.graphs.training.capture_count, fit.graphs.training.replay_count) == (2, 16 - 2 * 2)
    assert (fit.graphs.validation.capture_count, fit.graphs.validation.replay_count) == (1, 4 - 2)
    assert fit.model.model.graphs is None


def test_covariates_weights_and_quantiles_are_inputs_of_the_graph(fit_both_ways):
    series = waves(3, 55).with_static_covariates(pd.Series({"size": 2.0}))
    covariates = {"past_covariates": waves(1, 55, 1), "future_covariates": waves(2, 70, 2)}
    covariates["sample_weight"] = series.with_values(np.abs(series.values()))
    covariates |= {f"val_{name}": value for name, value in covariates.items()}
    options = {"quantiles": (0.1, 0.5, 0.9), "loss": "adaptive", "calendar": True}
    fit = fit_both_ways("dlinear", series=series, fit_arguments=covariates, sampled_channels=2, **options)
    assert (fit.graphs.training.replay_count, fit.sync_counts["training"]) == (12, 0)


@pytest.mark.parametrize(
    "arguments",
    [
        {"gradient_clip": 0.01, "weight_decay": 0.1},
        {"trainer": {"accumulate_grad_batches": 3}},
        {"optimizer_cls": torch.optim.SGD, "optimizer_kwargs": {"lr": 0.1, "momentum": 0.9, "nesterov": True}},
        {"lr_scheduler_cls": torch.optim.lr_scheduler.StepLR, "lr_scheduler_kwargs": {"step_size": 1}},
        {"loss_fn": nn.HuberLoss()},
        {"fit_arguments": {"dataloader_kwargs": {"drop_last": True}}},
    ],
    ids=["clipping", "accumulation", "optimizer", "scheduler", "loss", "loader"],
)
def test_darts_and_lightning_arguments_keep_their_effect(arguments, fit_both_ways):
    assert fit_both_ways(Plain, **arguments).graphs.training.replay_count >= 10


def test_torch_metrics_see_every_batch(fit_model):
    metrics = [
        fit_model(
            Plain, cuda_graphs=flag, torch_metrics=torchmetrics.MeanAbsoluteError()
        ).model.trainer.callback_metrics
        for flag in (True, False)
    ]
    for name in ("train_MeanAbsoluteError", "val_MeanAbsoluteError"):
        assert float(metrics[0][name]) == pytest.approx(float(metrics[1][name]), rel=1e-4)


def test_a_fit_in_another_thread_is_replayed(fit_both_ways):
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(fit_both_ways, Plain).result().graphs.training.replay_count == 12


@pytest.mark.parametrize(
    "change",
    [
        lambda network: network.encoder.requires_grad_(False),
        lambda network: network.encoder.eval(),
        lambda network: setattr(network, "gain", 0.5),
        lambda network: setattr(network.encoder[1], "running_mean", network.encoder[1].running_mean + 1),
        lambda network: network.head.register_forward_hook(lambda layer, inputs, output: 2 * output),
    ],
    ids=["frozen", "eval", "attribute", "buffer", "hook"],
)
def test_a_change_between_epochs_is_captured_again(change, fit_both_ways):
    class Staged(Plain):
        def before_epoch(self, epoch):
            if epoch == 2:
                change(self)

    training = fit_both_ways(Staged, averaging=0).graphs.training
    assert (training.eager_reason, training.capture_count) == (None, 4)


def test_a_change_by_a_callback_within_an_epoch_is_captured_again(fit_both_ways):
    def change_gain(trainer, module, *_):
        if trainer.global_step == 9:
            module.adapter.plugin_network.gain = 0.5

    training = fit_both_ways(Plain, callbacks=[LambdaCallback(on_train_batch_start=change_gain)]).graphs.training
    assert (training.eager_reason, training.capture_count) == (None, 4)


def test_a_network_that_changes_in_every_epoch_ends_in_eager_execution(fit_both_ways):
    class Annealed(Plain):
        def before_epoch(self, epoch):
            self.gain = 0.9**epoch

    training = fit_both_ways(Annealed, epochs=MAX_CAPTURES + 2, epoch_batches=2).graphs.training
    assert training.capture_count == MAX_CAPTURES
    assert "has changed" in training.eager_reason


def test_the_optional_hooks_of_a_network_are_replayed(fit_both_ways):
    class Customized(Plain):
        def transform(self, hidden):
            self.penalty = hidden.square().mean()
            return hidden

        def compute_loss(self, forecast, target):
            return (forecast - target).cosh().log()

        def compute_auxiliary_loss(self):
            return self.penalty

        def build_optimizer(self, parameters):
            return torch.optim.RMSprop(parameters, 0.01)

    training = fit_both_ways(Customized).graphs.training
    assert (training.capture_count, training.replay_count) == (2, 12)


def count_calls(network, hidden):
    network.gain += 1
    return hidden if network.gain < 12 else hidden / 2


def carry_state(network, hidden):
    previous, network.previous = vars(network).get("previous", 0), hidden.detach().mean()
    return hidden + previous


def synchronize_device(network, hidden):
    torch.get_device_module(hidden.device).synchronize()
    return hidden


@pytest.mark.parametrize(
    ("transform", "reason"),
    [
        (lambda _, hidden: hidden if hidden.sum() > 0 else -hidden, "values on the host"),
        (lambda _, hidden: hidden + hidden[hidden > 0].mean(), "boolean mask"),
        (lambda _, hidden: hidden + hidden.detach().cpu().numpy().mean(), "copies between devices"),
        (lambda _, hidden: hidden + hidden.new_tensor([1.0] * 8), "Python or NumPy values"),
        (lambda _, hidden: hidden + torch.randn(8).to(hidden.device), "CPU tensor"),
        (lambda _, hidden: hidden * (random.random() < 0.9), "random numbers"),
        (lambda _, hidden: hidden * (np.random.rand() < 0.9), "random numbers"),
        (lambda network, hidden: hidden * (network.generator.random() < 0.9), "changes an attribute"),
        (count_calls, "changes an attribute"),
        (carry_state, "changes an attribute"),
        (synchronize_device, "capture failed"),
    ],
    ids=["branch", "mask", "numpy", "list", "cpu", "random", "np-random", "generator", "counter", "state", "sync"],
)
def test_a_step_that_a_graph_cannot_reproduce_runs_eagerly(transform, reason, fit_both_ways):
    training = fit_both_ways(build_network(transform), epochs=3).graphs.training
    assert reason in training.eager_reason
    assert training.replay_count == 0


def test_graphs_work_again_after_a_failed_capture(fit_model, fit_both_ways):
    assert "capture failed" in fit_model(build_network(synchronize_device), epochs=1).graphs.training.eager_reason
    assert fit_both_ways(Plain).graphs.training.replay_count == 12


def test_a_constant_that_depends_on_a_global_counter_is_not_replayed(fit_model):
    counter = count(1)
    training = fit_model(build_network(lambda _, hidden: hidden / next(counter)), epochs=1).graphs.training
    assert ("operations differ" in training.eager_reason, training.replay_count) == (True, 0)


def test_a_callback_before_the_backward_pass_disables_graphs(fit_model):
    requires_grad = []
    callback = LambdaCallback(on_before_backward=lambda trainer, module, loss: requires_grad.append(loss.requires_grad))
    assert fit_model(Plain, epochs=1, callbacks=[callback]).graphs is None
    assert requires_grad == [True] * 4


@pytest.mark.parametrize(
    ("transform", "error", "message"),
    [
        (lambda _, hidden: hidden + torch.ones(8), RuntimeError, "same device"),
        (lambda _, hidden: hidden + hidden.detach().numpy().mean(), TypeError, "to numpy"),
    ],
    ids=["mixed-devices", "numpy"],
)
def test_the_device_rejects_what_works_only_on_a_cpu(transform, error, message, fit_model):
    with pytest.raises(error, match=message):
        fit_model(build_network(transform))


def test_a_host_sync_in_a_step_is_counted(fit_model):
    fit = fit_model(build_network(lambda _, hidden: hidden / hidden.std().item()), epochs=2)
    assert fit.sync_counts["training"] == 4
