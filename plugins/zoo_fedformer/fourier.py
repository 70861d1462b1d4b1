"""FEDformer's Fourier cores, on signals [n, B, D].

A core is shared between layers, and each layer passes in its own projections. Those commute with the
DFT, so they are applied to the few selected bins instead of to every step.
"""

from bisect import bisect_left

import torch
from torch import Tensor, nn

from zoo.nn.dense import Linear, linear
from zoo.nn.precision import run_in_float32
from zoo_fedformer.options import FEDformerLayout
from zoo_fedformer.spectral import (
    Bins,
    SpectralMap,
    attend_between_bins,
    build_dft_matrix,
    compute_dft,
    compute_inverse_dft,
)


class Modes(nn.Module):
    """The bins that `layout` selects for `length` steps: drawn once, and saved with the weights."""

    def __init__(self, length: int, layout: FEDformerLayout) -> None:
        super().__init__()
        order = torch.randperm if layout.mode_selection == "random" else torch.arange
        self.set_extra_state(order(length // 2)[: layout.modes].sort().values)

    def forward(self, n: int) -> Bins:
        """Return the selected bins that `n` steps have. Bin f is f cycles per window at every scale."""
        return self.bins[: bisect_left(self.bins, n // 2)]

    def get_extra_state(self) -> Tensor:
        return torch.tensor(self.bins, dtype=torch.int64)

    def set_extra_state(self, state: Tensor) -> None:
        self.bins = tuple(state.tolist())


def _project_to_spectrum(x: Tensor, bins: Bins, projection: Linear) -> Tensor:
    """dft(projection(x))."""
    spectrum_of_ones = build_dft_matrix(x, len(x), bins).sum(1).view(len(bins), 2, 1, 1)
    return linear(compute_dft(x, bins), projection.weight) + spectrum_of_ones * projection.bias


def _project_from_spectrum(spectrum: Tensor, n: int, bins: Bins, projection: Linear) -> Tensor:
    """projection(inverse_dft(spectrum))."""
    return compute_inverse_dft(linear(spectrum, projection.weight), n, bins) + projection.bias


class FourierSelf(nn.Module):
    """Multiplies the selected bins of a signal of at most `length` steps by learnt matrices, sized by `layout`."""

    def __init__(self, length: int, layout: FEDformerLayout) -> None:
        super().__init__()
        self.modes = Modes(length, layout)
        self.mix = SpectralMap(len(self.modes.bins), layout.width, layout.heads)

    @run_in_float32
    def forward(self, x: Tensor, project_in: Linear, out: Linear) -> Tensor:
        bins = self.modes(len(x))
        return _project_from_spectrum(self.mix(_project_to_spectrum(x, bins, project_in)), len(x), bins, out)


class FourierCross(nn.Module):
    """Attention from the bins of at most `length` steps to those of `memory_length` steps, sized by `layout`."""

    def __init__(self, length: int, memory_length: int, layout: FEDformerLayout) -> None:
        super().__init__()
        self.layout = layout
        self.query_modes = Modes(length, layout)
        self.key_modes = Modes(memory_length, layout)
        self.mix = SpectralMap(len(self.query_modes.bins), layout.width, layout.heads)

    @run_in_float32
    def forward(self, x: Tensor, memory: Tensor, query: Linear, key: Linear, out: Linear) -> Tensor:
        bins = self.query_modes(len(x))
        keys = _project_to_spectrum(memory, self.key_modes(len(memory)), key)
        attended = attend_between_bins(
            _project_to_spectrum(x, bins, query), keys, self.layout.heads, self.layout.cross_activation
        )
        return _project_from_spectrum(self.mix(attended) * self.layout.cross_gain, len(x), bins, out)
