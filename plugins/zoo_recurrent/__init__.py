"""Darts' recurrent networks: a block LSTM, an autoregressive RNN and DeepAR."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, hookimpl
from zoo_recurrent.options import DeepAROptions, LSTMOptions, RNNOptions


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec("lstm", "Darts' block LSTM.", "zoo_recurrent.lstm:LSTM", LSTMOptions)
    yield ModelSpec(
        "rnn", "Darts' RNN, which forecasts one step at a time.", "zoo_recurrent.autoregressive:RNN", RNNOptions
    )
    yield ModelSpec(
        "deepar",
        "DeepAR: that RNN with a normal distribution for each step.",
        "zoo_recurrent.autoregressive:DeepAR",
        DeepAROptions,
    )
