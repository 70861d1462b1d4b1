import pytest
import torch
import torch.nn.functional as F

from zoo.nn import dense
from zoo.nn.dense import FeedForward, linear
from zoo.nn.dropout import Dropout
from zoo.nn.embedding import CircularConv, build_sinusoids


@pytest.fixture
def use_onednn(monkeypatch):
    """Take the oneDNN path even on a processor where it is not the faster one."""
    monkeypatch.setattr(dense, "_ONEDNN", torch.backends.mkldnn.is_available())


@pytest.mark.parametrize("outputs", [32, 400])
@pytest.mark.parametrize("layout", [torch.clone, lambda t: t.mT.contiguous().mT, lambda t: t.repeat(1, 1, 2)[..., ::2]])
def test_a_large_product_equals_the_plain_one_in_any_layout(use_onednn, agree, outputs, layout):
    x, weight, bias = (torch.randn(s, requires_grad=True) for s in [(1, 1200, 64), (1, outputs, 64), (outputs,)])
    fast, plain = (product(layout(x), layout(weight)[0], bias) for product in (linear, F.linear))
    agree(fast, plain, [x, weight, bias], 1e-3)
    fast.relu_()  # layers may work in place
    sum_gradients = (torch.autograd.grad(product(x, weight[0]).sum(), [x, weight]) for product in (linear, F.linear))
    torch.testing.assert_close(*sum_gradients, rtol=1e-3, atol=1e-3)


def test_a_large_product_has_second_derivatives(use_onednn, agree):
    x, weight = (torch.randn(shape, requires_grad=True) for shape in [(1200, 64), (64, 64)])
    losses = (product(x, weight).square().mean() for product in (linear, F.linear))
    agree(*(torch.autograd.grad(loss, weight, create_graph=True)[0] for loss in losses), [x, weight], 1e-4)


def test_feed_forward_with_the_dropout_scale_folded_equals_the_plain_one(agree):
    block, x = FeedForward(4, 16, 0.3).double(), torch.randn(9, 4, dtype=torch.float64, requires_grad=True)
    torch.manual_seed(1)
    fast = block(x)
    torch.manual_seed(1)
    agree(fast, block.contract(block.drop(F.gelu(block.expand(x)))), [x, *block.parameters()])


@pytest.mark.parametrize("training", [True, False])
def test_dropout_with_a_residual_equals_the_plain_sum(agree, training):
    drop = Dropout(0.3).train(training)
    residual, x = (torch.randn(9, 4, dtype=torch.float64, requires_grad=True) for _ in range(2))
    torch.manual_seed(1)
    fused = drop.add(residual, x)
    torch.manual_seed(1)
    agree(fused, residual + drop(x), [residual, x])


@pytest.mark.parametrize("rate", [0.002, 0.05, 0.3, 0.9])
def test_dropout_has_its_rate_and_keeps_the_mean(rate):
    dropped = Dropout(rate)(torch.ones(1_000_003))
    assert (dropped == 0).float().mean().item() == pytest.approx(rate, abs=0.003)
    assert dropped.mean().item() == pytest.approx(1, abs=0.01)


def test_dropout_masks_are_fresh_follow_the_seed_and_stop_in_evaluation():
    drop, x = Dropout(0.5), torch.ones(100)
    first, second = drop(x), drop(x)
    torch.manual_seed(0)
    assert torch.equal(drop(x), first)
    assert not torch.equal(first, second)
    assert torch.equal(drop.eval()(x), x)


@pytest.mark.parametrize(("inputs", "outputs"), [(3, 8), (8, 3)])
def test_circular_convolution_equals_torchs(inputs, outputs, agree):
    conv, x = CircularConv(inputs, outputs).double(), torch.randn(7, 2, inputs, dtype=torch.float64, requires_grad=True)
    plain = F.conv1d(F.pad(x.permute(1, 2, 0), (1, 1), "circular"), conv.weight.mT).permute(2, 0, 1)
    agree(conv(x), plain, [x, conv.weight])


def test_sinusoids_count_original_steps():
    angle = torch.tensor([8, 8 / 100])  # token 1 at scale 4, width 4
    expected = torch.stack([angle.sin(), angle.cos()], 1).flatten()
    torch.testing.assert_close(build_sinusoids(angle, 3, 4, 4)[1], expected)
