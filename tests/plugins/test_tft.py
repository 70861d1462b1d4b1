"""The TFT's quicker layers against Darts' own, in float64."""

import pytest
import torch
from darts.utils.torch import MonteCarloDropout

from zoo.nn.dropout import Dropout
from zoo.nn.network import Covariates, Shape
from zoo_tft import network
from zoo_tft.network import TFT
from zoo_tft.options import TFTOptions
from zoo_tft.selection import VariableSelection

RICH = Shape(7, 4, 2, calendar=1, past=1, future=(3, 0), static=(3, 0), outputs=3)
BARE = Shape(7, 4, 1, outputs=3)  # the decoder has one variable
WEIGHTS = "_attn_out_weights", "_static_covariate_var", "_encoder_sparse_weights", "_decoder_sparse_weights"


@pytest.fixture
def build_pair(monkeypatch):
    def build_network(shape, **options):
        options = TFTOptions(**{"width": 6, "heads": 2, "continuous_width": 4, "quantiles": (0.1, 0.5, 0.9), **options})
        fast = TFT(shape, options).double()
        monkeypatch.setattr(network, "LAYER_REPLACEMENTS", {})
        plain = TFT(shape, options).double()
        assert isinstance(fast.darts.encoder_vsn, VariableSelection)
        assert not isinstance(plain.darts.encoder_vsn, VariableSelection)
        for parameter in fast.parameters():
            parameter.data.normal_(0, 0.5)  # biases and masks start at zero
        plain.load_state_dict(fast.state_dict(keep_vars=True), assign=True)  # the very same tensors
        return fast, plain

    return build_network


def draw_inputs(shape):
    def draw_columns(*sizes):
        return (3 * torch.rand(5, *sizes, dtype=torch.float64)).requires_grad_()

    side_inputs = draw_columns(7, shape.past), draw_columns(11, len(shape.future)), draw_columns(len(shape.static))
    return draw_columns(7, shape.channels), Covariates(*side_inputs, draw_columns(11, shape.calendar))


def find_used_indices(output, tensors):
    gradients = torch.autograd.grad(output.sum(), tensors, retain_graph=True, allow_unused=True)
    return [index for index, gradient in enumerate(gradients) if gradient is not None]


@pytest.mark.parametrize("interpolate", [False, True])
@pytest.mark.parametrize(
    ("shape", "options"),
    [
        (RICH, {}),
        (BARE, {"heads": 1}),
        (RICH, {"continuous_width": 6, "layers": 2}),  # no skip connection is resized
        (RICH, {"continuous_width": 1, "width": 7, "heads": 7}),
        (RICH, {"continuous_width": 20}),
    ],
)
def test_forecasts_gradients_and_weights_equal_darts(shape, options, interpolate, build_pair, agree):
    fast, plain = build_pair(shape, interpolate=interpolate, dropout=0, **options)
    x, covariates = draw_inputs(shape)
    actual, expected, tensors = fast(x, covariates), plain(x, covariates), [x, *covariates, *fast.parameters()]
    assert find_used_indices(actual, tensors) == find_used_indices(expected, tensors)
    agree(actual, expected, [tensors[index] for index in find_used_indices(expected, tensors)], 1e-7)
    for name in WEIGHTS:
        torch.testing.assert_close(getattr(fast.darts, name), getattr(plain.darts, name), check_dtype=False)


def test_dropout_acts_where_it_does_in_darts(build_pair, monkeypatch):
    fast, plain = build_pair(RICH, dropout=0.5)
    monkeypatch.setattr(Dropout, "forward", lambda self, x: x.sin())  # any fixed function shows its place
    assert not any(isinstance(module, MonteCarloDropout) for module in plain.modules())
    x, covariates = draw_inputs(RICH)
    torch.testing.assert_close(fast(x, covariates), plain(x, covariates))


def test_an_explanation_has_a_share_for_each_column_and_avoids_cudnn_for_its_gradients():
    tft, (x, covariates) = TFT(RICH, TFTOptions(quantiles=(0.1, 0.9))).double().eval(), draw_inputs(RICH)
    cudnn_by_grad_mode = {}

    def run_forecast():
        cudnn_by_grad_mode[torch.is_grad_enabled()] = torch.backends.cudnn.enabled
        return tft(x, covariates)[..., 1]

    effects, weights, attention = tft.explain_inputs(run_forecast)
    assert cudnn_by_grad_mode == {True: False, False: True}
    assert attention.shape == (5, 7)
    for shares in (effects, weights):
        assert {part: values.shape[1] for part, values in shares.items()} == {"static": 2, "encoder": 7, "decoder": 4}
        assert all(values.sum(1) == pytest.approx(1) for values in shares.values())
