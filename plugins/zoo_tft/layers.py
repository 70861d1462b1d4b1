"""A replacement for the attention of Darts' TFT, which loops over heads and copies a constant from the host for
each.

It takes over the submodules of the layer that Darts has built, so it has no constructor.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from zoo.nn.dense import linear


def stack_parameters(layers: Iterable[Any]) -> tuple[Tensor, Tensor]:
    """Return the weights [V, …] and biases [V, outputs, 1] of V `layers`."""
    weights, biases = zip(*((layer.weight, layer.bias) for layer in layers), strict=True)
    return torch.stack(weights), torch.stack(biases)[..., None]


class SharedValueAttention(nn.Module):
    """All heads at once. They share their values, and their outputs are averaged."""

    q_layers: Any
    k_layers: Any
    v_layer: nn.Linear
    w_h: nn.Linear
    dropout: nn.Module

    def forward(self, q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """[B, H, D] and [B, n, D] → [B, H, D], and the weights [B, H, heads, n]. All windows have one mask."""
        (batch, horizon, _), size = q.shape, self.v_layer.out_features
        q, k, v = _project_heads(q, self.q_layers), _project_heads(k, self.k_layers), _project_heads(v, [self.v_layer])
        mask_bias = q.new_zeros(mask.shape[1:]).masked_fill(mask[0], -torch.inf)
        weights = torch.baddbmm(mask_bias, q.mT * size**-0.5, k).softmax(2).view(batch, -1, k.shape[2])
        heads = self.dropout(v.bmm(weights.mT)).unflatten(2, (-1, horizon))  # [B, E, heads, H]
        return self.dropout(self.w_h(heads.mean(2).mT)), weights.unflatten(1, (-1, horizon)).transpose(1, 2)


def _project_heads(x: Tensor, layers: Iterable[nn.Linear]) -> Tensor:
    """[B, n, D] → [B·heads, E, n]."""
    weight, bias = stack_parameters(layers)
    return linear(x, weight.flatten(0, 1), bias.flatten()).mT.reshape(-1, weight.shape[1], x.shape[1])
