import pytest
import torch
from torch import nn

from zoo.nn.recurrent import Float32GRU, Float32LSTM, Float32RNN


@pytest.mark.parametrize(("guarded", "plain"), [(Float32LSTM, nn.LSTM), (Float32GRU, nn.GRU), (Float32RNN, nn.RNN)])
def test_recurrent_layers_compute_in_float32_under_autocast(guarded, plain):
    layer, x, hidden = guarded(3, 5), torch.randn(6, 4, 3).bfloat16(), torch.randn(1, 4, 5).bfloat16()

    def build_state(tensor):
        return (tensor, tensor) if plain is nn.LSTM else tensor

    expected = plain.forward(layer, x.float(), build_state(hidden.float()))
    with torch.autocast("cpu", torch.bfloat16):
        torch.testing.assert_close(layer(x, build_state(hidden)), expected)
        torch.testing.assert_close(layer(input=x, hx=build_state(hidden)), expected)
