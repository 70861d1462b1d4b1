from types import SimpleNamespace

import pytest
import torch

from zoo.nn.dropout import Dropout
from zoo_transformers.layers import Attention, DecoderLayer, FullCore, LogitAdjustment, compute_attention

SIZES = SimpleNamespace(width=6, heads=2, ff_width=8, dropout=0, attention_dropout=0)


def draw_leaf(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def test_steered_attention_follows_the_formula(agree):
    layer, x, memory, gain, bias = (
        Attention(SIZES).double(),
        draw_leaf(4, 3, 6),
        draw_leaf(5, 3, 6),
        draw_leaf(3, 1),
        draw_leaf(3, 1, 1, 5),
    )
    q, k, v = (part.unflatten(2, (2, 3)) for part in (layer.query(x), layer.key(memory), layer.value(memory)))
    logits = gain[..., None, None] * torch.einsum("ibhe,jbhe->bhij", q, k) / 3**0.5 + bias
    plain = layer.out(torch.einsum("bhij,jbhe->ibhe", logits.softmax(3), v).flatten(2))
    agree(layer(x, memory, LogitAdjustment(gain, bias)), plain, [x, memory, gain, bias, *layer.parameters()])


@pytest.mark.parametrize("scale", [None, 2.0])
def test_dropout_acts_on_the_attention_weights(agree, scale):
    q, k, v, bias, drop = (
        draw_leaf(3, 2, 4, 3),
        draw_leaf(3, 2, 5, 3),
        draw_leaf(3, 2, 5, 3),
        draw_leaf(4, 5),
        Dropout(0.5),
    )
    torch.manual_seed(1)
    fast = compute_attention(q, k, v, drop, bias, scale)
    torch.manual_seed(1)
    agree(fast, drop((q @ k.mT * (scale or 3**-0.5) + bias).softmax(3)) @ v, [q, k, v, bias])


def test_queries_projected_once_serve_the_whole_batch(agree):
    layer, x, memory = Attention(SIZES).double(), draw_leaf(4, 2, 6), draw_leaf(5, 6, 6)
    agree(layer(x, memory), layer(x.repeat_interleave(3, 1), memory), [x, memory])


def test_a_decoder_layer_is_causal_and_can_skip_its_oldest_steps(agree):
    layer, x, memory = DecoderLayer(SIZES, FullCore(0, causal=True)).double(), draw_leaf(7, 2, 6), draw_leaf(5, 2, 6)
    whole = layer(x, memory, 7)
    agree(layer(x, memory, 3), whole[-3:], [x, memory, *layer.parameters()])
    [gradient] = torch.autograd.grad((whole[3] ** 3).sum(), x)
    assert gradient.flatten(1).any(1).tolist() == [True] * 4 + [False] * 3
