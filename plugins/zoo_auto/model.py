"""`auto` as a `Model`."""

from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.model import Model, State, Traits
from zoo.core.panel import Panel
from zoo.core.time_axis import TimeAxis
from zoo.core.windows import Windows
from zoo.errors import InputError
from zoo_auto.budget import TimeBudget
from zoo_auto.ensemble import Ensemble
from zoo_auto.evaluation import CandidateEvaluator
from zoo_auto.options import AutoOptions
from zoo_auto.portfolio import build_candidates
from zoo_auto.portfolio.profile import DataProfile
from zoo_auto.selection import EnsembleSelection
from zoo_auto.validation import ValidationSample, split_panel

_VALUES_PER_BATCH = 2**20


class AutoModel(Model):
    """Selects and weights registered models within a time budget.

    Args:
        config: As for any `Model`. Its look-back is the longest that a member may have.
        device: Passed on to the members unresolved, so that torch is imported only if one of them needs it.
    """

    traits = Traits(uses_validation=True, uses_device=True, refits=True, default_seed=0)
    options: AutoOptions

    def __init__(self, config: ModelConfig, device: str = "cpu") -> None:
        super().__init__(config, device)
        self.quantile_levels = self.options.quantiles
        self._ensemble: Ensemble | None = None
        self._selection: EnsembleSelection | None = None  # kept from the fit until the refit

    @property
    def ensemble(self) -> Ensemble:
        if self._ensemble is None:
            raise InputError("auto has no members until it is fitted.")
        return self._ensemble

    @property
    def member_records(self) -> list[dict[str, Any]]:
        """For each candidate: its look-back, validation error, weight and seconds, or why it was left out."""
        return list(self._ensemble.records) if self._ensemble else []

    @property
    def parameter_count(self) -> int:
        return sum(member.model.parameter_count or 0 for member in self.ensemble.members)

    def fit(self, panel: Panel, context: FitContext) -> None:
        """Select the members on `context.validation`. Without one, hold out part of `panel`, and then refit on all."""
        options, levels = self.options, self.quantile_levels
        budget = TimeBudget(context.start_time, options.budget)
        if options.kind:
            context = replace(context, is_demand=options.kind == "demand")
        window_count = len(panel) if context.window_count is None else context.window_count
        split = split_panel(panel, context.validation, self.lookback, self.horizon)
        candidates = build_candidates(
            options.model_copy(update={"quantiles": _make_levels_symmetric(levels)}),
            DataProfile.from_panel(split.train, options, self.lookback, self.horizon, window_count),
            context.is_demand,
            allow_pretrained=not context.is_public if options.pretrained is None else options.pretrained,
        )
        sample = ValidationSample(split, self.lookback, self.horizon, len(levels) or 1)
        evaluator = CandidateEvaluator(sample, budget, context, self.config, levels, self.device, options.refit)
        selection = EnsembleSelection.from_candidates(candidates, evaluator, window_count, options.shrinkage)
        if context.validation is None and split.is_held_out and options.refit:
            selection = selection.refit_members(panel, context)
        self._set_ensemble(selection.build_ensemble(), selection)

    def refit(self, panel: Panel, context: FitContext) -> Self:
        """A copy with the same weights, whose members have learnt from `panel` in `context`, on the fit's budget."""
        if not self.options.refit or self._selection is None:
            return self
        refitted = copy(self)
        refitted._set_ensemble(self._selection.refit_members(panel, context).build_ensemble())
        return refitted

    def predict(self, windows: Windows) -> np.ndarray:
        """The weighted mean of the members' forecasts from `windows`."""
        return self.ensemble.predict(windows, self.lookback, self.quantile_levels)

    def get_batch_size(self, windows: Windows) -> int:
        """More of the `windows` than by default, as each member splits them into batches of its own."""
        values_per_window = windows.horizon * windows.channel_count * (len(self.quantile_levels) or 1)
        return max(1, _VALUES_PER_BATCH // values_per_window)

    def get_max_history(self, axis: TimeAxis) -> int:
        """The look-back, or more if a member reads more on this `axis`."""
        members = self._ensemble.members if self._ensemble else []
        return max([self.lookback, *(member.model.get_max_history(axis) for member in members)])

    def limit_window_count(self, count: int) -> int:
        """At most `count`, and few if a member is pretrained."""
        return min(count, self._ensemble.max_optional_windows if self._ensemble else 0)

    def export_state(self) -> State:
        """The members' configs, weights and states, and the record of every candidate."""
        return self.ensemble.export_state()

    def restore_state(self, state: State) -> None:
        """Take back the `state` from `export_state`."""
        self._set_ensemble(Ensemble.from_state(state, self.device))

    def __getstate__(self) -> dict[str, Any]:
        """Without the selection, whose deadline means nothing in another process."""
        return {**vars(self), "_selection": None}

    def _set_ensemble(self, ensemble: Ensemble, selection: EnsembleSelection | None = None) -> None:
        self._ensemble, self._selection = ensemble, selection
        member_traits = [member.model.traits for member in ensemble.members]
        self.traits = replace(
            self.traits,
            fits_each_series=any(traits.fits_each_series for traits in member_traits),
            can_export=all(traits.can_export for traits in member_traits),
        )


def extract_pickled_state(attributes: dict[str, Any]) -> State:
    """The state among the `attributes` of a Darts pickle of release 0.3."""
    return attributes["_team"]


def _make_levels_symmetric(levels: tuple[float, ...]) -> tuple[float, ...]:
    """Darts' networks take only levels that are symmetric about the median."""
    unpaired = [level for level in levels if not np.isclose(levels, 1 - level, rtol=0, atol=1e-9).any()]
    return tuple(sorted([*levels, *(1 - level for level in unpaired)]))
