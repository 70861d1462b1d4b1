"""The Fourier and wavelet cores against loops over torch's FFT, in float64."""

import math

import numpy as np
import pytest
import torch
from torch.fft import irfft, rfft

from zoo.nn.dense import Linear
from zoo.nn.forward_cache import open_forward_cache
from zoo_fedformer import spectral, wavelet
from zoo_fedformer.fourier import FourierCross, FourierSelf
from zoo_fedformer.options import FEDformerLayout
from zoo_fedformer.spectral import compute_dft, compute_inverse_dft

WIDTH, HEADS = 8, 2
DOUBLE = torch.zeros((), dtype=torch.float64)


def build_core(cls, *lengths, **layout):
    built = cls(
        *lengths, FEDformerLayout(width=WIDTH, heads=HEADS, **{"modes": 5, "wavelet_groups": 2, **layout})
    ).double()
    for parameter in built.parameters():
        parameter.data.normal_(0, 0.2)  # the spectral weights start too small to show a fault
    return built


def build_projections(count):
    return [Linear(WIDTH, WIDTH).double() for _ in range(count)]


def draw_signal(n, features=WIDTH):
    return (0.2 * torch.randn(n, 3, features, dtype=torch.float64)).requires_grad_()


def list_parameters(*modules):
    return [parameter for module in modules for parameter in module.parameters()]


def get_complex_matrices(spectral_map):
    return torch.complex(*spectral_map.weight.chunk(2, 3))  # [bins, h, E, E]


def invert_bins(by_bin, like):
    zero = torch.zeros_like(rfft(like, dim=0)[0])
    return irfft(torch.stack([by_bin.get(f, zero) for f in range(len(like) // 2 + 1)]), len(like), dim=0)


def multiply_heads(row, matrix):
    return torch.einsum("bhe,heo->bho", row.unflatten(1, (len(matrix), -1)), matrix).flatten(1)


def attend_reference(q, k, activation):
    """On [bins, B, h, E]."""
    scores = torch.einsum("xbhe,ybhe->xybh", q, k)
    weights = scores.tanh() if activation == "tanh" else scores.abs().softmax(1) + 0j
    return torch.einsum("xybh,ybhe->xbhe", weights, k)


@pytest.mark.parametrize("n", [1, 2, 9, 16])
def test_matrix_dft_equals_the_fft(n, agree):
    x, bins = draw_signal(n), range(n // 2 + 1)
    agree(compute_dft(x, bins), torch.view_as_real(rfft(x, dim=0)).movedim(3, 1), [x])
    spectrum = torch.randn(len(bins), 2, 3, 4, dtype=torch.float64, requires_grad=True)
    agree(compute_inverse_dft(spectrum, n, bins), irfft(torch.complex(*spectrum.unbind(1)), n, dim=0), [spectrum])


@pytest.mark.parametrize("selection", ["low", "random"])
@pytest.mark.parametrize("n", [24, 13])  # at a coarser scale, only the bins that exist
def test_fourier_self_equals_a_loop_over_bins(selection, n, agree):
    block, (project_in, out), x = (
        build_core(FourierSelf, 24, mode_selection=selection),
        build_projections(2),
        draw_signal(n),
    )
    spectrum, weights = rfft(project_in(x), dim=0), get_complex_matrices(block.mix)
    by_bin = {f: multiply_heads(spectrum[f], weights[r]) for r, f in enumerate(block.modes.bins) if f < n // 2}
    agree(block(x, project_in, out), out(invert_bins(by_bin, x)), [x, *list_parameters(block, project_in, out)])


def test_fourier_self_commutes_with_shifts_and_removes_other_bins():
    block, (project_in, out), x = (
        build_core(FourierSelf, 24, mode_selection="random"),
        build_projections(2),
        draw_signal(24),
    )
    y = block(x, project_in, out)
    torch.testing.assert_close(block(x.roll(5, 0), project_in, out), y.roll(5, 0))
    present = rfft(y - out.bias, dim=0).abs().amax((1, 2)) > 1e-9
    assert tuple(present.nonzero()[:, 0].tolist()) == block.modes.bins


def test_a_fourier_core_with_no_bin_left_gives_zero():
    (project_in, out), x = build_projections(2), draw_signal(1)
    torch.testing.assert_close(build_core(FourierSelf, 24)(x, project_in, out), out(torch.zeros_like(x)))


@pytest.mark.parametrize("activation", ["tanh", "softmax"])
def test_fourier_cross_equals_a_loop_over_bins(activation, agree):
    block = build_core(FourierCross, 21, 14, mode_selection="random", cross_activation=activation, damp_cross=True)
    (query, key, out), x, memory = build_projections(3), draw_signal(21), draw_signal(14)
    q = rfft(query(x), dim=0)[list(block.query_modes.bins)].unflatten(2, (HEADS, -1))
    k = rfft(key(memory), dim=0)[list(block.key_modes.bins)].unflatten(2, (HEADS, -1))
    rows = zip(
        block.query_modes.bins,
        attend_reference(q, k, activation).flatten(2),
        get_complex_matrices(block.mix),
        strict=True,
    )
    plain = out(invert_bins({f: multiply_heads(row, matrix) / WIDTH**2 for f, row, matrix in rows}, x))
    agree(block(x, memory, query, key, out), plain, [x, memory, *list_parameters(block, query, key, out)])


@pytest.mark.parametrize("order", range(1, 9))
def test_filters_are_orthogonal_and_mirrored(order):
    omega, signs = wavelet.build_filters(DOUBLE, order), (-1.0) ** torch.arange(order)
    torch.testing.assert_close(omega @ omega.T, torch.eye(2 * order, dtype=torch.float64), atol=1e-12, rtol=0)
    torch.testing.assert_close(omega[:order, order:], signs[:, None] * signs * omega[:order, :order])
    z = draw_signal(6, 2 * order)
    smooth, detail = wavelet.split_level(z, order)
    torch.testing.assert_close(wavelet.merge_level(smooth, detail, order), z)
    torch.testing.assert_close(smooth.square().sum() + detail.square().sum(), z.square().sum())


def test_filter_check_values():
    a, b, c = 0.7071, 0.6124, 0.3536
    assert wavelet.build_filters(DOUBLE, 1).numpy() == pytest.approx(np.array([[a, a], [a, -a]]), abs=1e-4)  # Haar
    rows = [[a, 0, a, 0], [-b, c, b, c], [c, b, -c, b], [0, a, 0, -a]]
    assert wavelet.build_filters(DOUBLE, 2).numpy() == pytest.approx(np.array(rows), abs=1e-4)
    assert wavelet.build_filters(DOUBLE, 8)[8, :4].tolist() == pytest.approx(
        [0.19335, 0.33489, 0.40764, 0.36540], abs=1e-5
    )


def test_one_polynomial_over_two_cells_has_no_detail():
    polynomial = np.polynomial.Polynomial(np.random.default_rng(0).normal(size=8))
    x = np.linspace(-1, 1, 50)
    cells = [
        np.polynomial.legendre.legfit(x, polynomial(x + side), 7) / np.sqrt(2 * np.arange(8) + 1) for side in (-1, 1)
    ]
    _, detail = wavelet.split_level(torch.tensor(np.array(cells))[:, None])
    assert detail.abs().max() < 1e-10


def wrap_to_power_of_two(z):
    return torch.cat([z, z])[: 2 ** math.ceil(math.log2(len(z)))].unflatten(2, (-1, 8))


def split_reference(z):
    return (torch.cat([z[0::2], z[1::2]], 3) @ wavelet.build_filters(z, 8).T).chunk(2, 3)


def merge_reference(smooth, detail):
    return torch.stack((torch.cat([smooth, detail], 3) @ wavelet.build_filters(smooth, 8)).chunk(2, 3), 1).flatten(0, 1)


@pytest.fixture(params=["small", "large"])
def both_weight_sizes(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(spectral, "_MIN_SHARED_SIZE", 1)


@pytest.mark.parametrize("n", [11, 16, 40, 72])
def test_wavelet_self_equals_a_loop_over_levels(n, both_weight_sizes, agree):
    block, (project_in, out), x = build_core(wavelet.WaveletSelf, 72), build_projections(2), draw_signal(n)

    def apply_map(spectral_map, z):
        spectrum, weights = rfft(z.flatten(2), dim=0), get_complex_matrices(spectral_map)
        return invert_bins(
            {f: multiply_heads(spectrum[f], weights[f]) for f in range(min(16, len(z) // 2 + 1))}, z.flatten(2)
        ).view_as(z)

    s, levels = wrap_to_power_of_two(block.lift(project_in(x))), []
    for _ in range(int(math.log2(n)) - 3):
        s, d = split_reference(s)
        levels.append(
            (
                apply_map(block.detail_to_detail, d) + apply_map(block.smooth_to_detail, s),
                apply_map(block.detail_to_smooth, d),
            )
        )
    z = block.coarsest(s)
    for u, v in reversed(levels):
        z = merge_reference(z + v, u)
    used = (block,) if levels else (block.lift, block.coarsest, block.lower)
    agree(block(x, project_in, out), out(block.lower(z[:n].flatten(2))), [x, *list_parameters(*used, project_in, out)])


def test_layers_and_scales_that_share_a_pass_get_the_gradients_of_separate_ones(both_weight_sizes, agree):
    block, first, second, x = (
        build_core(wavelet.WaveletSelf, 72),
        build_projections(2),
        build_projections(2),
        draw_signal(40),
    )

    def run_layers_and_scales():
        return torch.cat([block(block(x, *first), *second), block(x[:20], *first)])

    with open_forward_cache():
        shared = run_layers_and_scales()
    torch.autograd.grad(shared.sum(), x, retain_graph=True)  # must leave no trace in the weights' gradients
    agree(shared, run_layers_and_scales(), [x, *list_parameters(block, *first, *second)])


def test_wavelet_self_is_affine():
    block, projections, x, y = (
        build_core(wavelet.WaveletSelf, 40),
        build_projections(2),
        draw_signal(40),
        draw_signal(40),
    )
    torch.testing.assert_close(
        block(3 * x - 2 * y, *projections), 3 * block(x, *projections) - 2 * block(y, *projections)
    )


def test_wavelet_self_with_identity_maps_passes_its_input_through():
    block, (project_in, out), x = (
        build_core(wavelet.WaveletSelf, 20),
        build_projections(2),
        draw_signal(20),
    )  # 9 bins: all that there are
    for parameter in list_parameters(block.smooth_to_detail, block.detail_to_smooth, block.coarsest):
        parameter.data.zero_()
    block.coarsest.weight.data = torch.eye(8, dtype=torch.float64)
    block.detail_to_detail.weight.data[:] = torch.eye(32, 64)
    torch.testing.assert_close(block(x, project_in, out), out(block.lower(block.lift(project_in(x)))))


@pytest.mark.parametrize(("n", "memory_length"), [(16, 9), (21, 30)])
def test_wavelet_cross_equals_a_loop_over_levels(n, memory_length, agree):
    block = build_core(wavelet.WaveletCross, n, memory_length, cross_activation="tanh", damp_cross=True)
    (query, key, out), x, memory = build_projections(3), draw_signal(n), draw_signal(memory_length)

    def attend_level(q, k):
        bins = min(5, len(q) // 2)
        rows = attend_reference(rfft(q, dim=0)[:bins].mT, rfft(k, dim=0)[:bins].mT, "tanh").mT / WIDTH**2
        return invert_bins(dict(enumerate(rows)), q)

    keys = block.lift_key(key(memory))
    q, k, levels = (
        wrap_to_power_of_two(block.lift_query(query(x))),
        wrap_to_power_of_two(torch.cat([keys, 0 * keys])[:n]),
        [],
    )
    for _ in range(int(math.log2(n))):
        (q, dq), (k, dk) = split_reference(q), split_reference(k)
        levels.append((attend_level(dq, dk) + attend_level(q, k), attend_level(dq, dk)))
    z = attend_level(q, k)
    for u, v in reversed(levels):
        z = merge_reference(z + v, u)
    plain = out(block.lower(z[:n].flatten(2)))
    agree(block(x, memory, query, key, out), plain, [x, memory, *list_parameters(block, query, key, out)])
