"""Checks a network's outputs against its `Shape`, as torch would silently broadcast many wrong shapes."""

from functools import partial
from typing import Any

from torch import Tensor, nn

from zoo.errors import PluginError
from zoo.nn.network import Shape, index_by_scale, reads_covariates
from zoo.nn.scales import count_blocks


def add_output_check(network: nn.Module, shape: Shape) -> nn.Module:
    """Return `network` with a hook that raises `PluginError` unless its output is a forecast for `shape`."""
    parameters = list(network.parameters())
    if not parameters or any(map(nn.parameter.is_lazy, parameters)):
        raise PluginError(
            f"{type(network).__name__} must make its parameters in __init__, with sizes from `shape`: as attributes "
            "or in an nn.ModuleList, and with no lazy layers."
        )
    network.register_forward_hook(partial(_check_forecast, shape))
    return network


def _check_forecast(shape: Shape, network: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
    name, (batch, _, channels), forecasts = type(network).__name__, inputs[0].shape, index_by_scale(output)
    outputs = (shape.outputs,) if reads_covariates(network) else ()
    if 1 not in forecasts:
        raise PluginError(f"The dict that {name}.forward returns must have the forecast itself under the key 1.")
    for scale, forecast in forecasts.items():
        expected = batch, count_blocks(shape.horizon, scale), channels, *outputs
        if not isinstance(forecast, Tensor) or forecast.shape != expected:
            actual = tuple(forecast.shape) if isinstance(forecast, Tensor) else f"a {type(forecast).__name__}"
            raise PluginError(
                f"{name}.forward must return [batch, horizon, channels{', outputs' * len(outputs)}]"
                f"{f' at scale {scale}' * (scale > 1)}, which is {expected}, not {actual}."
            )
