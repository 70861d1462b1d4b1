"""Wraps any network so that it maps windows to forecasts, both in the units of the data."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from zoo.core.scaling import Scaling, normalise_windows
from zoo.core.windows import Inputs
from zoo.modeling.neural.precision import autocast_to_bfloat16
from zoo.nn.covariates import CovariateEffects
from zoo.nn.network import ByScale, Covariates, PerChannel, Shape, index_by_scale, reads_actuals, reads_covariates
from zoo.nn.output_check import add_output_check
from zoo.nn.quantiles import QuantileHead
from zoo.options.training import NeuralOptions


class Standardiser(nn.Module):
    """Standardises columns by the mean and standard deviation of the training data.

    Args:
        categories: For each column, its number of categories, or 0 if it is numeric. Category codes pass unchanged.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, categories: tuple[int, ...]) -> None:
        super().__init__()
        self.numeric_columns = [column for column, count in enumerate(categories) if not count]
        self.register_buffer("centre", torch.zeros(len(categories)))
        self.register_buffer("spread", torch.ones(len(categories)))

    def set_scaling(self, scaling: Scaling) -> None:
        """Store the entries of `scaling` for the numeric columns."""
        for buffer, values in zip((self.centre, self.spread), scaling, strict=True):
            buffer[self.numeric_columns] = torch.from_numpy(values[self.numeric_columns]).to(buffer)

    def forward(self, x: Tensor) -> Tensor:
        return (x - self.centre) / self.spread


class Adapter(nn.Module):
    """Adds scaling, and covariates and quantiles where the network does not handle them itself.

    Args:
        network_class: Called as `network_class(shape, options)`.
        shape: The sizes of the inputs and outputs.
        options: The options of the model.
    """

    fitted: Tensor

    def __init__(self, network_class: type, shape: Shape, options: NeuralOptions) -> None:
        super().__init__()
        self.shape, self.instance_norm, self.precision = shape, options.instance_norm, options.precision
        self.reads_covariates = reads_covariates(network_class)
        network = add_output_check(
            network_class(replace(shape, channels=1) if options.per_channel else shape, options), shape
        )
        self.reads_actuals = reads_actuals(network)
        self.network = PerChannel(network) if options.per_channel else network
        self.effects = CovariateEffects(shape) if shape.has_covariates and not self.reads_covariates else None
        self.quantiles = (
            QuantileHead(shape.horizon, options.quantiles) if options.quantiles and not self.reads_covariates else None
        )
        self.treats_channels_alike = options.treats_channels_alike and self.effects is None
        categories = (0,) * shape.channels, (0,) * shape.past, shape.future + (1,) * shape.calendar, shape.static
        self.scalers = nn.ModuleList(map(Standardiser, categories))
        self.register_buffer("fitted", torch.tensor(False))

    @property
    def plugin_network(self) -> nn.Module:
        """The instance of `network_class`, without the per-channel wrapper."""
        return self.network.network if isinstance(self.network, PerChannel) else self.network

    def store_scalings(self, scalings: list[Scaling]) -> Scaling:
        """Store the scalings of the first fit. Later fits keep them, as the weights depend on them.

        Args:
            scalings: Of the target, and of the past, future and static covariates.

        Returns:
            The stored scaling of the target.
        """
        scalers = [scaler for scaler in self.scalers if isinstance(scaler, Standardiser)]
        if not self.fitted:
            self.fitted.fill_(True)
            for scaler, scaling in zip(scalers, scalings, strict=True):
                scaler.set_scaling(scaling)
        return Scaling(scalers[0].centre.float().numpy(force=True), scalers[0].spread.float().numpy(force=True))

    def forward(self, inputs: Inputs, standardised: bool = False, actual: Tensor | None = None) -> ByScale:
        """Return the forecast [B, ⌈H/s⌉, C, outputs] at each scale s, in the units and dtype of `inputs.target`.

        Args:
            inputs: A batch of windows.
            standardised: Whether `inputs.target` is already standardised.
            actual: The values to forecast [B, H, C], for teacher forcing in training.
        """
        x, (target_scaler, *covariate_scalers) = inputs.target, self.scalers
        dtype = next(self.network.parameters()).dtype
        if self.instance_norm:
            z, centre, spread = normalise_windows(x)
        elif standardised:
            z, centre, spread = x, x.new_zeros(1), x.new_ones(1)
        else:
            z, centre, spread = target_scaler(x), target_scaler.centre, target_scaler.spread
        if actual is not None and self.reads_actuals:
            z = torch.cat([z, (actual - centre) / torch.where(spread > 0, spread, 1)], 1)
        past, future, static = (
            (scaler(part) if part.numel() else part).to(dtype)
            for scaler, part in zip(covariate_scalers, inputs[1:], strict=True)
        )
        if not future.shape[2]:
            future = future.reshape(len(x), self.shape.lookback + self.shape.horizon, 0)
        future, calendar = future.tensor_split([len(self.shape.future)], dim=2)
        with self._select_precision(x.device) if self.training and dtype == torch.float32 else nullcontext():
            outputs = self._run_network(z.to(dtype), Covariates(past, future, static, calendar))
        return {scale: y.to(x.dtype) * spread[..., None] + centre[..., None] for scale, y in outputs.items()}

    def _select_precision(self, device: torch.device) -> AbstractContextManager[Any]:
        is_supported = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        uses_bfloat16 = self.precision == "bfloat16" or (self.precision == "auto" and is_supported)
        return autocast_to_bfloat16(self.network, device) if uses_bfloat16 else nullcontext()

    def _run_network(self, z: Tensor, covariates: Covariates) -> ByScale:
        if self.reads_covariates:
            quantiles = index_by_scale(self.network(z, covariates))[1]
            return {1: quantiles if self.training else quantiles.sort(3).values}

        def forecast_points(x: Tensor) -> ByScale:
            return index_by_scale(self.network(x, covariates.calendar))

        points = forecast_points(z) if self.effects is None else self.effects(z, covariates, forecast_points)
        outputs = {scale: point[..., None] for scale, point in points.items()}
        return outputs if self.quantiles is None else {**outputs, 1: self.quantiles(points[1])}
