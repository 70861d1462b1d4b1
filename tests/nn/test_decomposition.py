import pytest
import torch

from zoo.nn.decomposition import Decomposition, SeasonalNorm, compute_moving_average


@pytest.mark.parametrize("n", [1, 5, 40, 300])  # the longest goes by running sums
@pytest.mark.parametrize("window", [1, 2, 24, 25])
def test_moving_average_is_the_mean_of_an_edge_padded_window(n, window, agree):
    x = (100 + torch.randn(n, 2, 3, dtype=torch.float64)).requires_grad_()
    rows = (torch.arange(n)[:, None] + torch.arange(window) - window // 2).clamp(0, n - 1)
    agree(compute_moving_average(x, window), x[rows].mean(1), [x])


@pytest.mark.parametrize("windows", [(25,), (4, 9)])
def test_parts_add_up_and_a_constant_is_all_trend(windows):
    split, x = Decomposition(windows), torch.randn(30, 2, 3)
    torch.testing.assert_close(sum(split(x)), x)
    torch.testing.assert_close(split(torch.full_like(x, 3))[0], torch.zeros_like(x))


def test_seasonal_norm_has_no_mean_over_time():
    torch.testing.assert_close(SeasonalNorm(8)(torch.randn(30, 2, 8) + torch.arange(8)).mean(0), torch.zeros(2, 8))


def test_a_matrix_cached_during_prediction_serves_training():
    with torch.inference_mode():
        compute_moving_average(torch.randn(17, 1), 11)
    x = torch.randn(17, 1, requires_grad=True)
    compute_moving_average(x, 11).sum().backward()
    assert x.grad.sum().item() == pytest.approx(17)
