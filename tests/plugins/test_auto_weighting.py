import numpy as np
import pytest

from zoo_auto.weighting import compute_loss, compute_weights

LEVELS = (0.1, 0.5, 0.9)


def compute_single_channel_weights(errors, prior, effective_count, baseline=None):
    return compute_weights(errors[:, None], (), prior, np.arange(len(errors)) == baseline, effective_count)[:, 0]


@pytest.fixture
def errors():
    """Independent, with variances 1, 1.4 and 400. The optimal weights are proportional to the inverses."""
    return np.random.default_rng(0).standard_normal((3, 20_000, 1)) * np.sqrt([1, 1.4, 400])[:, None, None]


def test_the_pinball_loss_matches_its_definition():
    residuals = np.random.default_rng(0).standard_normal((50, 3))
    assert compute_loss(-residuals, LEVELS) == pytest.approx(np.mean(residuals * (np.array(LEVELS) - (residuals < 0))))


def test_a_large_validation_gives_the_optimal_weights(errors):
    assert compute_single_channel_weights(errors, np.array([9.0, 1, 1]), 1e6) == pytest.approx(
        [7 / 12, 5 / 12, 0], abs=0.04
    )


def test_fewer_windows_shrink_the_weights_toward_the_prior(errors):
    standardised = errors[:2] / errors[:2].std(1, keepdims=True)
    shares = [
        compute_single_channel_weights(standardised, np.array([1.0, 9]), effective_count)[1]
        for effective_count in (1000, 30, 2, 0)
    ]
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(0.9)


def test_a_far_worse_member_gets_no_weight_whatever_its_prior(errors):
    assert compute_single_channel_weights(errors, np.ones(3), 3)[2] == 0


def test_a_baseline_keeps_its_weight_unless_it_is_clearly_beaten(errors):
    def compute_baseline_weight(factor):
        pair = np.stack([errors[0], errors[0] * factor])
        return compute_single_channel_weights(pair, np.array([0.0, 1]), 5, baseline=0)[0]

    assert compute_baseline_weight(0.95) == 1
    assert 0.1 < compute_baseline_weight(0.83) < 0.9
    assert compute_baseline_weight(0.6) == 0


def test_without_validation_the_baseline_gets_half(errors):
    assert compute_single_channel_weights(errors, np.array([0.0, 1, 3]), 0, baseline=0) == pytest.approx(
        [0.5, 0.125, 0.375]
    )


def test_without_validation_a_naive_rule_with_lower_loss_replaces_the_baseline(errors):
    assert compute_single_channel_weights(errors, np.array([0.0, 1, 0]), 0, baseline=2) == pytest.approx([0.5, 0.5, 0])


def test_each_channel_has_its_own_weights():
    noise = np.random.default_rng(0).standard_normal((2, 2, 5000, 1))
    errors = noise * np.array([[0.1, 9], [1, 1]])[..., None, None]  # the baseline suits the first channel alone
    weights = compute_weights(errors, (), np.array([0.0, 1]), np.array([True, False]), 1e6)
    assert weights[0] == pytest.approx([1, 0], abs=0.05)
