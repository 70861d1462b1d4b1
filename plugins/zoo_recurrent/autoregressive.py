"""Darts' recurrent network, which feeds each step's forecast to the next."""

from typing import Any

import torch
from darts.models import RNNModel
from darts.utils.likelihood_models.torch import GaussianLikelihood
from torch import Tensor, nn
from torch.special import ndtri

from zoo.adapters.darts_networks import build_darts_module
from zoo.nn.covariates import ColumnEmbedding
from zoo.nn.network import Covariates, Shape
from zoo.nn.quantiles import QuantileHead
from zoo_recurrent.options import DeepAROptions, RNNOptions


class Recurrent(nn.Module):
    """A step reads the values before it and its own known inputs. Past covariates end at the origin."""

    reads_covariates = True

    def __init__(self, shape: Shape, options: RNNOptions, **output: Any) -> None:
        super().__init__()
        self.lookback, self.horizon, self.reads_actuals = shape.lookback, shape.horizon, options.teacher_forcing
        self.future, self.static = (
            ColumnEmbedding(shape.future + (0,) * shape.calendar, 4),
            ColumnEmbedding(shape.static, 4),
        )
        self.darts = build_darts_module(
            RNNModel,
            shape,
            future=shape.past + self.future.features + self.static.features,
            model=options.cell.upper(),
            hidden_dim=options.width,
            n_rnn_layers=options.layers,
            dropout=options.dropout if options.layers > 1 else 0,
            **output,
        )

    def build_step_inputs(self, covariates: Covariates) -> Tensor:
        """Return [B, L + H − 1, F]: the `covariates` that accompany each value in forecasting the next."""
        future = self.future(torch.cat([covariates.future, covariates.calendar], 2))[:, 1:]
        past = nn.functional.pad(covariates.past, (0, 0, 0, self.horizon - 1))
        return torch.cat([past, future, self.static(covariates.static)[:, None].expand(-1, future.shape[1], -1)], 2)

    def run_steps(self, x: Tensor, side_inputs: Tensor, output_count: int, state: Any = None) -> tuple[Tensor, Any]:
        """Continue from `state` over `x` and `side_inputs`; return the last `output_count` outputs and the new
        state.
        """
        hidden, state = self.darts.rnn(torch.cat([x, side_inputs], 2), state)
        return self.darts.V(hidden[:, -output_count:]).unflatten(2, (x.shape[2], -1)), state

    def compute_outputs(self, x: Tensor, covariates: Covariates, noise: Tensor | None = None) -> Tensor:
        """Return the distribution parameters [B, H, C, parameters] of each step.

        Args:
            x: The look-back, followed by the targets under teacher forcing.
            covariates: Those of the same windows.
            noise: Standard normal draws [B·paths, H, C] that sample each step; the result then has B·paths rows.
        """
        side_inputs = self.build_step_inputs(covariates)
        if x.shape[1] > self.lookback:  # the actual values follow
            return self.run_steps(x[:, :-1], side_inputs, self.horizon)[0]
        output, state = self.run_steps(x, side_inputs[:, : self.lookback], 1)
        future_inputs = side_inputs[:, self.lookback :]
        if noise is not None:
            window_index = torch.arange(len(x), device=x.device).repeat_interleave(len(noise) // len(x))
            output, future_inputs = output[window_index], future_inputs[window_index]
            state = (
                tuple(part[:, window_index] for part in state) if isinstance(state, tuple) else state[:, window_index]
            )
        steps = [output]
        for step in range(self.horizon - 1):
            value = output[..., 0] if noise is None else output[..., 0] + _compute_std(output) * noise[:, step, None]
            output, state = self.run_steps(value, future_inputs[:, step, None], 1, state)
            steps.append(output)
        return torch.cat(steps, 1)


class RNN(Recurrent):
    """Forecasts a point at each step, with learnt quantiles around it if `options` ask for them."""

    def __init__(self, shape: Shape, options: RNNOptions) -> None:
        super().__init__(shape, options)
        self.quantiles = QuantileHead(shape.horizon, options.quantiles) if options.quantiles else None
        self.reads_actuals &= self.quantiles is None  # their gaps must learn how errors build up

    def forward(self, x: Tensor, covariates: Covariates) -> Tensor:
        point = self.compute_outputs(x, covariates)
        return point if self.quantiles is None else self.quantiles(point[..., 0])


class DeepAR(Recurrent):
    """Each step is a normal distribution. Sampled paths are summed up by the normal with their mean and variance."""

    scores: Tensor
    noise: Tensor

    def __init__(self, shape: Shape, options: DeepAROptions) -> None:
        super().__init__(shape, options, likelihood=GaussianLikelihood())
        self.samples = options.teacher_forcing and bool(options.quantiles)
        self.register_buffer("scores", ndtri(torch.tensor(options.quantiles or (0.5,))))
        # The same draws for every window, so that a forecast depends on neither chance nor its batch mates.
        half = torch.randn(options.paths // 2 * self.samples, shape.horizon, shape.channels)
        self.register_buffer("noise", torch.cat([half, -half]) / half.square().mean(0).sqrt())

    def forward(self, x: Tensor, covariates: Covariates) -> Tensor:
        if self.samples and not self.training:
            paths = self.compute_outputs(x, covariates, self.noise.repeat(len(x), 1, 1)).unflatten(0, (len(x), -1))
            variance, mean = torch.var_mean(paths[..., 0], 1, correction=0)
            spread = (variance + _compute_std(paths).square().mean(1)).sqrt()
        else:
            outputs = self.compute_outputs(x, covariates)
            mean, spread = outputs[..., 0], _compute_std(outputs)
        return mean[..., None] + spread[..., None] * self.scores


def _compute_std(outputs: Tensor) -> Tensor:
    return nn.functional.softplus(outputs[..., 1])
