"""What only a real GPU can show: its kernels, cuDNN and mixed precision."""

import numpy as np
import pytest
import torch
from torch import nn

import zoo
from zoo.options.training import NeuralOptions

pytestmark = pytest.mark.gpu
NETWORKS = [spec.name for spec in zoo.models() if issubclass(spec.options, NeuralOptions)]


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_trains_the_same_with_and_without_graphs(name, precision, fit_both_ways):
    tolerance = 2e-3 if precision == "float32" else 3e-2  # some backward kernels add in a nondeterministic order
    fit = fit_both_ways(name, tolerance, precision=precision, epochs=3)
    assert (fit.graphs.training.eager_reason, fit.graphs.training.replay_count) == (None, 8)
    assert fit.sync_counts["training"] == 0


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hybrid", {"variant": "wavelet", "wavelet_groups": 16, "loss": "adaptive", "calendar": True}),
        ("lstm", {"layers": 2, "dropout": 0.2}),
        ("rnn", {"cell": "gru"}),
        ("patchtst", {"pretrain_steps": 3, "head_epochs": 1, "patch_len": 4, "stride": 4}),
    ],
)
def test_other_architectures_train_the_same_with_and_without_graphs(name, options, fit_both_ways):
    training = fit_both_ways(name, 2e-3, **options).graphs.training
    assert (training.eager_reason, training.replay_count > 0) == (None, True)


class Recurrent(nn.Module):
    """A third-party network with torch's own LSTM."""

    def __init__(self, shape, options):
        super().__init__()
        self.lstm, self.head = nn.LSTM(shape.channels, 8, batch_first=True), nn.Linear(8, shape.channels)
        self.horizon = shape.horizon

    def forward(self, x, calendar):
        return self.head(self.lstm(x)[0][:, -self.horizon :])


@pytest.mark.parametrize("model", ["lstm", "rnn", "deepar", "tft", Recurrent])
def test_recurrent_layers_stay_in_float32_under_mixed_precision(model, fit_model):
    recurrent_types, other_types = set(), set()

    def record_type(layer, inputs, output):
        if isinstance(layer, nn.RNNBase):
            recurrent_types.add(output[0].dtype)
        elif isinstance(layer, nn.Linear):
            other_types.add(output.dtype)

    with nn.modules.module.register_module_forward_hook(record_type):
        fit_model(model, precision="bfloat16", epochs=1)
    assert recurrent_types == {torch.float32}
    assert torch.bfloat16 in other_types


def test_a_tft_forecast_is_explained(csv, tmp_path):
    result = zoo.forecast(csv, horizon=7, model="tft", device="cuda", options={"epochs": 2}, out=tmp_path / "out")
    assert np.isfinite(result.forecast["forecast"]).all()
    explanation = zoo.explain(tmp_path / "out/model", csv, device="cuda")
    np.testing.assert_allclose(explanation.variables["encoder"].sum(axis=1), 1, atol=1e-4)


def test_tensorfloat32_applies_to_training_only(fit_model, fit_both_ways):
    previous_precision = torch.backends.cuda.matmul.fp32_precision
    reduced = fit_both_ways("nbeats", 2e-3, precision="tensorfloat32")
    assert 0 < np.abs(reduced.losses - fit_model("nbeats").losses).max() < 0.05
    assert torch.backends.cuda.matmul.fp32_precision == previous_precision


def test_a_study_with_default_workers_shares_the_gpu(frame):
    study = zoo.tune("dlinear", frame, horizons=7, trials=4, seeds=1, device="cuda", prune=False, options={"epochs": 2})
    assert [trial.state.name for trial in study.trials] == ["COMPLETE"] * 4
