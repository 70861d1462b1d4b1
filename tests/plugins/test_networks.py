import pytest
import torch

from zoo.nn.losses import compute_multiscale_loss
from zoo.nn.network import Shape, index_by_scale
from zoo.registry import registry

NARROW = {"width": 8, "heads": 2, "ff_width": 8}
MULTISCALE = [
    ("scaleformer", "default", {}),
    ("scaleformer", "default", {"backbone": "patchtst"}),
    ("scaleformer", "paper", {**NARROW, "wavelet_groups": 1}),
    ("scaleformer", "paper", {**NARROW, "variant": "fourier", "mode_selection": "random"}),
    ("scaleformer", "paper", {**NARROW, "backbone": "patchtst"}),
    ("hybrid", "default", {}),
    ("hybrid", "paper", {**NARROW, "wavelet_groups": 1, "front_width": 16}),
]
ALL = [
    *MULTISCALE,
    ("patchtst", "default", {"decomposition": True, "individual": True, "revin_affine": True}),
    ("fedformer", "default", {"moving_average": (3, 8)}),
    ("fedformer", "default", {"variant": "wavelet"}),
]


def build_network(name, preset, values, lookback=32, horizon=12, channels=3, dataset=None):
    spec = registry().get(name)
    return spec.load()(Shape(lookback, horizon, channels, 4), spec.configure(values, preset, dataset))


def draw_inputs(lookback=32, horizon=12):
    return torch.randn(2, lookback, 3, dtype=torch.float64), torch.rand(2, lookback + horizon, 4, dtype=torch.float64)


@pytest.mark.parametrize(
    ("name", "values", "dataset", "lookback", "horizon", "count"),
    [
        ("patchtst", {}, None, 336, 96, 921_184),
        ("patchtst", {}, None, 336, 720, 4_276_432),
        ("patchtst", {}, None, 512, 96, 1_194_336),
        ("patchtst", {"revin_affine": True}, None, 336, 96, 921_184 + 2 * 7),
        ("patchtst", {}, "etth1", 336, 96, 81_728),
        ("patchtst", {}, "ili", 104, 24, 33_400),
        ("fedformer", {}, None, 96, 96, 20_231_687),
        ("fedformer", {}, None, 96, 720, 20_231_687),
        ("fedformer", {"variant": "wavelet"}, None, 96, 96, 212_912_279),
        ("scaleformer", {"variant": "fourier"}, None, 96, 96, 20_234_247),
        ("scaleformer", {}, None, 96, 96, 212_914_839),
        ("scaleformer", {}, "ili", 32, 24, 168_874_647),
        ("hybrid", {}, None, 96, 96, 213_331_063),
        ("hybrid", {}, "ili", 32, 24, 168_874_647 + 284_064),
    ],
)
def test_published_parameter_counts(name, values, dataset, lookback, horizon, count, monkeypatch):
    monkeypatch.setattr(torch.Tensor, "uniform_", lambda tensor, *_, **__: tensor)  # untouched memory costs nothing
    network = build_network(name, "paper", values, lookback, horizon, 7, dataset)
    assert sum(parameter.numel() for parameter in network.parameters()) == count


@pytest.mark.parametrize("model", ALL, ids=str)
@pytest.mark.parametrize(("lookback", "horizon"), [(90, 31), (31, 90), (36, 60), (30, 7), (40, 1), (2, 3), (1, 1)])
def test_any_lengths_give_exactly_the_horizon(model, lookback, horizon):
    forecasts = index_by_scale(build_network(*model, lookback, horizon).double()(*draw_inputs(lookback, horizon)))
    for scale, forecast in forecasts.items():
        assert forecast.shape == (2, -(-horizon // scale), 3)
        assert forecast.isfinite().all()
    assert 1 in forecasts


@pytest.mark.parametrize("model", ALL, ids=str)
def test_every_parameter_is_in_the_loss_and_inputs_are_left_alone(model):
    network, (x, calendar) = build_network(*model).double(), draw_inputs()
    before = x.clone()
    compute_multiscale_loss(
        index_by_scale(network(x, calendar)), torch.randn(2, 12, 3), None, torch.sub
    ).square().backward()
    assert [name for name, parameter in network.named_parameters() if parameter.grad is None] == []
    assert torch.equal(x, before)


@pytest.mark.parametrize("model", MULTISCALE, ids=str)
def test_a_constant_added_to_a_channel_is_added_at_every_scale(model):
    network, (x, calendar), level = build_network(*model).double().eval(), draw_inputs(), torch.tensor([5, -2, 0.5])
    moved = network(x + level, calendar)
    torch.testing.assert_close(moved, {scale: y + level for scale, y in network(x, calendar).items()})


@pytest.mark.parametrize("model", MULTISCALE, ids=str)
def test_no_gradient_flows_from_the_finest_scale_to_a_coarser_one(model):
    network, outputs = build_network(*model).double(), []
    loop = getattr(network, "refine", network)
    loop.backbone.register_forward_hook(lambda _, __, output: outputs.append(output))
    *coarser, finest = torch.autograd.grad(network(*draw_inputs())[1].sum(), outputs, allow_unused=True)
    assert coarser == [None] * (len(loop.scales) - 1) != []
    assert finest.any()


@pytest.mark.parametrize(("values", "minimum", "maximum"), [({}, 0.3, 10), ({"preset": "paper"}, 0, 0.003)])
def test_a_zero_mean_change_of_the_front_end_moves_only_the_default_hybrid(values, minimum, maximum):
    sizes = {"width": 128, "ff_width": 8, "wavelet_groups": 1} if values else {}
    network, (x, calendar) = (
        build_network("hybrid", values.get("preset", "default"), sizes).double().eval(),
        draw_inputs(),
    )
    before = network(x, calendar)[1]

    def add_zigzag(_, __, output):  # zero mean over the whole, and over every block of two steps
        return output + (-1) ** torch.arange(output.shape[1])[:, None]

    network.front_end.register_forward_hook(add_zigzag)
    assert minimum < (network(x, calendar)[1] - before).abs().mean() < maximum
