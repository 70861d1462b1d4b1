"""A faster replacement for the variable selection of Darts' TFT.

It takes over the submodules of the layer that Darts has built, so it has no constructor.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from zoo.nn.constants import cache_constant
from zoo.nn.dense import linear
from zoo.nn.precision import run_in_float32
from zoo_tft.layers import stack_parameters


class VariableSelection(nn.Module):
    """A gated residual network (GRN) for each of V numbers, and one more that weighs their outputs.

    A number x is embedded as a line, x·slope + offset. Linear layers act once on that line, not on its N points.
    """

    prescalers: Any
    single_variable_grns: Any
    flattened_grn: Any

    def forward(self, x: dict[str, Tensor], context: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """V of […, 1] → […, D], and the weights […, 1, V]."""
        values = torch.stack([x[name][..., 0] for name in self.prescalers])
        selected, weights = self._select_variables(values, context)
        return selected.unflatten(0, values.shape[1:]), weights.T.unflatten(0, (*values.shape[1:], 1))

    @run_in_float32
    def _select_variables(self, values: Tensor, context: Tensor | None) -> tuple[Tensor, Tensor]:
        x, grns = values.flatten(1), list(self.single_variable_grns.values())
        slopes, offsets = stack_parameters(self.prescalers.values())
        lines = torch.cat([slopes, offsets], 2)  # [V, E, 2]
        weights = self._compute_weights(x, lines, context) if len(x) > 1 else torch.ones_like(x)

        ones = torch.ones_like(x)[:, None]
        points = torch.cat([x[:, None], ones], 1)  # [V, 2, N]
        hidden = F.elu(_transform_lines(lines, *stack_parameters(grn.fc1 for grn in grns)) @ points)
        weight, bias = stack_parameters(grn.fc2 for grn in grns)
        hidden = torch.cat([grns[0].gate_norm.glu.dropout(torch.baddbmm(bias, weight, hidden)), ones], 1)
        to_gates = torch.cat(stack_parameters(grn.gate_norm.glu.fc for grn in grns), 2)
        if grns[0].do_resampling:
            points, lines = _normalise_lines(x, lines, [grn.resample_norm for grn in grns])

        selected = x.new_zeros(())
        # These are the wide tensors. One variable at a time, they stay in the cache.
        for grn, variable_hidden, to_gate, point, line, share in zip(
            grns, hidden, to_gates, points, lines, weights, strict=True
        ):
            value, gate = (linear(variable_hidden.T, half) for half in to_gate.chunk(2))
            summed = torch.addcmul(linear(point.T, line), value, gate.sigmoid())
            selected = torch.addcmul(selected, grn.gate_norm.add_norm.norm(summed), share[:, None])
        return selected, weights

    def _compute_weights(self, x: Tensor, lines: Tensor, context: Tensor | None) -> Tensor:
        """[V, N] → [V, N]."""
        grn, gate = self.flattened_grn, self.flattened_grn.gate_norm

        def apply_to_embeddings(weight: Tensor, bias: Tensor) -> Tensor:
            slopes, offsets = (weight.unflatten(1, (len(x), -1, 1)) * lines).sum(2).unbind(2)
            return torch.addmm(offsets.sum(1, keepdim=True) + bias, slopes, x)

        hidden = apply_to_embeddings(grn.fc1.weight, grn.fc1.bias[:, None])
        if context is not None:  # [B, 1, D], for every step
            hidden = (hidden.unflatten(1, (len(context), -1)) + grn.context(context).permute(2, 0, 1)).flatten(1)
        hidden = gate.glu.dropout(_apply_to_columns(grn.fc2, F.elu(hidden)))
        if grn.do_resampling:
            weight, bias = _build_resampling([grn.resample_norm])
            skip = _normalise_columns(grn.resample_norm.norm, apply_to_embeddings(weight[0], bias[0]))
        else:
            skip = torch.addcmul(lines[..., 1], lines[..., 0], x)
        return _normalise_columns(gate.add_norm.norm, F.glu(_apply_to_columns(gate.glu.fc, hidden), 0) + skip).softmax(
            0
        )


def _transform_lines(lines: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return weight @ lines + F.pad(bias, (1, 0))


def _apply_to_columns(layer: nn.Linear, x: Tensor) -> Tensor:
    return torch.addmm(layer.bias[:, None], layer.weight, x)


def _normalise_columns(norm: nn.LayerNorm, x: Tensor) -> Tensor:
    x = x - x.mean(0)
    return torch.addcmul(norm.bias[:, None], x * (x.square().mean(0) + norm.eps).rsqrt(), norm.weight[:, None])


def _build_resampling(skips: list[Any]) -> tuple[Tensor, Tensor]:
    """What comes before the norm in each skip connection, as a weight and a bias."""
    gains = 2 * torch.stack([skip.mask for skip in skips]).sigmoid()[..., None]
    if isinstance(skips[0].resample, nn.Linear):
        weight, bias = stack_parameters(skip.resample for skip in skips)
        return gains * weight, gains * bias
    return gains * _build_interpolation_matrix(gains, skips[0].input_size, skips[0].output_size), torch.zeros_like(
        gains
    )


@cache_constant
def _build_interpolation_matrix(inputs: int, outputs: int) -> Tensor:
    return F.interpolate(torch.eye(inputs, dtype=torch.float64)[None], outputs, mode="linear", align_corners=True)[0].T


def _normalise_lines(x: Tensor, lines: Tensor, skips: list[Any]) -> tuple[Tensor, Tensor]:
    """The skip connections as products of [V, D, 3] and [V, 3, N], since the variance along a line is a parabola."""
    lines, eps = _transform_lines(lines, *_build_resampling(skips)), skips[0].norm.eps
    slope, offset = (lines - lines.mean(1, keepdim=True)).unbind(2)
    curvature = slope.square().mean(1, keepdim=True)
    vertex = (-(slope * offset).mean(1, keepdim=True) / (curvature + eps)).detach()  # from here, no terms cancel
    x, offset = x - vertex, offset + vertex * slope
    variance = (curvature * x + 2 * (slope * offset).mean(1, keepdim=True)) * x + offset.square().mean(1, keepdim=True)
    scale = (variance + eps).rsqrt()
    gain, bias = stack_parameters(skip.norm for skip in skips)
    points = torch.stack([x * scale, scale, torch.ones_like(x)], 1)
    return points, torch.stack([gain * slope, gain * offset, bias[..., 0]], 2)
