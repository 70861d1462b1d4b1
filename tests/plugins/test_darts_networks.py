import numpy as np
import pytest
from darts.metrics import mse

import zoo
from zoo.testing import Subject, waves


@pytest.mark.parametrize("name", ["tft", "lstm"])
def test_networks_are_darts_own(name):
    assert type(Subject(name).fitted.model.adapter.network.network.darts).__module__.startswith("darts.")


@pytest.mark.parametrize("name", ["rnn", "deepar", "nbeats", "nhits", "tide"])
def test_darts_networks_learn_a_weekly_wave(name):
    train, future = waves(2, 306).split_before(300)
    model = zoo.create(name, input_chunk_length=14, output_chunk_length=6, random_state=0, width=32, epochs=14)
    assert type(model.fit(train).network.darts).__module__.startswith("darts.")
    assert mse(future, model.predict(6)) < 0.15  # a flat forecast: 0.54


def test_deepars_intervals_widen_along_a_random_walk():
    walk = waves(length=2000).with_values(np.random.default_rng(0).normal(size=(2000, 1)).cumsum(0))
    model = zoo.create("deepar", input_chunk_length=24, output_chunk_length=9, random_state=0, epochs=6, paths=64)
    quantiles = model.fit(walk).predict(9, predict_likelihood_parameters=True).values()
    widths = quantiles[:, -2] - quantiles[:, 1]
    assert 1.8 < widths[-1] / widths[0] < 4  # in truth, 3
