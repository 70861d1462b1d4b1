import numpy as np
import pytest
import torch

from zoo.nn.losses import (
    AdaptiveLoss,
    FrequencyLoss,
    compute_barron_loss,
    compute_log_partition,
    compute_multiscale_loss,
)


@pytest.mark.parametrize(
    ("alpha", "value"), {0.5: 1.291707, 1: 1.185495, 1.5: 1.087189, 2: 0.918939, 3: 0.766956}.items()
)
def test_log_partition_check_values(alpha, value):
    assert compute_log_partition(torch.tensor(alpha, dtype=torch.float64)).item() == pytest.approx(value, abs=2e-6)


def test_known_shapes():
    r = torch.linspace(-3, 3, 7)
    torch.testing.assert_close(compute_barron_loss(r, torch.tensor(1.0)), (r**2 + 1).sqrt() - 1)
    torch.testing.assert_close(compute_barron_loss(r, torch.tensor(2.0)), r**2 / 2)
    assert compute_barron_loss(torch.tensor(0.0), torch.tensor(0.3)) == 0


@pytest.mark.parametrize(("raw_alpha", "raw_scale"), [(0, 0), (-1, 0.5), (2, -1)])
def test_the_loss_is_a_negative_log_density(raw_alpha, raw_scale):
    loss, r = AdaptiveLoss().double(), torch.linspace(-400, 400, 80_001, dtype=torch.float64)
    loss.raw_alpha.data.fill_(raw_alpha)
    loss.raw_scale.data.fill_(raw_scale)
    assert torch.trapezoid((-loss(r, 0 * r)).exp(), r).item() == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("alpha", [2 - 1e-6, 2.0, 2 + 1e-6])
def test_gradients_are_finite_near_the_quadratic(alpha):
    alpha, r = torch.tensor(alpha, requires_grad=True), torch.linspace(-30, 30, 7, requires_grad=True)
    (compute_barron_loss(r, alpha).sum() + compute_log_partition(alpha)).backward()
    assert alpha.grad.isfinite()
    assert r.grad.isfinite().all()


def test_scales_are_weighted_by_half_their_inverse():
    forecasts, target = {2: torch.full((1, 2, 1), 4.0), 1: torch.ones(1, 4, 1)}, torch.zeros(1, 4, 1)
    assert compute_multiscale_loss(forecasts, target, None, lambda a, b: (a - b) ** 2) == (16 / 2 + 1) / 2


@pytest.mark.parametrize("horizon", [1, 7, 8])
def test_the_frequency_loss_is_half_the_error_and_half_its_spectrum(horizon):
    forecast, target = torch.randn(2, 5, horizon, 3, dtype=torch.float64)
    error = (forecast - target).numpy()
    expected = (np.abs(error).mean() + np.abs(np.fft.rfft(error, axis=1)).mean() / horizon**0.5) / 2
    assert FrequencyLoss()(forecast, target).mean().item() == pytest.approx(expected)


def test_a_step_without_weight_reaches_no_other_through_the_spectrum():
    forecast, target, weight = torch.randn(2, 8, 3, requires_grad=True), torch.randn(2, 8, 3), torch.ones(2, 8, 3)
    weight[:, 2] = 0
    losses = [
        compute_multiscale_loss({1: forecast}, y, weight, FrequencyLoss()) for y in (target, target + 9 * (1 - weight))
    ]
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, forecast) for loss in losses))
