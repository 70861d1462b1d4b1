import numpy as np
import pytest
from darts.models import Chronos2Model
from darts.utils.likelihood_models.torch import QuantileRegression

import zoo
from zoo.options.training import NeuralOptions
from zoo.testing import CHECKS, Subject, load_in_a_new_process, waves
from zoo_chronos.model import fetch_weights
from zoo_scaleformer.options import ScaleOptions

SMALL_PAPER = {"preset": "paper", "width": 16, "ff_width": 16, "wavelet_groups": 1}
SUBJECTS = {
    **{spec.name: Subject(spec.name) for spec in zoo.models()},
    "auto": Subject("auto", {"models": "naive,ridge,linear-regression,dlinear", "shrinkage": 10}),
    "patchtst-everything": Subject("patchtst", {"decomposition": True, "individual": True, "revin_affine": True}),
    "fedformer-random-modes": Subject("fedformer", {**SMALL_PAPER, "modes": 3}),
    "fedformer-wavelet": Subject("fedformer", {"variant": "wavelet", "moving_average": (5, 12)}),
    "scaleformer-patchtst": Subject("scaleformer", {"backbone": "patchtst"}),
    "scaleformer-tft": Subject("scaleformer", {"backbone": "tft", "scales": (4, 1)}),
    "patchtst-pretrained": Subject("patchtst", {"pretrain_steps": 2, "patch_len": 4}),
    "ridge-individual": Subject("ridge", {"individual": True}),
    "scaleformer-informer": Subject("scaleformer", {"backbone": "informer"}),
    "hybrid-paper": Subject("hybrid", {**SMALL_PAPER, "front_width": 16, "patch_len": 4}),
}
BACKBONES = [
    spec.name
    for spec in zoo.models()
    if issubclass(spec.options, NeuralOptions) and not issubclass(spec.options, ScaleOptions)
]


@pytest.fixture(scope="module")
def chronos_weights(require_resource):
    try:
        return fetch_weights("amazon/chronos-2")
    except zoo.ZooError:
        require_resource(False, "amazon/chronos-2 from the Hugging Face Hub")


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("label", SUBJECTS)
def test_model_conforms(label, check, request):
    if label == "chronos2":
        request.getfixturevalue("chronos_weights")
    if not check(SUBJECTS[label]):
        pytest.skip("the check does not apply to this model")


def test_models_load_in_a_new_process():
    load_in_a_new_process(*(subject for label, subject in SUBJECTS.items() if label != "chronos2"))


def test_chronos_loads_in_a_new_process(chronos_weights):
    load_in_a_new_process(SUBJECTS["chronos2"])


def test_chronos_gives_what_darts_own_model_does(chronos_weights):
    series, levels = waves(2).astype("float32"), [0.1, 0.5, 0.9]
    darts = Chronos2Model(64, 20, likelihood=QuantileRegression(levels), local_dir=chronos_weights).fit(series)
    ours = zoo.create("chronos2", output_chunk_length=20, history=64, quantiles=levels).fit(series)
    expected, actual = (model.predict(20, predict_likelihood_parameters=True) for model in (darts, ours))
    assert actual.components.equals(expected.components)
    np.testing.assert_allclose(actual.values(), expected.values(), atol=1e-3)


@pytest.mark.parametrize("backbone", BACKBONES)
def test_scaleformer_wraps_every_network(backbone):
    subject = Subject("scaleformer", {"backbone": backbone, "epochs": 1, "epoch_batches": 1})
    forecast = subject.create_model(lookback=31, horizon=9).fit(waves(2)).predict(9).values()
    assert forecast.shape == (9, 2)
    assert np.isfinite(forecast).all()
    assert {*zoo.registry.registry().get(backbone).options.space(), "correction"} == {*subject.build_options().space()}
