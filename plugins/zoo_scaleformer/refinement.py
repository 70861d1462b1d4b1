"""Scaleformer (Shabani et al. 2023): a backbone refines its own forecast from coarse scales to fine."""

from collections.abc import Callable
from dataclasses import replace

import torch
from torch import Tensor, nn

from zoo.nn.forward_cache import open_forward_cache
from zoo.nn.network import ByScale, Shape, index_by_scale
from zoo.nn.scales import (
    ScaleInput,
    count_blocks,
    get_label_length,
    pool_future,
    pool_past,
    sample_calendar,
    upsample_linearly,
)
from zoo_scaleformer.options import ScaleOptions


class NetworkPerScale(nn.Module):
    """A backbone from any fixed-length network: each scale has its own copy, which reads [x; draft].

    Args:
        shape: The shape at scale 1.
        scales: Steps per block at each scale.
        build: Builds the network for one scale's shape.
    """

    def __init__(self, shape: Shape, scales: list[int], build: Callable[[Shape], nn.Module]) -> None:
        super().__init__()
        self.networks = nn.ModuleDict()
        for scale in scales:
            horizon = count_blocks(shape.horizon, scale)
            length = count_blocks(shape.lookback, scale) + horizon
            self.networks[str(scale)] = build(replace(shape, lookback=length, horizon=horizon))

    def forward(self, step: ScaleInput) -> Tensor:
        calendar = torch.cat([step.calendar, step.calendar[:, step.x.shape[1] :]], 1)
        return index_by_scale(self.networks[str(step.scale)](torch.cat([step.x, step.draft], 1), calendar))[1]


class Refinement(nn.Module):
    """The coarse-to-fine loop over `options.scales` around `backbone`, which maps a `ScaleInput` to a forecast."""

    def __init__(self, shape: Shape, options: ScaleOptions, backbone: nn.Module) -> None:
        super().__init__()
        self.horizon = shape.horizon
        self.scales = options.get_usable_scales(shape.lookback)
        self.correction = options.correction
        self.backbone = backbone

    @open_forward_cache()
    def forward(
        self, x: Tensor, calendar: Tensor, raw: Tensor | None = None, initial_forecast: Tensor | None = None
    ) -> ByScale:
        """Return the forecast at every scale.

        Args:
            x: The look-back [B, L, C].
            calendar: [B, L + H, K].
            raw: The original look-back, for the labels, if a front end rewrote `x`.
            initial_forecast: A front end's forecast [B, H, C] to refine; None starts from the mean.
        """
        lookback = x.shape[1]
        forecasts: ByScale = {}
        coarser: tuple[int, Tensor] | None = None  # the previous scale, and how it departed from initial_forecast
        for scale in self.scales:
            past = pool_past(x, scale)
            label = past if raw is None else pool_past(raw, scale)
            label = label[:, label.shape[1] - count_blocks(get_label_length(lookback), scale) :]
            horizon = count_blocks(self.horizon, scale)
            base = None if initial_forecast is None else pool_future(initial_forecast, scale)

            if coarser is not None:
                draft = self._upsample_horizon(*coarser, scale)
                draft = draft if base is None else base + draft
            else:
                draft = past.mean(1, keepdim=True).expand(-1, horizon, -1) if base is None else base

            centre = torch.cat([past, draft], 1).mean(1, keepdim=True)  # cross-scale normalisation
            pooled_calendar = sample_calendar(calendar, lookback, scale)
            output = self.backbone(
                ScaleInput(past - centre, label - centre, draft - centre, pooled_calendar, scale, coarser is None)
            )
            output = output[:, -horizon:] * self.correction + draft if self.correction else output + centre
            forecasts[scale] = output[:, -horizon:]
            coarser = scale, (output if base is None else forecasts[scale] - base).detach()
        return forecasts

    def _upsample_horizon(self, coarse: int, output: Tensor, scale: int) -> Tensor:
        """The horizon of a coarser output, at this scale. Any label rows take part in the interpolation."""
        factor = coarse // scale
        origin = (output.shape[1] - count_blocks(self.horizon, coarse)) * factor
        return upsample_linearly(output, factor)[:, origin : origin + count_blocks(self.horizon, scale)]
