"""Darts' block LSTM."""

from darts.models import BlockRNNModel

from zoo.adapters.darts_networks import DartsNetwork
from zoo.nn.network import Shape
from zoo_recurrent.options import LSTMOptions


class LSTM(DartsNetwork):
    """Reads the look-back, and forecasts the whole horizon at once."""

    def __init__(self, shape: Shape, options: LSTMOptions) -> None:
        super().__init__(
            BlockRNNModel,
            shape,
            options.quantiles,
            embedding=(4, 4),
            model="LSTM",
            hidden_dim=options.width,
            n_rnn_layers=options.layers,
            hidden_fc_sizes=[options.width],
            dropout=options.dropout,
        )
