"""One model of the ensemble."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.model import Model, State
from zoo.core.panel import Panel
from zoo.core.training_windows import Validation
from zoo.core.windows import Windows
from zoo.errors import InputError
from zoo.modeling.factory import build_model
from zoo.registry import registry
from zoo_auto.validation import Split


@dataclass
class Member:
    """A registered model with its weights in the ensemble.

    Attributes:
        model: The model itself.
        uses_covariates: Whether it is given the past and future covariates.
        weights: For each channel. Empty until the members are weighted.
        offsets: [horizon, levels], from `fit_quantile_offsets`, if the model lacks the requested quantiles.
    """

    model: Model
    uses_covariates: bool
    weights: tuple[float, ...] = ()
    offsets: np.ndarray | None = None

    @classmethod
    def from_state(cls, description: dict[str, Any], state: State, device: str) -> Self:
        """From the `description` of `export_description` and the `state` of `export_state`, to run on `device`."""
        config = ModelConfig._make(description[name] for name in ModelConfig._fields)
        if config.model not in registry().packages:
            raise InputError(
                f"auto needs its member {config.model!r} of {description['package']}, which is not installed."
            )
        model = build_model(config, device)
        model.restore_state(extract_substate(state, "model."))
        return cls(model, description["covariates"], tuple(description["weights"]), state.get("offsets"))

    @property
    def is_network(self) -> bool:
        return self.model.traits.trains_iteratively

    def fit(self, split: Split, context: FitContext) -> None:
        """Fit to the training data of `split` in `context`, with its validation if the model uses one."""
        if split.is_held_out and self.model.traits.uses_validation:
            panel, first_origins = split.validation
            panel = self._filter_covariates(panel).select(starts=first_origins - self.model.lookback)
            context = replace(context, validation=Validation(panel, first_origins))
        self.model.fit(self._select_trainable(split.train), context)

    def refit(self, panel: Panel, context: FitContext) -> Self:
        """A member that has learnt from `panel` too, in `context`. A network continues training in place."""
        return replace(self, model=self.model.refit(self._select_trainable(panel), context))

    def predict_batches(self, windows: Windows, levels: tuple[float, ...]) -> Iterator[np.ndarray]:
        """Batches [B, horizon, channels, `levels`] for `windows`, or the point alone if the model lacks a level."""
        model_levels = self.model.quantile_levels
        has_levels = levels and {*levels} <= {*model_levels}
        outputs = list(map(model_levels.index, levels)) if has_levels else [self.model.median_index]
        for batch in self.model.predict_batches(self._filter_covariates(windows)):
            yield batch if model_levels == levels else batch[..., outputs]

    def add_offsets(self, forecasts: np.ndarray, spreads: np.ndarray, leads: Any = slice(None)) -> np.ndarray:
        """The `forecasts` at `leads` with the quantiles that they lack, for windows with these recent `spreads`."""
        return forecasts if self.offsets is None else forecasts + spreads[..., None] * self.offsets[leads, None]

    def predict_weighted(self, windows: Windows, levels: tuple[float, ...], spreads: np.ndarray) -> np.ndarray:
        """Its term of the ensemble's forecast at `levels`, for `windows` with these recent `spreads`."""
        forecasts = np.concatenate(list(self.predict_batches(windows, levels)))
        return self.add_offsets(forecasts, spreads) * np.array(self.weights, forecasts.dtype)[:, None]

    def export_description(self) -> dict[str, Any]:
        """As JSON data, with the value of every option, so that a later change of defaults cannot alter it."""
        config = self.model.config._replace(options=self.model.options.model_dump(mode="json"))
        package = registry().packages[config.model][0]
        return {**config._asdict(), "covariates": self.uses_covariates, "weights": self.weights, "package": package}

    def export_state(self) -> State:
        """The model's arrays under "model.", and the "offsets" if it has any."""
        state = {f"model.{name}": array for name, array in self.model.export_state().items()}
        return state if self.offsets is None else {**state, "offsets": self.offsets}

    def _filter_covariates(self, data: Any) -> Any:
        """Of a `Panel` or of `Windows`."""
        return data if self.uses_covariates else data.drop_covariates(static=False)

    def _select_trainable(self, panel: Panel) -> Panel:
        is_long_enough = panel.target.lengths >= self.model.lookback + self.model.horizon
        return self._filter_covariates(panel if is_long_enough.all() else panel.select(np.flatnonzero(is_long_enough)))


def extract_substate(state: State, prefix: str) -> State:
    """The arrays of `state` whose names start with `prefix`, with that removed."""
    return {name.removeprefix(prefix): array for name, array in state.items() if name.startswith(prefix)}
