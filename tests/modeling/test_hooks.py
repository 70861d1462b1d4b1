"""The optional methods through which a network takes part in its own training."""

import numpy as np
import pytest
import torch
from pytorch_lightning.callbacks import LambdaCallback
from torch import nn
from torch.optim import lr_scheduler

import zoo
from zoo.errors import PluginError
from zoo.registry import registry
from zoo.testing import waves

EPOCH_STEPS = 3


class Plain(nn.Module):
    def __init__(self, shape, options):
        super().__init__()
        self.linear, self.calls = nn.Linear(shape.lookback, shape.horizon), []

    def forward(self, x, calendar):
        return self.linear(x.mT).mT


@pytest.fixture
def fit_network():
    def fit(network_class=Plain, fit_arguments=None, **options):
        zoo.register(network_class, "hooked")
        defaults = {"input_chunk_length": 24, "output_chunk_length": 6, "random_state": 0, "epochs": 3}
        defaults |= {"precision": "float32", "epoch_batches": EPOCH_STEPS}
        return zoo.create("hooked", **{**defaults, **options}).fit(waves(2), **(fit_arguments or {}))

    yield fit
    del registry().specs["hooked"], registry().packages["hooked"]


def assert_same_forecast(model, expected_model):
    np.testing.assert_allclose(model.predict(6).values(), expected_model.predict(6).values(), atol=1e-6)


def record_learning_rates(rates):
    def record(trainer, module, optimizer):
        rates.append(optimizer.param_groups[0]["lr"])

    return {"callbacks": [LambdaCallback(on_before_optimizer_step=record)]}


class SquaredError(Plain):
    def compute_loss(self, forecast, target):
        return (forecast - target).square()


class MeanSquaredError(Plain):
    def compute_loss(self, forecast, target):
        return nn.functional.mse_loss(forecast, target)


@pytest.mark.parametrize("network_class", [SquaredError, MeanSquaredError])
@pytest.mark.parametrize("options", [{}, {"per_channel": True}, {"quantiles": (0.1, 0.5, 0.9)}])
def test_compute_loss_replaces_the_loss_option(network_class, options, fit_network):
    assert_same_forecast(fit_network(network_class, loss="mae", **options), fit_network(loss="mse", **options))


def test_an_elementwise_loss_is_weighted(fit_network):
    weights = {"sample_weight": waves(2).with_values(np.abs(waves(2, seed=1).values()))}
    assert_same_forecast(fit_network(SquaredError, weights), fit_network(Plain, weights, loss="mse"))


def test_a_users_loss_takes_precedence(fit_network):
    assert_same_forecast(fit_network(SquaredError, loss_fn=nn.L1Loss()), fit_network(loss="mae"))


def test_the_auxiliary_loss_is_minimised_but_not_validated(fit_network):
    class Regularized(Plain):
        def compute_auxiliary_loss(self):
            return 1000 + 100 * (self.linear.bias - 1).square().sum()

    model = fit_network(Regularized, {"val_series": waves(2)}, epochs=20, lr=0.1, averaging=0)
    np.testing.assert_allclose(model.network.linear.bias.numpy(force=True), 1, atol=0.1)
    assert model.trainer.callback_metrics["val_loss"] < 10 < 1000 < model.trainer.callback_metrics["train_loss"]


def test_a_backbone_keeps_its_auxiliary_loss(fit_network):
    class Regularized(Plain):
        def compute_auxiliary_loss(self):
            return 1000 + 0 * self.linear.bias.sum()

    fit_network(Regularized, epochs=1)
    arguments = {"input_chunk_length": 24, "output_chunk_length": 6, "epochs": 1, "epoch_batches": 1}
    model = zoo.create("scaleformer", backbone="hooked", **arguments).fit(waves(2))
    backbone_count = sum(isinstance(module, Regularized) for module in model.network.modules())
    assert model.trainer.callback_metrics["train_loss"] // 1000 == backbone_count > 1


def test_build_optimizer_must_return_an_optimiser(fit_network):
    class WithoutReturn(Plain):
        def build_optimizer(self, parameters):
            torch.optim.SGD(parameters)

    with pytest.raises(PluginError, match=r"WithoutReturn.build_optimizer must return a torch optimiser"):
        fit_network(WithoutReturn)


def test_an_auxiliary_loss_must_be_a_scalar(fit_network):
    class Unreduced(Plain):
        def compute_auxiliary_loss(self):
            return self.linear.bias

    with pytest.raises(PluginError, match=r"Unreduced.compute_auxiliary_loss .* not shape \(6,\)"):
        fit_network(Unreduced)


class OwnOptimizer(Plain):
    def build_optimizer(self, parameters):
        return torch.optim.SGD(parameters, lr=0.1)


def test_build_optimizer_replaces_adamw(fit_network):
    expected_model = fit_network(optimizer_cls=torch.optim.SGD, optimizer_kwargs={"lr": 0.1})
    assert_same_forecast(fit_network(OwnOptimizer, schedule="constant"), expected_model)


def test_the_schedule_option_scales_the_rate_of_a_networks_optimizer(fit_network):
    rates = []
    fit_network(OwnOptimizer, schedule="halving", epochs=4, pl_trainer_kwargs=record_learning_rates(rates))
    assert rates[::EPOCH_STEPS] == pytest.approx([0.1, 0.1, 0.05, 0.025])


def test_a_users_optimizer_takes_precedence(fit_network):
    model = fit_network(OwnOptimizer, optimizer_cls=torch.optim.RMSprop)
    assert isinstance(model.trainer.optimizers[0], torch.optim.RMSprop)


def test_an_optimizer_that_omits_the_quantile_layer_is_rejected(fit_network):
    class Incomplete(Plain):
        def build_optimizer(self, parameters):
            return torch.optim.SGD(self.parameters(), lr=0.1)

    with pytest.raises(PluginError, match="must optimise its `parameters` argument"):
        fit_network(Incomplete, quantiles=(0.1, 0.5, 0.9))


def test_build_scheduler_replaces_the_schedule_option(fit_network):
    class LinearDecay(Plain):
        def build_scheduler(self, optimizer, total_steps):
            return lr_scheduler.LinearLR(optimizer, 1, 0, total_steps)

    rates = []
    fit_network(LinearDecay, lr=0.9, pl_trainer_kwargs=record_learning_rates(rates))
    assert rates == pytest.approx(np.arange(9, 0, -1) / 10)


def test_a_plateau_scheduler_is_stepped_after_each_validation(fit_network):
    class Plateau(Plain):
        def build_scheduler(self, optimizer, total_steps):
            return lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=0, threshold=0.99)

    rates = []
    fit_network(Plateau, {"val_series": waves(2)}, lr=0.01, epochs=4, pl_trainer_kwargs=record_learning_rates(rates))
    assert rates == pytest.approx(np.repeat([0.01, 0.01, 0.005, 0.0025], EPOCH_STEPS))


def test_a_model_with_its_own_optimizer_saves_and_loads(fit_network, tmp_path):
    model = fit_network(OwnOptimizer)
    model.save(tmp_path / "model")
    assert_same_forecast(type(model).load(tmp_path / "model"), model)


def test_the_stage_hooks_run_in_order_in_the_first_fit_only(fit_network):
    class Staged(Plain):
        def before_training(self, windows):
            self.calls.append(tuple(next(windows).shape))

        def before_epoch(self, epoch):
            self.calls.append(epoch)

        def after_training(self):
            self.calls.append("end")

    assert fit_network(Staged).fit(waves(2)).network.calls == [(32, 24, 2), 0, 1, 2, "end"]


def test_before_epoch_needs_no_other_hook(fit_network):
    class Annealed(Plain):
        def before_epoch(self, epoch):
            self.calls.append(epoch)

    assert fit_network(Annealed).network.calls == [0, 1, 2]


@pytest.mark.parametrize(("flag", "training_length"), [(True, 30), (False, 24)])
def test_reads_actuals_appends_the_horizon_in_training_only(flag, training_length, fit_network):
    class TeacherForced(Plain):
        reads_covariates, reads_actuals = True, flag

        def forward(self, x, covariates):
            self.calls.append((self.training, x.shape[1]))
            return super().forward(x[:, :24], None)[..., None]

    model = fit_network(TeacherForced, {"val_series": waves(2)})
    assert set(model.network.calls) == {(True, training_length), (False, 24)}
