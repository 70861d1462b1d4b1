"""FEDformer's Legendre multiwavelet cores, on signals [n, B, D].

Inside a core the features are c groups of k polynomial coefficients, with k the fast axis.
"""

import numpy as np
import torch
import torch.nn.functional as F
from numpy.polynomial import legendre
from torch import Tensor, nn

from zoo.nn.constants import cache_constant
from zoo.nn.dense import Linear, linear
from zoo.nn.forward_cache import compute_once
from zoo.nn.precision import run_in_float32
from zoo.nn.scales import count_blocks
from zoo_fedformer.options import FEDformerLayout
from zoo_fedformer.spectral import SpectralMap, attend_between_bins, compute_dft, compute_inverse_dft

ORDER = 8
SELF_MODES = 16

Affine = tuple[Tensor, Tensor]
"""A weight and a bias."""


@cache_constant
def build_filters(order: int) -> Tensor:
    """Return the orthogonal Ω = [[H₀, H₁], [G₀, G₁]], [2k, 2k], for k = `order`."""

    def evaluate_basis(x: np.ndarray) -> np.ndarray:  # orthonormal on [0, 1]: [points, k]
        return legendre.legvander(2 * x - 1, order - 1) * np.sqrt(2 * np.arange(order) + 1)

    nodes, weights = legendre.leggauss(order)
    nodes, weights = (nodes + 1) / 2, weights / 2
    smooth = np.hstack(
        [evaluate_basis((nodes + half) / 2).T * weights @ evaluate_basis(nodes) for half in (0, 1)]
    ) / np.sqrt(2)
    # QR is Gram–Schmidt without its loss of precision at high order.
    q, r = np.linalg.qr(np.hstack([smooth.T, np.eye(2 * order, order)]))
    return torch.from_numpy((q * np.sign(np.diag(r))).T.copy())


def split_level(z: Tensor, order: int = ORDER) -> tuple[Tensor, ...]:
    """Split `z` [n, B, ck], with k = `order`, into its smooth and detail parts, each [n/2, B, ck]."""
    pairs = z.unflatten(0, (-1, 2)).unflatten(3, (-1, order)).movedim(1, 3).flatten(3)  # [n/2, B, c, 2k]
    return tuple((pairs @ half.T).flatten(2) for half in build_filters(z, order).chunk(2))


def merge_level(smooth: Tensor, detail: Tensor, order: int = ORDER) -> Tensor:
    """Invert `split_level`: join `smooth` and `detail`, with k = `order`."""
    both = torch.cat([smooth.unflatten(2, (-1, order)), detail.unflatten(2, (-1, order))], 3)
    return (both @ build_filters(both, order)).unflatten(3, (2, order)).movedim(3, 1).flatten(3).flatten(0, 1)


def round_up_to_power_of_two(n: int) -> int:
    """Return the smallest power of two that is at least `n`."""
    return 1 << (n - 1).bit_length()


def decompose_levels(z: Tensor, levels: int) -> tuple[list[Tensor], list[Tensor]]:
    """Return the smooth parts and the details of `z`, wrapped to a power of two, at each of `levels` levels.

    With no level, `z` itself is the smooth part.
    """
    if not levels:
        return [z], []
    z, smooths, details = torch.cat([z, z[: round_up_to_power_of_two(len(z)) - len(z)]]), [], []
    for _ in range(levels):
        z, detail = split_level(z)
        smooths.append(z)
        details.append(detail)
    return smooths, details


def count_needed_steps(n: int, levels: int) -> list[int]:
    """Return, for each of `levels` levels, how many of its steps the first `n` steps of the signal depend on."""
    return [count_blocks(n, 2 << level) for level in range(levels)]


def reconstruct_signal(z: Tensor, to_smooth: list[Tensor], details: list[Tensor]) -> Tensor:
    """Merge upward from the coarsest part `z`, adding each level's `to_smooth` and `details` (listed fine to
    coarse).
    """
    for extra, detail in zip(reversed(to_smooth), reversed(details), strict=True):
        z = merge_level(z[: len(extra)] + extra, detail)
    return z


def _count_self_levels(n: int) -> int:
    return max(0, n.bit_length() - 4)  # ⌊log₂ n⌋ − 3


def _get_self_bins(r: int) -> range:
    return range(min(SELF_MODES, r // 2 + 1))


class WaveletSelf(nn.Module):
    """Maps the low bins of each wavelet level of at most `length` steps by learnt matrices, sized by `layout`."""

    def __init__(self, length: int, layout: FEDformerLayout) -> None:
        super().__init__()
        features = 2 * layout.wavelet_groups * ORDER
        self.lift = Linear(layout.width, features)
        if _count_self_levels(length):
            bins = len(_get_self_bins(round_up_to_power_of_two(length) // 2))  # no others can be reached
            self.detail_to_detail = SpectralMap(bins, features)
            self.smooth_to_detail = SpectralMap(bins, features)
            self.detail_to_smooth = SpectralMap(bins, features)
        self.coarsest = Linear(ORDER, ORDER)
        self.lower = Linear(features, layout.width)

    @run_in_float32
    def forward(self, x: Tensor, project_in: Linear, out: Linear) -> Tensor:
        smooths, details = decompose_levels(
            linear(x, *compute_once(_compose_linears, project_in, self.lift)), _count_self_levels(len(x))
        )
        z = smooths[-1][: count_blocks(len(x), 2 ** len(details))]
        z = self.coarsest(z.unflatten(2, (-1, ORDER))).flatten(2)
        if details:
            lengths = [len(detail) for detail in details]
            s, d, slots = _pack_spectra(smooths), _pack_spectra(details), tuple(f for f, _ in _order_bins(lengths))
            del smooths, details  # these are large, and the peak of memory is near
            to_detail = self.detail_to_detail(d, slots) + self.smooth_to_detail(s, slots)
            to_smooth = self.detail_to_smooth(d, slots)
            z = reconstruct_signal(
                z, _unpack_spectra(to_smooth, lengths, len(x)), _unpack_spectra(to_detail, lengths, len(x))
            )
        return linear(z[: len(x)], *compute_once(_compose_linears, self.lower, out))


def _compose_linears(first: Linear, second: Linear) -> Affine:
    """Return the weight and bias of second(first(x))."""
    return linear(second.weight, first.weight.T), second(first.bias)


def _order_bins(lengths: list[int]) -> list[tuple[int, int]]:
    """The bins of all levels as (bin, level), by bin, so that each map reads its large weights once."""
    return sorted((f, level) for level, length in enumerate(lengths) for f in _get_self_bins(length))


def _pack_spectra(levels: list[Tensor]) -> Tensor:
    spectra = [compute_dft(level, _get_self_bins(len(level))).unbind() for level in levels]
    return torch.stack([spectra[level][f] for f, level in _order_bins([len(level) for level in levels])])


def _unpack_spectra(packed: Tensor, lengths: list[int], steps: int) -> list[Tensor]:
    rows = dict(zip(_order_bins(lengths), packed.unbind(), strict=True))
    spectra = (torch.stack([rows[f, level] for f in _get_self_bins(n)]) for level, n in enumerate(lengths))
    return list(
        map(
            compute_inverse_dft, spectra, lengths, map(_get_self_bins, lengths), count_needed_steps(steps, len(lengths))
        )
    )


class WaveletCross(nn.Module):
    """Attention between the bins of each wavelet level, sized by `layout`. The weights suit any lengths."""

    def __init__(self, length: int, memory_length: int, layout: FEDformerLayout) -> None:
        super().__init__()
        self.layout = layout
        features = layout.wavelet_groups * ORDER
        self.lift_query = Linear(layout.width, features)
        self.lift_key = Linear(layout.width, features)
        self.lower = Linear(features, layout.width)

    @run_in_float32
    def forward(self, x: Tensor, memory: Tensor, query: Linear, key: Linear, out: Linear) -> Tensor:
        weight, bias = compute_once(_compose_linears, self.lower, out)
        query_affine, key_affine = (
            compute_once(_compose_linears, query, self.lift_query),
            compute_once(_compose_linears, key, self.lift_key),
        )
        return self._attend_across_levels(
            x, memory[: len(x)], query_affine, key_affine, (weight * self.layout.cross_gain, bias)
        )

    def _attend_across_levels(self, x: Tensor, memory: Tensor, query: Affine, key: Affine, out: Affine) -> Tensor:
        n, levels = len(x), len(x).bit_length() - 1
        q_smooths, q_details = decompose_levels(linear(x, *query), levels)
        k_smooths, k_details = decompose_levels(F.pad(linear(memory, *key), (0, 0, 0, 0, 0, n - len(memory))), levels)
        attended_details = list(map(self._attend_within_level, q_details, k_details, count_needed_steps(n, levels)))
        attended_smooths = list(map(self._attend_within_level, q_smooths, k_smooths, count_needed_steps(n, levels)))
        coarsest = attended_smooths[-1] if levels else self._attend_within_level(q_smooths[0], k_smooths[0], n)
        return linear(
            reconstruct_signal(coarsest, attended_details, list(map(torch.add, attended_details, attended_smooths)))[
                :n
            ],
            *out,
        )

    def _attend_within_level(self, queries: Tensor, keys: Tensor, steps: int) -> Tensor:
        """The k coefficients are the heads, and the c groups their features."""
        bins = range(min(self.layout.modes, len(queries) // 2))
        q, k = (compute_dft(z, bins).unflatten(3, (-1, ORDER)).mT.flatten(3) for z in (queries, keys))
        attended = attend_between_bins(q, k, ORDER, self.layout.cross_activation)
        return compute_inverse_dft(attended.unflatten(3, (ORDER, -1)).mT.flatten(3), len(queries), bins, steps)
