import math

import pytest
import torch
import torch.nn.functional as F

from zoo.errors import InputError
from zoo.nn.network import Shape, index_by_scale
from zoo.registry import registry
from zoo_transformers.autoformer import CrossCorrelation, mix_delays
from zoo_transformers.card import DualAttention, blend_heads, build_smoothing_matrix
from zoo_transformers.informer import Halving, SparseCore
from zoo_transformers.layers import LogitAdjustment
from zoo_transformers.pyraformer import Coarsen, build_adjacency, compute_level_sizes

NAMES = [
    *("transformer", "informer", "autoformer", "pyraformer", "crossformer", "nonstationary-transformer"),
    *("card", "itransformer", "linear", "nlinear", "dlinear"),
]
NARROW = {"width": 16, "ff_width": 8, "bottleneck": 4}
MODELS = [
    *((name, preset, {}) for name in NAMES for preset in ("default", "paper")),
    *(("scaleformer", "default", {"backbone": name}) for name in NAMES),
]


def build_network(name, preset="default", values=None, lookback=32, horizon=12, channels=3):
    spec, values = registry().get(name), values or {}
    narrow = {key: size for key, size in NARROW.items() if key in spec.options.widened(values).model_fields}
    return spec.load()(Shape(lookback, horizon, channels, 4), spec.configure({**narrow, **values}, preset))


def draw_leaf(*shape):
    return torch.randn(*shape, dtype=torch.float64, requires_grad=True)


def draw_inputs(lookback=32, horizon=12, batch=2, channels=3):
    return draw_leaf(batch, lookback, channels), torch.rand(batch, lookback + horizon, 4, dtype=torch.float64)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_any_lengths_train_even_on_one_window(model):
    for lookback, horizon, channels in [(45, 7, 3), (17, 40, 1), (16, 1, 2), (2, 3, 1), (1, 1, 1)]:
        network = build_network(*model, lookback, horizon, channels).double()
        forecast = index_by_scale(network(*draw_inputs(lookback, horizon, 1, channels)))[1]
        assert forecast.shape == (1, horizon, channels)
        assert forecast.isfinite().all()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_every_parameter_learns_under_mixed_precision(model):
    network, (x, calendar) = build_network(*model), draw_inputs()
    with torch.autocast("cpu", torch.bfloat16):
        forecasts = index_by_scale(network(x.float(), calendar.float()))
    sum(y.float().square().mean() for y in forecasts.values()).backward()
    assert [name for name, p in network.named_parameters() if p.grad is None or not p.grad.isfinite().all()] == []


@pytest.mark.parametrize("name", NAMES)
def test_no_tensor_is_tied_to_the_cpu(name):
    x, calendar = (part.float().to("meta") for part in draw_inputs())
    assert build_network(name, "paper").to("meta")(x, calendar).is_meta


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("name", NAMES)
def test_a_forecast_depends_on_its_newest_step_and_not_on_batch_mates_or_earlier_calls(name, preset):
    network, (x, calendar) = build_network(name, preset, lookback=37).double().eval(), draw_inputs(37, batch=3)
    together = network(x, calendar)
    torch.testing.assert_close(network(x[1:2], calendar[1:2]), together[1:2])
    assert torch.autograd.grad(together.square().sum(), x)[0][:, -1].all()


@pytest.mark.parametrize("name", ["transformer", "informer", "autoformer"])
def test_encoder_decoders_share_their_weights_between_scales(name):
    def size(scales):
        return sum(
            p.numel() for p in build_network("scaleformer", values={"backbone": name, "scales": scales}).parameters()
        )

    assert size((4, 2, 1)) == size((1,))


@pytest.mark.parametrize("name", ["transformer", "informer"])
def test_the_last_decoder_layer_may_skip_the_label(name, agree):
    body = build_network(name, values={"decoder_layers": 2}).double().eval().body
    memory, x = draw_leaf(32, 2, 16), draw_leaf(28, 2, 16)
    agree(body(memory, x, 12), body(memory, x)[-12:], [memory, x, *body.parameters()])


@pytest.mark.parametrize("causal", [False, True])
def test_the_sparse_core_follows_the_formula(causal, agree):
    n, core = 30, SparseCore(30, 2, causal).eval()
    q, k, v = (draw_leaf(2, 3, n, 4) for _ in range(3))
    sampled = torch.einsum("bhie,bhise->bhis", q, k[:, :, core.draws % n])
    measure = sampled.max(3).values - sampled.sum(3) / n
    active = measure.argsort(descending=True).argsort() < 2 * math.ceil(math.log(n))
    hidden = torch.ones(n, n).triu(1).bool() & causal
    full = (q @ k.mT / 2).masked_fill(hidden, -torch.inf).softmax(3) @ v
    plain = torch.where(active[..., None], full, v.cumsum(2) if causal else v.mean(2, keepdim=True))
    agree(core(q, k, v, None), plain, [q, k, v])


@pytest.mark.parametrize("n", [1, 7, 96])
def test_halving_pools_to_half_the_length(n, agree):
    block, x = Halving(4).double(), draw_leaf(n, 3, 4)
    plain = F.max_pool1d(block.mix(x).permute(1, 2, 0), 3, 2, 1).permute(2, 0, 1)
    assert len(plain) == math.ceil(n / 2)
    agree(block(x), plain, [x])


@pytest.mark.parametrize("n", [2, 15, 16])
def test_delays_are_chosen_for_each_window_at_odd_lengths_too(n, agree):
    q, k, v = (draw_leaf(n, 3, 4) for _ in range(3))
    windows = []
    for b in range(3):
        correlation = torch.stack([(q[:, b].roll(-delay, 0) * k[:, b]).sum() / 4 for delay in range(n)])
        best, delays = correlation.topk(int(3 * math.log(n)))
        windows.append(sum(w * v[:, b].roll(-int(d), 0) for w, d in zip(best.softmax(0), delays, strict=True)))
    agree(mix_delays(q, k, v, 3), torch.stack(windows, 1), [q, k, v])


def test_a_long_memory_keeps_its_newest_steps():
    core, memory = CrossCorrelation(5, 9, registry().get("autoformer").configure({})), draw_leaf(9, 1, 2)
    [gradient] = torch.autograd.grad(core(draw_leaf(5, 1, 2), memory, *[torch.clone] * 4).square().sum(), memory)
    assert gradient.flatten(1).any(1).tolist() == [False] * 4 + [True] * 5


def test_the_non_stationary_transformer_sees_the_level_and_survives_a_huge_one():
    network, (x, calendar) = build_network("nonstationary-transformer").eval(), (part.float() for part in draw_inputs())
    assert (network(x + 10, calendar) - 10 - network(x, calendar)).abs().max() > 1e-3
    assert all(network(x * gain, calendar).isfinite().all() for gain in (1e6, -1e6, 0))


def test_the_pyramid_links_neighbours_and_gives_leftovers_to_the_last_parent():
    assert compute_level_sizes(97, (4, 4, 4)) == [97, 24, 6, 1]
    assert compute_level_sizes(37, (4, 4, 4)) == [37, 9, 2]
    seen = [row.nonzero().flatten().tolist() for row in build_adjacency([5, 2, 1], (2, 2), 1)]
    assert seen[:5] == [[0, 1, 5], [0, 1, 2, 5], [1, 2, 3, 6], [2, 3, 4, 6], [3, 4, 6]]
    assert seen[5:] == [[0, 1, 5, 6, 7], [2, 3, 4, 5, 6, 7], [5, 6, 7]]


def test_coarsening_is_a_strided_convolution(agree):
    block, x = Coarsen(4, 3).double(), draw_leaf(11, 2, 4)
    kernel = block.mix[0].weight.unflatten(1, (3, 4)).mT
    agree(block(x), block.mix[1:](F.conv1d(x.permute(1, 2, 0), kernel, stride=3).permute(2, 0, 1).contiguous()), [x])


def test_pruning_the_pyramid_changes_nothing(agree):
    network = build_network("pyraformer", values={"layers": 3, "strides": (3, 2)}).double().eval()
    x, calendar = draw_inputs()
    nodes, bias = (
        network.norm(network.build_pyramid(x, calendar)),
        build_adjacency([33, 11, 5], (3, 2), 1).double().log(),
    )
    assert len(network.reachable) < len(nodes)
    for pruned in network.layers:
        nodes = pruned.layer(nodes, nodes, LogitAdjustment(bias=bias))
    plain = network.head(torch.cat([nodes[32], nodes[43], nodes[48]], 1)).view(2, 12, 3)
    agree(network(x, calendar), plain, [x, *network.parameters()])


def test_crossformer_pads_the_oldest_segment():
    network = build_network("crossformer", values={"patch_len": 3}, lookback=4, channels=1)
    assert network.split_segments(torch.arange(4.0).view(1, 4, 1)).flatten(1).tolist() == [[0, 0, 0], [1, 2, 3]]


def test_crossformers_first_decoder_state_may_be_shared_by_the_batch(agree):
    network, memory = build_network("crossformer", values={"patch_len": 4}).double().eval(), draw_leaf(5, 3, 2, 16)
    level, start = network.decoder[0], network.start
    agree(level(start, memory)[1], level(start.repeat(1, 1, 2, 1), memory)[1], [memory, *level.parameters(), start])


def test_crossformer_has_routers_for_each_position():
    stage = build_network("crossformer", values={"patch_len": 4}).double().eval().decoder[0].two_stage
    [gradient] = torch.autograd.grad((stage(draw_leaf(3, 3, 2, 16))[1] ** 3).sum(), stage.routers)
    assert gradient.any(2).any(0).tolist() == [False, True, False]


def smooth_reference(a, alpha):
    rows = [a[0]]
    for row in a[1:]:
        rows.append(alpha * row + (1 - alpha) * rows[-1])
    return torch.stack(rows)


@pytest.mark.parametrize("alpha", [0.3, 1])
def test_smoothing_reaches_every_row(alpha):
    a = draw_leaf(300, 2)
    torch.testing.assert_close(build_smoothing_matrix(a, 300, alpha) @ a, smooth_reference(a, alpha))


@pytest.mark.parametrize("size", [1, 2, 4])
def test_blending_follows_the_formula(size):
    x = draw_leaf(1, 4, 5, 3)
    listed = x.view(20, 3)
    rows = [[listed[(g * 5 + i) * size + j] for j in range(size) for g in range(4 // size)] for i in range(5)]
    assert torch.equal(blend_heads(x, size)[:, 0], torch.stack([torch.cat(row) for row in rows]))


@pytest.mark.parametrize(("rank", "sharp"), [(None, True), (3, False)])
def test_cards_dual_attention_follows_the_formula(rank, sharp, agree):
    options = registry().get("card").configure({"width": 8, "heads": 2, "sharp_attention": sharp})
    dual, z, power = DualAttention(options, rank).double().eval(), draw_leaf(5, 1, 8), 0.5 if sharp else -0.5
    along, between = [], []
    for q, k, v in zip(*(p(z[:, 0]).chunk(2, 1) for p in (dual.query, dual.key, dual.value)), strict=True):
        keys = dual.summaries[0](k).softmax(1).T @ k if rank else k
        values = dual.summaries[1](v).softmax(1).T @ v if rank else v
        along.append((4**power * smooth_reference(q, 0.5) @ smooth_reference(keys, 0.5).T).softmax(1) @ values)
        between.append(v @ (5**power * q.T @ k).softmax(1).T)
    first, second = (blend_heads(torch.stack(heads)[None], 2) for heads in (along, between))
    agree(dual(z), dual.norm(z + dual.branches[0](first) + dual.branches[1](second)), [z, *dual.parameters()])


def test_itransformer_ignores_the_order_of_channels_and_need_not_update_the_calendar(agree):
    network, (x, calendar) = build_network("itransformer").double().eval(), draw_inputs()
    tokens = network.embed(torch.cat([x, calendar[:, :32]], 2).permute(2, 0, 1))
    for layer in network.layers:
        tokens = layer(tokens, tokens)
    agree(network(x, calendar), network.head(tokens)[:3].permute(1, 2, 0), [x, *network.parameters()])
    torch.testing.assert_close(network(x.flip(2), calendar), network(x, calendar).flip(2))


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("informer", {"width": 30, "heads": 4}, "heads=4 must divide"),
        ("pyraformer", {"width": 30, "heads": 4}, "heads=4 must divide"),
        ("card", {"heads": 4, "blend": 3}, "blend=3 must divide"),
        ("linear", {"individual": True, "per_channel": True}, "per_channel must be off"),
    ],
)
def test_impossible_options_are_refused(name, values, message):
    with pytest.raises(InputError, match=message):
        registry().get(name).configure(values)
