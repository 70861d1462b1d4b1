import pytest
import torch

from zoo.nn.batch_norm import TokenBatchNorm
from zoo.nn.revin import RevIN


@pytest.mark.parametrize("affine", [False, True])
@pytest.mark.parametrize("subtract_last", [False, True])
def test_revin_undoes_itself_even_on_a_constant_channel(affine, subtract_last):
    revin, x = RevIN(2, affine, subtract_last), torch.cat([torch.randn(4, 9, 1), torch.full((4, 9, 1), 7)], 2)
    for parameter in revin.parameters():
        parameter.data.uniform_(0.5, 2)
    torch.testing.assert_close(revin(x, lambda z: z), x)


def test_batch_norm_takes_a_lone_token_in_training():
    norm, token = TokenBatchNorm(3), torch.randn(1, 1, 3)
    norm(5 + torch.randn(8, 3))
    assert torch.equal(norm(token), norm.eval()(token))
