"""Products with one large complex matrix per bin, stored as [bins, F, 2F], real half first.

Such a weight is larger than all its inputs. Each use in a pass therefore records its input and output gradient, and
the weight's gradient is computed once, bin by bin.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from zoo.nn.dense import linear


class SharedWeight:
    """One forward pass's handle on `weight` [bins, F, 2F]."""

    def __init__(self, weight: Tensor) -> None:
        self.weight = weight.detach()
        self.uses: list[tuple[int, int, Tensor, Tensor]] = []  # the backward pass, the bin, its input and gradient
        self.dependency = _AccumulateWeightGradient.apply(weight, self.uses)

    def multiply(self, spectrum: Tensor, bins: Sequence[int]) -> Tensor:
        """Multiply each row of `spectrum` [P, 2, B, F] by the matrix of its entry in `bins`.

        The spectrum is that of real signals. Adjacent rows of the same bin share a product.
        """
        return _MultiplyByBin.apply(spectrum.contiguous(), self.weight, self.dependency, self.uses, bins)


def _group_by_bin(bins: Sequence[int], *spectra: Tensor) -> Iterator[tuple[Any, ...]]:
    distinct, counts = zip(*((index, len(list(run))) for index, run in groupby(bins)), strict=True)
    return zip(distinct, *(spectrum.split(counts) for spectrum in spectra), strict=True)


def _expand_gradient(gradient: Tensor) -> Tensor:
    """The gradient [P, 2, B, 2F] of both parts of the input times both halves of the matrix."""
    real, imaginary = gradient.unbind(1)
    return torch.stack([real, imaginary, imaginary, -real], 2).unflatten(2, (2, 2)).transpose(1, 2).flatten(3)


def _write_conjugate_product(a: Tensor, b: Tensor, real: Tensor, imaginary: Tensor) -> None:
    """Writes aᴴ·b, for a and b [2, N, F], from three real products instead of four."""
    real_product, imaginary_product = linear(a[0].T, b[0].T), linear(a[1].T, b[1].T)
    torch.add(real_product, imaginary_product, out=real)
    torch.sub(linear((a[0] - a[1]).T, (b[0] + b[1]).T), real_product.sub_(imaginary_product), out=imaginary)


class _MultiplyByBin(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, spectrum: Tensor, weight: Tensor, dependency: Tensor, uses: list, bins: Sequence[int]
    ) -> Tensor:
        ctx.save_for_backward(spectrum, weight)
        ctx.uses, ctx.bins = uses, bins
        result = torch.empty_like(spectrum)
        for index, x, y in _group_by_bin(bins, spectrum, result):
            if index == 0:  # of a real signal, so the imaginary part is zero
                y.copy_(linear(x[:, 0], weight[0].T).unflatten(2, (2, -1)).transpose(1, 2))
                continue
            (rr, ri), (ir, ii) = (part.chunk(2, 2) for part in linear(x, weight[index].T).unbind(1))
            torch.sub(rr, ii, out=y[:, 0])
            torch.add(ri, ir, out=y[:, 1])
        return result

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (spectrum, weight), input_gradients = ctx.saved_tensors, []
        for index, x, d_y in _group_by_bin(ctx.bins, spectrum, gradients[0]):
            d_terms = _expand_gradient(d_y)
            if index == 0:  # the imaginary part was not read, so its gradient is zero
                input_gradients.append(F.pad(linear(d_terms[:, :1], weight[0]), (0, 0, 0, 0, 0, 1)))
            else:
                input_gradients.append(linear(d_terms, weight[index]))
            ctx.uses.append((torch._C._current_graph_task_id(), index, x, d_y))
        return torch.cat(input_gradients), None, weight.new_zeros(()), None, None


class _AccumulateWeightGradient(torch.autograd.Function):
    """Every product depends on its result, so its backward runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, uses: list) -> Tensor:
        ctx.weight, ctx.uses = weight.detach(), uses
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        d_weight, task_id = torch.empty_like(ctx.weight), torch._C._current_graph_task_id()
        for index, d_matrix in enumerate(d_weight):
            # An earlier backward pass that left out the weight has left its entries in `uses`.
            if bin_uses := [use[2:] for use in ctx.uses if use[:2] == (task_id, index)]:
                x, d_y = (
                    torch.cat([use[side].transpose(0, 1) for use in bin_uses], 1).flatten(1, 2) for side in (0, 1)
                )
                _write_conjugate_product(x, d_y, *d_matrix.chunk(2, 1))
            else:
                d_matrix.zero_()
        ctx.uses.clear()
        return d_weight, None
