import numpy as np
import pytest

from zoo.report.run_details import bin_errors
from zoo.report.significance import compute_bootstrap_variance, estimate_difference


def build_run_details(errors, overlap):
    return {**bin_errors(np.stack([errors, np.ones(len(errors))])), "overlap": overlap}


def test_the_variance_matches_a_sampled_block_bootstrap():
    rng = np.random.default_rng(0)
    values = rng.normal(size=60).cumsum()
    draws = (rng.integers(60, size=(50_000, 6, 1)) + np.arange(10)) % 60
    assert compute_bootstrap_variance(values, 10) == pytest.approx(values[draws].sum((1, 2)).var(), rel=0.03)


@pytest.mark.parametrize(("windows", "horizon"), [(3, 1), (80, 24), (170, 24), (2785, 96)])
def test_equal_models_are_rarely_significant_although_their_windows_overlap(windows, horizon):
    rng = np.random.default_rng(0)

    def sample_runs():
        errors = np.convolve(rng.normal(size=windows + horizon - 1) ** 2, np.ones(horizon), "valid")
        return [build_run_details(errors / horizon, horizon)]

    assert 0.01 < np.mean([estimate_difference(sample_runs(), sample_runs()).is_significant for _ in range(600)]) < 0.08


def test_a_constant_difference_is_significant_unless_the_seeds_differ_by_more():
    errors = np.random.default_rng(0).exponential(size=1000)
    reference_runs = [build_run_details(errors, 24)]
    assert estimate_difference(
        [build_run_details(errors + offset, 24) for offset in (0.09, 0.1, 0.11)], reference_runs
    ).is_significant
    assert not estimate_difference(
        [build_run_details(errors + offset, 24) for offset in (-0.2, 0.4)], reference_runs
    ).is_significant


def test_fewer_than_three_horizons_give_no_interval():
    difference = estimate_difference([build_run_details(np.full(60, 2.0), 24)], [build_run_details(np.ones(60), 24)])
    assert (difference.value, np.isnan(difference.low), difference.is_significant) == (pytest.approx(1), True, False)


@pytest.mark.parametrize("seeds", [2, 3])
def test_models_that_differ_only_by_their_seeds_are_rarely_significant(seeds):
    rng = np.random.default_rng(0)

    def sample_runs():
        errors = 10 + rng.normal(size=(seeds, 1)) + 0.1 * rng.normal(size=(seeds, 100))
        return [{"sums": seed_errors, "counts": np.ones(100), "overlap": 1, "width": 1} for seed_errors in errors]

    assert np.mean([estimate_difference(sample_runs(), sample_runs()).is_significant for _ in range(500)]) < 0.07
