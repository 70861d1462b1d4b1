"""A network that breaks its contract is refused in any run, not only by zoo plugin check."""

import pytest
from torch import nn

import zoo
from zoo.errors import PluginError
from zoo.registry import registry

SHORT_TRAINING = {"epochs": 1, "epoch_batches": 1}


@pytest.fixture(autouse=True)
def reset_registry():
    yield
    registry.cache_clear()


def register_network(corrupt=lambda y: y, layer=lambda shape: nn.Linear(shape.lookback, shape.horizon)):
    @zoo.register
    class Faulty(nn.Module):
        def __init__(self, shape, options):
            super().__init__()
            self.map = layer(shape)

        def forward(self, x, calendar):
            return corrupt(self.map(x.mT).mT)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda y: y.mT, r"7, 1\), not \(\d+, 1, 7\)"),
        (lambda y: y[:, :1], r"not \(\d+, 1, 1\)"),
        (lambda y: (y, None), "not a tuple"),
        (lambda y: {2: y}, "the key 1"),
        (lambda y: {2: y, 1: y}, "at scale 2"),
    ],
)
def test_a_wrong_shape_is_never_broadcast(corrupt, message, frame):
    register_network(corrupt)
    with pytest.raises(PluginError, match=message):
        zoo.forecast(frame, model="faulty", horizon=7, options=SHORT_TRAINING)


def test_a_backbones_wrong_shape_is_never_broadcast(frame):
    register_network(lambda y: y[:, :1])
    with pytest.raises(PluginError, match="Faulty"):
        zoo.forecast(frame, model="scaleformer", horizon=7, options={**SHORT_TRAINING, "backbone": "faulty"})


@pytest.mark.parametrize("layer", [lambda shape: nn.Identity(), lambda shape: nn.LazyLinear(shape.horizon)])
def test_parameters_must_exist_from_the_start(layer, frame):
    register_network(layer=layer)
    with pytest.raises(PluginError, match="parameters in __init__"):
        zoo.forecast(frame, model="faulty", horizon=7, options=SHORT_TRAINING)
