import pytest
import torch
import torch.nn.functional as F

from zoo.nn import dense
from zoo.nn.network import Shape
from zoo_patchtst import attention, chunked_attention
from zoo_patchtst.backbone import IndividualHeads, PatchTST
from zoo_patchtst.layout import PatchTSTLayout


def build_network(**layout):
    return PatchTST(Shape(40, 7, 3), PatchTSTLayout(**{"patch_len": 8, "layers": 3, "dropout": 0, **layout})).double()


def run_reference_patchtst(model, x, heads, residual):
    """The published description, step by step, with residual attention as attention on joined features."""
    mean, spread = x.mean(1, keepdim=True).detach(), (x.var(1, correction=0, keepdim=True) + 1e-5).sqrt().detach()
    z = F.pad(((x - mean) / spread).mT, (0, 4), "replicate")
    u = model.embed(torch.stack([z[..., 4 * j : 4 * j + 8] for j in range(10)], 2).flatten(0, 1)) + model.position
    queries, keys = [], []

    def norm(layer, u):
        return F.batch_norm(u.mT, None, None, layer.weight, layer.bias, training=True).mT

    for layer in model.layers:
        q, k, v = (t.unflatten(2, (heads, -1)).transpose(1, 2) for t in layer.attention.qkv(u).chunk(3, 2))
        queries, keys = ([*queries, q], [*keys, k]) if residual else ([q], [k])
        weights = (torch.cat(queries, 3) @ torch.cat(keys, 3).mT / q.shape[3] ** 0.5).softmax(3)
        u = norm(layer.attention_norm, u + layer.attention.out((weights @ v).transpose(1, 2).flatten(2)))
        u = norm(layer.norm, u + layer.feed_forward.contract(F.gelu(layer.feed_forward.expand(u))))
    return model.head(u.reshape(len(x), 3, -1)).mT * spread + mean


@pytest.fixture(params=["plain", "chunked"])
def attention_path(request, monkeypatch):
    """Select each attention path. A chunk is 7 matrices per thread, so the last of a batch's chunks is partial."""
    monkeypatch.setattr(attention, "_MIN_CHUNKED_SCORES", 0 if request.param == "chunked" else float("inf"))
    monkeypatch.setattr(chunked_attention, "_CHUNK_SCORES_PER_THREAD", 700)


@pytest.mark.parametrize("residual", [True, False])
def test_equals_the_plain_formula(attention_path, residual, agree):
    model, x = (
        build_network(residual_attention=residual),
        torch.randn(5, 40, 3, dtype=torch.float64, requires_grad=True),
    )
    agree(model(x), run_reference_patchtst(model, x, 4, residual), [x, *model.parameters()])


@pytest.mark.parametrize("key_bias", [-100, 100])
def test_scores_beyond_the_range_of_exp_equal_the_plain_formula(attention_path, key_bias, agree):
    model, x = build_network(), torch.randn(5, 40, 3, dtype=torch.float64, requires_grad=True)
    with torch.no_grad():
        query_biases, key_biases, _ = model.layers[0].attention.qkv.bias.chunk(3)
        query_biases.fill_(10)
        key_biases.fill_(key_bias)  # scores near ±2000
    agree(model(x), run_reference_patchtst(model, x, 4, True), [x, *model.parameters()], 1e-7)


def test_a_forecast_without_gradients_equals_the_plain_formula(attention_path):
    model, x = build_network(), torch.randn(5, 40, 3, dtype=torch.float64)
    with torch.inference_mode():
        torch.testing.assert_close(model(x), run_reference_patchtst(model, x, 4, True))


def test_equals_the_plain_formula_with_onednn_products(attention_path, monkeypatch, agree):
    monkeypatch.setattr(dense, "_ONEDNN", torch.backends.mkldnn.is_available())
    monkeypatch.setattr(dense, "_MIN_MULTIPLICATIONS", 0)
    model, x = build_network().float(), torch.randn(5, 40, 3, requires_grad=True)
    agree(model(x), run_reference_patchtst(model, x, 4, True), [x, *model.parameters()], 1e-3)


def test_bfloat16_autocast_approximates_the_float32_gradient(attention_path):
    model, x = build_network().float(), torch.randn(5, 40, 3)

    def compute_gradient(use_autocast):
        with torch.autocast("cpu", torch.bfloat16, enabled=use_autocast):
            loss = model(x).square().mean()
        return torch.autograd.grad(loss, model.layers[0].attention.qkv.weight)[0]

    expected = compute_gradient(False)
    assert 0 < (compute_gradient(True) - expected).norm() < 0.05 * expected.norm()


def test_forecast_follows_units_and_channels_stay_apart():
    model, x = build_network().eval(), torch.randn(2, 40, 3, dtype=torch.float64)
    forecast = model(x)
    torch.testing.assert_close(model(3 * x + 5), 3 * forecast + 5, atol=1e-3, rtol=0)
    torch.testing.assert_close(model(x[..., [2, 0, 1]]), forecast[..., [2, 0, 1]])
    x[..., 0] = torch.randn(2, 40)
    torch.testing.assert_close(model(x)[..., 1:], forecast[..., 1:])


def test_individual_heads_equal_a_loop(agree):
    heads, x = IndividualHeads(3, 5, 4).double(), torch.randn(2, 3, 5, dtype=torch.float64)
    plain = torch.stack([x[:, c] @ heads.weight[c] + heads.bias[c] for c in range(3)], 1)
    agree(heads(x), plain, heads.parameters())
