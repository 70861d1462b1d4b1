"""Linear maps and the feed-forward block."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.dropout import Dropout

_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_MIN_MULTIPLICATIONS, _MIN_DIMENSION = 2**21, 16


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear(x, weight, bias)`, with large float32 products sent to oneDNN on processors with AVX-512.

    oneDNN uses AVX-512 on every vendor's processors, while torch's BLAS does not and can be half as fast. With only
    AVX2, the BLAS is the faster.
    """
    is_large = x.numel() * len(weight) >= _MIN_MULTIPLICATIONS and min(weight.shape) >= _MIN_DIMENSION
    is_float32 = x.dtype == weight.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if not (is_large and is_float32 and _ONEDNN and x.is_cpu):
        return F.linear(x, weight, bias)
    if bias is not None and bias.ndim > 1:  # oneDNN takes only one bias per output feature
        return linear(x, weight) + bias
    return _OneDNNLinear.apply(x.reshape(-1, x.shape[-1]), weight, bias).view(*x.shape[:-1], -1)


def _multiply_with_onednn(a: Tensor, b: Tensor, bias: Tensor | None = None) -> Tensor:
    """a·bᵀ + bias. Only b can be read transposed without a copy."""
    if torch.is_grad_enabled():  # a backward pass that is itself to be differentiated
        return F.linear(a, b, bias)
    dense = b if b.T.is_contiguous() else b.contiguous()
    return torch.ops.mkldnn._linear_pointwise(a.contiguous(), dense, bias, "none", [], "")


class _OneDNNLinear(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        needs_x_grad, needs_weight_grad, _ = ctx.needs_input_grad
        ctx.save_for_backward(x if needs_weight_grad else None, weight if needs_x_grad else None)
        ctx.transposed = weight.T.is_contiguous()
        return _multiply_with_onednn(x, weight, bias)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight), (needs_x_grad, needs_weight_grad, needs_bias_grad), d_y = (
            ctx.saved_tensors,
            ctx.needs_input_grad,
            gradients[0],
        )
        d_weight = None
        if needs_weight_grad:  # whichever way round transposes less
            flipped = ctx.transposed or x.numel() + x.shape[1] * d_y.shape[1] < d_y.numel()
            d_weight = _multiply_with_onednn(x.T, d_y.T).T if flipped else _multiply_with_onednn(d_y.T, x.T)
        return (
            _multiply_with_onednn(d_y, weight.T) if needs_x_grad else None,
            d_weight,
            d_y.sum(0) if needs_bias_grad else None,
        )


class Linear(nn.Linear):
    """`nn.Linear`, computed by `linear`."""

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)


class FeedForward(nn.Module):
    """W₂·drop(GELU(W₁x)), from `width` features through `hidden` ones, at the rate `dropout`; `bias` is for both."""

    def __init__(self, width: int, hidden: int, dropout: float, bias: bool = True) -> None:
        super().__init__()
        self.expand = Linear(width, hidden, bias)
        self.drop = Dropout(dropout)
        self.contract = Linear(hidden, width, bias)

    def forward(self, x: Tensor) -> Tensor:
        kept, scale = self.drop.apply_mask(F.gelu(self.expand(x)))
        return linear(kept, self.contract.weight if scale == 1 else self.contract.weight * scale, self.contract.bias)
