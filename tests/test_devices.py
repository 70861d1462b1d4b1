"""Mixed precision, and models that move between a GPU and a CPU. `pytest -m gpu` runs those that need CUDA."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from pytorch_lightning.callbacks import LambdaCallback

import zoo
from zoo.adapters.conversion import DartsData
from zoo.options.training import NeuralOptions
from zoo.testing import Subject, waves
from zoo_fedformer import spectral

NETWORKS = [spec.name for spec in zoo.models() if issubclass(spec.options, NeuralOptions)]


def fit_briefly(name, **arguments):
    return Subject(name, {"epochs": 1, "epoch_batches": 4, **arguments}).create_model().fit(waves(2))


@pytest.mark.parametrize("name", NETWORKS)
def test_bfloat16_trains_to_nearly_the_same_forecast(name):
    bfloat16_forecast, float32_forecast = (
        fit_briefly(name, precision=precision).predict(6).values() for precision in ("bfloat16", "float32")
    )
    assert 0 < np.abs(bfloat16_forecast - float32_forecast).mean() < 0.1


@pytest.mark.parametrize("variant", ["fourier", "wavelet"])
def test_spectral_cores_stay_in_float32(variant):
    dtypes_by_class = {spectral.SpectralMap: set(), torch.nn.Linear: set()}

    def record_dtype(module, inputs, output):
        for layer_class, dtypes in dtypes_by_class.items():
            if isinstance(module, layer_class):
                dtypes.add(output.dtype)

    with torch.nn.modules.module.register_module_forward_hook(record_dtype):
        fit_briefly("hybrid", precision="bfloat16", variant=variant)
    assert dtypes_by_class[spectral.SpectralMap] == {torch.float32}
    assert torch.bfloat16 in dtypes_by_class[torch.nn.Linear]


def forecast_without_a_gpu(script, path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    program = f"import sys, numpy, zoo; path = sys.argv[1]; numpy.save(path + '.npy', {script})"
    subprocess.run([sys.executable, "-P", "-c", program, path], check=True)
    return np.load(f"{path}.npy")


@pytest.mark.parametrize("uses_real_gpu", [False, pytest.param(True, marks=pytest.mark.gpu)])
def test_a_model_saved_from_a_gpu_loads_where_there_is_none(uses_real_gpu, tmp_path, monkeypatch):
    gpu_arguments = {"accelerator": "gpu", "devices": [0]}
    model = fit_briefly("hybrid", pl_trainer_kwargs=gpu_arguments if uses_real_gpu else {"accelerator": "cpu"})
    expected = model.predict(6).values()
    if not uses_real_gpu:  # a GPU's files differ in their trainer arguments and tensor locations
        model.trainer_params.update(gpu_arguments)
        monkeypatch.setattr(torch.serialization, "location_tag", lambda storage: "cuda:0")
    model.save(tmp_path / "model")
    script = "zoo.model_class('hybrid').load(path).predict(6).values()"
    np.testing.assert_allclose(forecast_without_a_gpu(script, tmp_path / "model", monkeypatch), expected, atol=1e-3)


@pytest.mark.gpu
def test_a_forecaster_trained_on_a_gpu_predicts_where_there_is_none(csv, tmp_path, monkeypatch):
    result = zoo.forecast(csv, horizon=7, device="cuda", options={"epochs": 2}, out=tmp_path / "out")
    script = f"zoo.predict(path + '/model', {str(csv)!r}).forecast['forecast']"
    cpu_forecast = forecast_without_a_gpu(script, tmp_path / "out", monkeypatch)
    np.testing.assert_allclose(cpu_forecast, result.forecast["forecast"], atol=1e-2)


@pytest.mark.gpu
@pytest.mark.parametrize("name", NETWORKS)
def test_trains_on_the_gpu_and_agrees_with_the_cpu(name, tmp_path):
    devices = []
    callback = LambdaCallback(on_train_start=lambda _, module: devices.append(module.device.type))
    fit_briefly(name, pl_trainer_kwargs={"callbacks": [callback]})
    assert devices == ["cuda"]
    model = fit_briefly(name)
    model.save(tmp_path / "model")
    cpu_forecast = type(model).load(tmp_path / "model", pl_trainer_kwargs={"accelerator": "cpu"}).predict(6).values()
    [batch_forecast] = Subject(name).predict_points(DartsData([waves(2)]), [96], model)
    for values in (model.predict(6).values(), batch_forecast):
        np.testing.assert_allclose(values, cpu_forecast, atol=5e-3)
