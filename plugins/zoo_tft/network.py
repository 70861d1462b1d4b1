"""The Temporal Fusion Transformer."""

from collections.abc import Callable

from darts.models import TFTModel
from darts.models.components import tft_submodels
from torch import Tensor

from zoo.adapters.darts_networks import DartsNetwork, replace_layers
from zoo.core.model import Attribution
from zoo.nn.network import Covariates, Shape
from zoo_tft.explanation import collect_weights, compute_column_shares, compute_effects
from zoo_tft.layers import SharedValueAttention
from zoo_tft.options import TFTOptions
from zoo_tft.selection import VariableSelection

LAYER_REPLACEMENTS: dict[type, type] = {
    tft_submodels._VariableSelectionNetwork: VariableSelection,
    tft_submodels._InterpretableMultiHeadAttention: SharedValueAttention,
}


class TFT(DartsNetwork):
    """Darts' TFT module, with batched variable selection and attention."""

    def __init__(self, shape: Shape, options: TFTOptions) -> None:
        super().__init__(
            TFTModel,
            shape,
            options.quantiles,
            embedding=(1, 2),  # each feature is a variable with a network of its own, so few are best
            hidden_size=options.width,
            num_attention_heads=options.heads,
            lstm_layers=options.layers,
            hidden_continuous_size=options.continuous_width,
            dropout=options.dropout,
            skip_interpolation=not options.interpolate,
            add_relative_index=True,
        )
        self.shape = shape
        replace_layers(self.darts, LAYER_REPLACEMENTS)

    def forward(self, x: Tensor, covariates: Covariates) -> Tensor:
        # Darts caches its mask and relative index by batch size alone, so it would reuse those of inference mode or
        # of another device. It builds them on the device, without host data.
        try:
            return super().forward(x, covariates)
        finally:
            self.darts.batch_size_last = -1  # a step that changes an attribute could not be replayed as a CUDA graph

    def explain_inputs(self, run_forecast: Callable[[], Tensor]) -> Attribution:
        """Return the variables' effects and selection weights, and the attention, for the batch of `run_forecast`."""
        future_sizes = [*self.future.column_sizes, 1]  # the last is the relative time
        column_sizes = {
            "static": self.static.column_sizes,
            "encoder": [1] * (self.shape.channels + self.shape.past) + future_sizes,
            "decoder": future_sizes,
        }
        effects = compute_effects(self.darts, run_forecast)
        weights, attention = collect_weights(self.darts, run_forecast)
        return Attribution(
            {part: compute_column_shares(values, column_sizes[part]) for part, values in effects.items()},
            {part: compute_column_shares(values, column_sizes[part]) for part, values in weights.items()},
            attention[:, : self.shape.lookback],
        )
