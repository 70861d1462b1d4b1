"""The modules inside Darts' torch models, as zoo networks."""

import copy
from collections.abc import Mapping
from typing import Any

import numpy as np
from darts.utils.data.torch_datasets.utils import PLModuleInput, TorchTrainingSample
from darts.utils.likelihood_models.torch import QuantileRegression
from darts.utils.torch import MonteCarloDropout
from torch import Tensor, cat, nn

from zoo.adapters.arguments import get_length_arguments
from zoo.nn.covariates import ColumnEmbedding
from zoo.nn.dense import Linear
from zoo.nn.dropout import Dropout
from zoo.nn.network import Covariates, Shape
from zoo.nn.recurrent import Float32GRU, Float32LSTM, Float32RNN

_REPLACEMENTS: dict[type, type] = {nn.Linear: Linear, nn.LSTM: Float32LSTM, nn.GRU: Float32GRU, nn.RNN: Float32RNN}


def replace_layers(module: nn.Module, replacements: Mapping[type, type]) -> None:
    """Change the class of layers in place, which keeps their parameters and draws no random numbers.

    Args:
        module: The module whose descendants are changed.
        replacements: For a layer's exact class, a class that computes the same function from the same attributes.
    """
    for layer in module.modules():
        if type(layer) in replacements:
            layer.__class__ = replacements[type(layer)]


def build_darts_module(
    cls: type, shape: Shape, past: int = 0, future: int = 0, static: int = 0, **arguments: Any
) -> Any:
    """Build the module of a Darts torch model, with the zoo's dropout, linear and recurrent layers.

    Args:
        cls: The Darts model class.
        shape: The lengths and the number of channels.
        past: The number of past covariate features.
        future: The number of future covariate features.
        static: The number of static covariate features.
        **arguments: For the constructor of `cls`.
    """
    sample = TorchTrainingSample(
        past_target=np.zeros((shape.lookback, shape.channels)),
        past_covariates=_get_if_nonempty(np.zeros((shape.lookback, past))),
        historic_future_covariates=_get_if_nonempty(np.zeros((shape.lookback, future))),
        future_covariates=_get_if_nonempty(np.zeros((shape.horizon, future))),
        static_covariates=_get_if_nonempty(np.zeros((1, static))),
        future_target=np.zeros((shape.horizon, shape.channels)),
    )
    lengths = get_length_arguments(cls, shape.lookback, shape.horizon)
    loss = {} if "likelihood" in arguments else {"loss_fn": nn.L1Loss()}
    # The seed is used for nothing, but without one Darts would draw from NumPy's global generator.
    module = cls(random_state=0, **lengths, **loss, **arguments)._create_model(sample)
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, MonteCarloDropout):
                setattr(parent, name, Dropout(child.p))
    replace_layers(module, _REPLACEMENTS)
    return module


def forecast_with_module(module: Any, x: Tensor, horizon: int) -> Tensor:
    """Map `x` [B, L, C] to [B, `horizon`, C, outputs] by a Darts `module` whose weights suit any lengths and
    channels.
    """
    view = copy.copy(module)
    view.n_targets, view._output_chunk_length = x.shape[2], horizon
    return view(PLModuleInput(past_target=x)).prediction


class DartsPointNetwork(nn.Module):
    """The module that the Darts model `cls` builds from `shape` and `arguments`, for a point forecast from the
    target.
    """

    def __init__(self, cls: type, shape: Shape, **arguments: Any) -> None:
        super().__init__()
        self.darts = build_darts_module(cls, shape, **arguments)

    def forward(self, x: Tensor, calendar: Tensor) -> Tensor:
        return self.darts(PLModuleInput(past_target=x)).prediction[..., 0]


class DartsNetwork(nn.Module):
    """The network that a Darts model would build, with its very layers.

    Darts' networks have no embeddings for categories that vary in time, so all categories are embedded here.
    """

    reads_covariates = True

    def __init__(
        self, cls: type, shape: Shape, levels: tuple[float, ...], embedding: tuple[int, int], **arguments: Any
    ) -> None:
        """Build the embeddings and the module.

        Args:
            cls: The Darts model class.
            shape: The lengths, and the numbers of channels and covariates.
            levels: The quantile levels; empty for a point forecast.
            embedding: Features per categorical future covariate, and per categorical static covariate.
            **arguments: For the constructor of `cls`.
        """
        super().__init__()
        self.future = ColumnEmbedding(shape.future + (0,) * shape.calendar, embedding[0])
        self.static = ColumnEmbedding(shape.static, embedding[1])
        output: dict[str, Any] = {"likelihood": QuantileRegression(list(levels))} if levels else {}
        self.darts = build_darts_module(
            cls, shape, shape.past, self.future.features, self.static.features, **output, **arguments
        )

    def forward(self, x: Tensor, covariates: Covariates) -> Tensor:
        future = self.future(cat([covariates.future, covariates.calendar], 2))
        inputs = PLModuleInput(
            past_target=x,
            past_covariates=_get_if_nonempty(covariates.past),
            historic_future_covariates=_get_if_nonempty(future[:, : x.shape[1]]),
            future_covariates=_get_if_nonempty(future[:, x.shape[1] :]),
            static_covariates=_get_if_nonempty(self.static(covariates.static)[:, None]),
        )
        return self.darts(inputs).prediction


def _get_if_nonempty(values: Any) -> Any:
    return values if values.shape[-1] else None
