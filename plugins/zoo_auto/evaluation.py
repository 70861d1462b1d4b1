"""Fits one candidate and forecasts the validation windows with it, or records why that did not happen."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from time import monotonic
from typing import Any

import numpy as np

from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.failures import describe_error
from zoo.core.progress import FitCancelled
from zoo.errors import InputError, Unavailable
from zoo.modeling.factory import build_model
from zoo.registry import registry
from zoo_auto.budget import TimeBudget
from zoo_auto.member import Member
from zoo_auto.portfolio.candidate import Candidate
from zoo_auto.residual_quantiles import fit_quantile_offsets
from zoo_auto.timeout import TimeLimitExceeded
from zoo_auto.validation import ValidationSample

log = logging.getLogger("zoo")
_REFIT_COST = 1.25  # relative to the first fit, as it has more data
_TRAINING_FRACTION = 0.6  # a network that is asked to stop still has to validate and to forecast
_NETWORK_CHANNEL_WINDOWS = 512  # between checks of the time; a network's own batch may hold the whole sample


class _CandidateSkipped(Exception):
    """For a reason that is not a failure of the model."""


@dataclass
class CandidateResult:
    """What is known of one candidate so far.

    Attributes:
        candidate: What was tried.
        member: The fitted model. None if it did not finish, or got no weight.
        forecasts: [n, leads, channels, outputs] on the validation sample, until the members are weighted.
        error: Its validation loss, if anything was held out.
        seconds: All the time spent on it.
        fit_seconds: The time of its first fit.
        seconds_per_window: The time of one forecast.
        note: Why it was skipped, cut short or not refitted.
    """

    candidate: Candidate
    member: Member | None = None
    forecasts: np.ndarray | None = None
    error: float | None = None
    seconds: float = 0
    fit_seconds: float = 0
    seconds_per_window: float = 0
    note: str = ""

    @property
    def weight(self) -> float:
        """The mean over the channels."""
        return float(np.mean(self.member.weights)) if self.member else 0.0

    def estimate_remaining_seconds(self, window_count: int, will_refit: bool) -> float:
        """The time to forecast `window_count` windows and, if `will_refit`, to refit. A network's refit is optional."""
        needs_refit = will_refit and self.member is not None and not self.member.is_network
        return self.seconds_per_window * window_count + needs_refit * _REFIT_COST * self.fit_seconds

    def to_record(self) -> dict[str, Any]:
        """Its row of the `members` table."""
        return {
            "member": self.candidate.model,
            "lookback": self.candidate.lookback,
            "validation_error": self.error,
            "weight": self.weight,
            "seconds": round(self.seconds, 2),
            "note": self.note,
            "variant": self.candidate.variant,
            "package": registry().packages[self.candidate.model][0],
        }

    def __str__(self) -> str:
        candidate = self.candidate
        lookback = f"look-back {candidate.lookback}" if candidate.lookback else ""
        details = ", ".join(filter(None, [lookback, candidate.variant]))
        return f"{candidate.model} ({details})" if details else candidate.model


@dataclass(frozen=True)
class CandidateEvaluator:
    """What the evaluations of all candidates share.

    Attributes:
        sample: The data, and the windows to forecast.
        budget: The time for all candidates.
        context: That of the ensemble's fit.
        config: The ensemble's own. Its look-back is the longest that a member may have.
        levels: The requested quantile levels.
        device: Passed on to each member.
        will_refit: Whether to reserve time for refits.
    """

    sample: ValidationSample
    budget: TimeBudget
    context: FitContext
    config: ModelConfig
    levels: tuple[float, ...]
    device: str
    will_refit: bool

    def evaluate_candidate(
        self, candidate: Candidate, seconds: float, fraction: float, window_count: int
    ) -> CandidateResult:
        """A candidate that fails or runs out of time gives a result with a note and no member.

        Args:
            candidate: What to fit.
            seconds: The time for this evaluation, and for the member's later refit and forecasts.
            fraction: The part of those `seconds` that this evaluation may take.
            window_count: How many windows the member would forecast later.
        """
        result, start_time = CandidateResult(candidate), monotonic()
        try:
            if seconds <= 0:
                raise _CandidateSkipped("no time was left")
            member = self._build_member(result)
            with self.budget.limit_time(_TRAINING_FRACTION * fraction * seconds, fraction * seconds):
                self._fit_and_validate(result, member, start_time + seconds, window_count)
        except FitCancelled:
            raise
        except (_CandidateSkipped, Unavailable, TimeLimitExceeded) as reason:
            result.member, result.note = None, f"skipped: {str(reason) or 'it would not finish in time'}"
            level = logging.WARNING if isinstance(reason, Unavailable) else logging.INFO
            log.log(level, f"auto: {result} {result.note}")
        except Exception as error:
            result.member, result.note = None, f"failed: {describe_error(error)}"
            log.warning(f"auto: {result} {result.note}")
        result.seconds = monotonic() - start_time
        return result

    def _build_member(self, result: CandidateResult) -> Member:
        candidate, train = result.candidate, self.sample.split.train
        spec = registry().get(candidate.model)
        if train.channel_count > 1 and not spec.capabilities.multivariate:
            raise _CandidateSkipped("it takes one channel")
        if len(train) > 1 and not spec.capabilities.multiple_series:
            raise _CandidateSkipped("it takes one series")
        lookback, seed = candidate.lookback or 1, self.config.seed + candidate.seed_offset
        config = ModelConfig(candidate.model, dict(candidate.options), lookback, self.config.horizon, seed)
        try:
            spec.configure(config.options).check(config.lookback, config.horizon)
        except InputError as error:
            raise _CandidateSkipped(error) from None
        model = build_model(config, self.device)
        if not model.traits.reads_lookback:
            result.candidate = candidate._replace(lookback=None)
            if (min_history := model.get_min_history(train.axis)) > self.config.lookback:
                raise _CandidateSkipped(f"it reads {min_history} steps, which is more than the look-back")
        return Member(model, candidate.uses_covariates)

    def _fit_and_validate(self, result: CandidateResult, member: Member, deadline: float, window_count: int) -> None:
        sample, start_time = self.sample, monotonic()
        member.fit(sample.split, self.budget.build_member_context(self.context))
        result.member, result.fit_seconds = member, monotonic() - start_time
        result.note = "cut short" if self.budget.stop_requested else ""

        forecasts = np.concatenate(list(self._predict_within_deadline(result, member, deadline, window_count)))
        if forecasts.shape[3] < len(self.levels):
            is_median = not self.context.is_demand or member.model.options.model_dump().get("loss") == "mae"
            residuals = sample.compute_residuals(forecasts[..., 0])
            member.offsets = fit_quantile_offsets(residuals, sample.leads, self.config.horizon, self.levels, is_median)
        result.forecasts = member.add_offsets(forecasts, sample.spreads[: len(forecasts)], sample.leads)
        log.info(f"auto: {result} took {monotonic() - start_time:.1f} s{', cut short' * bool(result.note)}")

    def _predict_within_deadline(
        self, result: CandidateResult, member: Member, deadline: float, later_count: int
    ) -> Iterator[np.ndarray]:
        """Batches of the sample's forecasts. Skips the member once its speed shows that it would miss `deadline`."""
        windows = self.sample.windows
        if result.candidate.is_pretrained:
            windows = windows.select(slice(self.sample.pretrained_count))
        max_size = max(1, _NETWORK_CHANNEL_WINDOWS // windows.channel_count) if member.is_network else len(windows)
        timer_start, timer_start_count, done_count = monotonic(), 0, 0
        batches = (batch for part in windows.split(max_size) for batch in member.predict_batches(part, self.levels))
        for index, batch in enumerate(batches):
            done_count += len(batch)
            if index == 0 and done_count < len(windows):  # the first batch includes the cost of setting up
                timer_start, timer_start_count = monotonic(), done_count
            else:
                result.seconds_per_window = (monotonic() - timer_start) / (done_count - timer_start_count)
                remaining_count = later_count + len(windows) - done_count
                if monotonic() + result.estimate_remaining_seconds(remaining_count, self.will_refit) > deadline:
                    raise _CandidateSkipped("its forecasts would not finish in time")
            yield batch[:, self.sample.leads]
