import pytest
import torch
from torch import nn

from zoo.modeling.neural.precision import autocast_to_bfloat16, use_tensorfloat32


@pytest.mark.parametrize("layer_class", [nn.RNN, nn.GRU, nn.LSTM])
def test_a_recurrent_layer_leaves_autocast_and_the_next_layer_returns_to_it(layer_class):
    before, recurrent, after = network = nn.ModuleList([nn.Linear(4, 4), layer_class(4, 4), nn.Linear(4, 4)])
    with autocast_to_bfloat16(network, torch.device("cpu")):
        hidden = before(torch.randn(5, 2, 4))
        states = recurrent(hidden)[0]
        assert (hidden.dtype, after(states).dtype) == (torch.bfloat16, torch.bfloat16)
    torch.testing.assert_close(states, recurrent(hidden.float())[0], rtol=0, atol=0)


def test_tensorfloat32_is_reset_after_an_error():
    previous_precision = torch.backends.cuda.matmul.fp32_precision
    with pytest.raises(ValueError, match=r"^tf32$"), use_tensorfloat32():
        raise ValueError(torch.backends.cuda.matmul.fp32_precision)
    assert torch.backends.cuda.matmul.fp32_precision == previous_precision
