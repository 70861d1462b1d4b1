import pytest

from zoo.modeling.neural.schedule import compute_rate_and_momentum
from zoo.options.training import NeuralOptions


@pytest.mark.parametrize(
    ("options", "rates", "momentum"),
    [
        ({"schedule": "halving"}, [1, 1, 0.5, 0.25, 0.125], 0.9),
        ({"schedule": "decay", "gentle_start": True}, [0.04, 1, 1, 1, 0.9], 0.95),
        ({"schedule": "constant"}, [1] * 5, 0.9),
    ],
)
def test_published_rates_by_epoch(options, rates, momentum):
    by_epoch = [compute_rate_and_momentum(NeuralOptions(lr=1, **options), epoch, 0) for epoch in range(1, 6)]
    assert by_epoch == [pytest.approx((rate, momentum)) for rate in rates]


@pytest.mark.parametrize(
    ("progress", "expected"), [(0, (0.04, 0.95)), (0.2, (0.52, 0.9)), (0.4, (1, 0.85)), (1, (4e-6, 0.95))]
)
def test_one_cycle(progress, expected):
    assert compute_rate_and_momentum(NeuralOptions(lr=1, warmup=0.4), 1, progress) == pytest.approx(expected)
