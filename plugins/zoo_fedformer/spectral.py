"""The truncated DFT and the operations on its bins that the Fourier and wavelet cores share.

A signal is [n, B, F]. A spectrum is real, [bins, 2, B, F], with real and imaginary parts on axis 1.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from zoo.nn.constants import cache_constant
from zoo.nn.decomposition import apply_along_time
from zoo.nn.forward_cache import compute_once
from zoo_fedformer.binwise import SharedWeight

_MIN_SHARED_SIZE = 256

Bins = Sequence[int]
"""Hashable: a tuple or a range."""


@cache_constant
def build_dft_matrix(n: int, bins: Bins) -> Tensor:
    """Return the matrix [2·bins, n] that maps `n` steps to the real and imaginary parts of `bins`."""
    frequency = torch.tensor(bins, dtype=torch.float64)
    angle = 2 * math.pi / n * torch.outer(frequency, torch.arange(n, dtype=torch.float64))
    matrix = torch.stack([angle.cos(), -angle.sin()], 1)
    return matrix.masked_fill(matrix.abs() < 1e-10, 0).flatten(0, 1)  # bin n/2 is exactly real


@cache_constant
def build_inverse_dft_matrix(n: int, bins: Bins) -> Tensor:
    """Return the matrix [n, 2·bins] that maps `bins` back to `n` real steps."""
    weight = torch.tensor([(1 if 2 * f in (0, n) else 2) / n for f in bins], dtype=torch.float64)
    return build_dft_matrix(weight, n, bins).T * weight.repeat_interleave(2)


def compute_dft(x: Tensor, bins: Bins) -> Tensor:
    """Return the spectrum of the signal `x` at `bins`."""
    return apply_along_time(build_dft_matrix(x, len(x), bins), x).unflatten(0, (len(bins), 2))


def compute_inverse_dft(spectrum: Tensor, n: int, bins: Bins, steps: int | None = None) -> Tensor:
    """Return the signal of length `n` with `spectrum` at `bins` and zero elsewhere, or its first `steps`."""
    return apply_along_time(build_inverse_dft_matrix(spectrum, n, bins)[:steps], spectrum.flatten(0, 1))


class SpectralMap(nn.Module):
    """Multiplies each of `heads` groups of `features`, in each of `bins` bins, by its own complex matrix."""

    def __init__(self, bins: int, features: int, heads: int = 1) -> None:
        super().__init__()
        # Real and imaginary parts side by side, so that one real product gives all four terms.
        size = features // heads
        self.weight = nn.Parameter(torch.empty(bins, heads, size, 2 * size).uniform_(0, features**-2))

    def forward(self, spectrum: Tensor, slots: Bins | None = None) -> Tensor:
        """`slots` says which matrix each bin takes; by default, the first ones in turn."""
        (bins, _, batch, _), (heads, size) = spectrum.shape, self.weight.shape[1:3]
        if slots is None:
            weight = self.weight if bins == len(self.weight) else self.weight[:bins]
        elif heads == 1 and size >= _MIN_SHARED_SIZE:
            return compute_once(_build_shared_weight, self).multiply(spectrum, slots)
        else:
            weight = self.weight.index_select(0, _build_index(self.weight, slots))
        rows = spectrum.reshape(bins, 2 * batch, heads, size).transpose(1, 2)
        real_terms, imaginary_terms = (rows @ weight).view(bins, heads, 2, batch, 2, size).unbind(2)
        (rr, ri), (ir, ii) = real_terms.unbind(3), imaginary_terms.unbind(3)  # each [bins, h, B, E]
        return torch.stack([(rr - ii).transpose(1, 2), (ri + ir).transpose(1, 2)], 1).flatten(3)


@cache_constant
def _build_index(slots: Bins) -> Tensor:
    return torch.tensor(slots)


def _build_shared_weight(spectral_map: SpectralMap) -> SharedWeight:
    return SharedWeight(spectral_map.weight.squeeze(1))


def attend_between_bins(queries: Tensor, keys: Tensor, heads: int, activation: str) -> Tensor:
    """Attend from the bins of `queries` to those of `keys`, which are also the values.

    Args:
        queries: A spectrum.
        keys: A spectrum with the same batch and features.
        heads: The number of heads; it divides the features.
        activation: "tanh" or "softmax", which turns complex scores into weights.
    """
    if not len(queries):
        return queries
    q, k = _split_complex_heads(queries, heads), _split_complex_heads(keys, heads)  # [B, h, bins, E]
    scores = q @ k.mT
    weights = scores.tanh() if activation == "tanh" else scores.abs().softmax(-1).to(scores.dtype)
    return torch.view_as_real(weights @ k).permute(2, 4, 0, 1, 3).flatten(3).to(queries.dtype)


def _split_complex_heads(spectrum: Tensor, heads: int) -> Tensor:
    # The complex tanh has poles, so it never runs in half precision.
    wide = spectrum.to(torch.promote_types(spectrum.dtype, torch.float32))
    return torch.view_as_complex(wide.unflatten(3, (heads, -1)).permute(2, 3, 0, 4, 1).contiguous())
