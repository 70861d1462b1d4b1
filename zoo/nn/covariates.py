"""Covariates for networks that know only the target."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from zoo.nn.network import ByScale, Covariates, Shape
from zoo.nn.scales import pool_future

_LEARNING_RATE_GAIN = 4  # an effect can be several spreads large, and must get there from zero in a short training


class ColumnEmbedding(nn.Module):
    """Maps […, columns] to […, features]: a number stays as it is, and a category code is embedded.

    Args:
        categories: For each column, its number of categories, or 0 for a number.
        size: Features per categorical column.
    """

    def __init__(self, categories: tuple[int, ...], size: int) -> None:
        super().__init__()
        self.tables = nn.ModuleDict(
            {str(index): nn.Embedding(count, size) for index, count in enumerate(categories) if count}
        )
        for table in self.tables.parameters():
            nn.init.normal_(table, std=0.1)  # a category that training never shows stays near neutral
        self.column_sizes = [size if count else 1 for count in categories]
        self.features = sum(self.column_sizes)

    def forward(self, x: Tensor) -> Tensor:
        if not self.tables:
            return x
        columns = enumerate(x.unbind(-1))
        return torch.cat(
            [
                self.tables[str(index)](column.long()) if str(index) in self.tables else column[..., None]
                for index, column in columns
            ],
            -1,
        )


def _build_zero_linear(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class CovariateEffects(nn.Module):
    """Subtracts the effect of future and static covariates from the look-back, and adds it to the forecast.

    Past covariates add a learnt function of their recent values. Both effects start at zero.

    Args:
        shape: The lengths, and the numbers of channels and covariates.
        hidden: Hidden features of the effect network.
        size: Features per categorical covariate.
    """

    def __init__(self, shape: Shape, hidden: int = 32, size: int = 4) -> None:
        super().__init__()
        self.future, self.static = ColumnEmbedding(shape.future, size), ColumnEmbedding(shape.static, size)
        known = self.future.features + self.static.features
        self.known = (
            nn.Sequential(nn.Linear(known, hidden), nn.GELU(), _build_zero_linear(hidden, shape.channels))
            if known
            else None
        )
        self.past = nn.Linear(shape.past, shape.channels) if shape.past else None
        self.carry = _build_zero_linear(shape.lookback, shape.horizon) if shape.past else None

    def forward(self, x: Tensor, covariates: Covariates, forecast: Callable[[Tensor], ByScale]) -> ByScale:
        """Run `forecast` on x [B, L, C] less the effect of `covariates`, and add their effect at every scale."""
        lookback, length = x.shape[1], covariates.future.shape[1]
        horizon_effect = x.new_zeros(len(x), length - lookback, x.shape[2])
        if self.known is not None:
            static = self.static(covariates.static)[:, None].expand(-1, length, -1)
            effect = _LEARNING_RATE_GAIN * self.known(
                torch.cat([self.future(covariates.future), static], 2)
            )  # [B, L + H, C]
            effect = effect - effect[:, :lookback].mean(1, keepdim=True)  # the window has its own level
            # With a gradient through the look-back, the effect would learn to leak the date to the network.
            x, horizon_effect = x - effect[:, :lookback].detach(), effect[:, lookback:]
        if self.past is not None and self.carry is not None:
            horizon_effect = horizon_effect + self.carry(self.past(covariates.past).mT).mT
        return {scale: y + pool_future(horizon_effect, scale) for scale, y in forecast(x).items()}
