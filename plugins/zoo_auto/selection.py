"""Evaluates each candidate while the budget lasts, weights those that finished, and refits them."""

import logging
import math
from dataclasses import dataclass, replace
from time import monotonic
from typing import Self

import numpy as np

from zoo.core.context import FitContext
from zoo.core.failures import describe_error
from zoo.core.panel import Panel
from zoo.core.progress import FitCancelled
from zoo.errors import ZooError
from zoo_auto.budget import TimeBudget
from zoo_auto.ensemble import Ensemble
from zoo_auto.evaluation import CandidateEvaluator, CandidateResult
from zoo_auto.member import Member
from zoo_auto.portfolio import FALLBACK_CANDIDATE
from zoo_auto.portfolio.candidate import Candidate
from zoo_auto.timeout import TimeLimitExceeded
from zoo_auto.validation import PRETRAINED_CHANNEL_WINDOWS, ValidationSample
from zoo_auto.weighting import compute_loss, compute_weights

log = logging.getLogger("zoo")
_MAX_OPTIONAL_WINDOWS = 20_000
_CANDIDATE_FRACTION = 0.7  # of the available time, so that one slow candidate cannot starve all that follow
_NETWORK_REFIT_COST = 0.6  # relative to its first fit
_REFIT_GRACE_FRACTION = 0.1  # of the budget: a refit may run into the part that was reserved


@dataclass(frozen=True)
class EnsembleSelection:
    """The outcome for every candidate, with the budget that a refit continues.

    Attributes:
        results: In the order in which the candidates were tried.
        budget: The time for the whole job.
        window_count: How many windows must be forecast after the fit.
    """

    results: list[CandidateResult]
    budget: TimeBudget
    window_count: int

    @classmethod
    def from_candidates(
        cls, candidates: list[Candidate], evaluator: CandidateEvaluator, window_count: int, shrinkage: float
    ) -> Self:
        """Evaluate the candidates in order, and weight them.

        Args:
            candidates: The cheapest first.
            evaluator: Fits and validates one of them.
            window_count: How many windows must be forecast after the fit.
            shrinkage: The option of that name.
        """
        budget, optional_count = evaluator.budget, evaluator.context.optional_window_count
        selection = cls([], budget, window_count)

        def count_later_windows(candidate: Candidate) -> int:
            """The optional windows calibrate, and about half as many again explain."""
            return window_count + 3 * min(optional_count, _get_max_optional_windows(candidate.is_pretrained)) // 2

        for index, candidate in enumerate(candidates):
            budget.start_stage(index, len(candidates))
            seconds = budget.available_seconds - sum(
                result.estimate_remaining_seconds(count_later_windows(result.candidate), evaluator.will_refit)
                for result in selection.active_results
            )
            fraction = _CANDIDATE_FRACTION if index + 1 < len(candidates) else 1
            result = evaluator.evaluate_candidate(candidate, seconds, fraction, count_later_windows(candidate))
            selection.results.append(result)
        if not selection.active_results:
            log.warning("auto: no member finished, so the forecast repeats the last value.")
            selection.results.append(evaluator.evaluate_candidate(FALLBACK_CANDIDATE, math.inf, 1, 0))
        if not selection.active_results:
            raise ZooError(f"auto has no member to forecast with: {selection.results[-1].note}")
        selection._assign_weights(evaluator.sample, evaluator.levels, shrinkage)
        return selection

    @property
    def active_results(self) -> list[CandidateResult]:
        """Of the candidates that finished, and once they are weighted, only those with any weight."""
        return [result for result in self.results if result.member]

    def build_ensemble(self) -> Ensemble:
        """The members that have any weight, with a record of every candidate."""
        members = [result.member for result in self.results if result.member]
        has_pretrained = any(result.candidate.is_pretrained for result in self.active_results)
        records = [result.to_record() for result in self.results]
        return Ensemble(members, records, _get_max_optional_windows(has_pretrained))

    def refit_members(self, panel: Panel, context: FitContext) -> Self:
        """A copy whose members have learnt from `panel` too, in the ensemble's `context`, as far as time allows."""
        selection = replace(self, results=[replace(result) for result in self.results])
        member_context = self.budget.build_member_context(context)
        reserved = sum(result.estimate_remaining_seconds(self.window_count, False) for result in self.active_results)
        # Networks come last, as they gain least from a refit.
        for result in sorted(selection.active_results, key=lambda item: bool(item.member and item.member.is_network)):
            start_time, seconds = monotonic(), self.budget.available_seconds - reserved
            result.member, note = self._refit_member(result, panel, member_context, seconds)
            result.seconds += monotonic() - start_time
            result.note = "; ".join(filter(None, [result.note, note]))
        return selection

    def _assign_weights(self, sample: ValidationSample, levels: tuple[float, ...], shrinkage: float) -> None:
        results = self.active_results
        forecasts = [result.forecasts for result in results if result.forecasts is not None]
        common_count = min(map(len, forecasts))
        errors = np.stack([sample.compute_errors(values[:common_count]) for values in forecasts])
        effective_count = sample.estimate_effective_count(common_count)
        prior = np.array([result.candidate.prior for result in results])
        is_baseline = np.array([result.candidate.is_baseline for result in results])
        weights = compute_weights(errors, levels, prior, is_baseline, effective_count, shrinkage)
        for result, member_errors, member_weights in zip(results, errors, weights, strict=True):
            assert result.member
            result.error = float(compute_loss(member_errors, levels).mean()) if effective_count else None
            result.member.weights, result.forecasts = tuple(member_weights.tolist()), None
            if not member_weights.any():
                result.member = None
        ranked = sorted(self.active_results, key=lambda result: -result.weight)
        log.info(f"auto chose {', '.join(f'{result.weight:.0%} {result}' for result in ranked)}")

    def _refit_member(
        self, result: CandidateResult, panel: Panel, context: FitContext, seconds: float
    ) -> tuple[Member, str]:
        """The refitted member, or else the member as it was, with a note."""
        member = result.member
        assert member
        if member.is_network and seconds < _NETWORK_REFIT_COST * result.fit_seconds:
            return member, "no time to refit"
        checkpoint = member.export_state() if member.is_network else None  # a network is refitted in place
        max_seconds = max(seconds, 0) + _REFIT_GRACE_FRACTION * self.budget.total_seconds
        try:
            with self.budget.limit_time(seconds if member.is_network else max_seconds, max_seconds):
                refitted = member.refit(panel, context)
            return refitted, "refit cut short" if self.budget.stop_requested else ""
        except FitCancelled:
            raise
        except TimeLimitExceeded:
            note = "no time to refit"
        except Exception as error:
            note = f"refit failed: {describe_error(error)}"
            log.warning(f"auto: {result} keeps its first fit, as its {note}")
        if checkpoint is None:
            return member, note
        return Member.from_state(member.export_description(), checkpoint, member.model.device), note


def _get_max_optional_windows(has_pretrained: bool) -> int:
    """Independent of the elapsed time, so that the same members give the same calibration."""
    return PRETRAINED_CHANNEL_WINDOWS if has_pretrained else _MAX_OPTIONAL_WINDOWS
