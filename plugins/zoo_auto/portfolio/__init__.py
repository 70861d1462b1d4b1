"""Which models are tried, and in which order. It follows from the profile of the data, never from their name."""

import logging
from typing import Any

from zoo.registry import registry
from zoo_auto.options import AutoOptions
from zoo_auto.portfolio.candidate import COVARIATE_OPTIONS, Candidate
from zoo_auto.portfolio.demand import list_demand_candidates
from zoo_auto.portfolio.measurements import list_measurement_candidates
from zoo_auto.portfolio.profile import DataProfile

log = logging.getLogger("zoo")
FALLBACK_CANDIDATE = Candidate("naive", lookback=1)


def build_candidates(
    options: AutoOptions, profile: DataProfile, is_demand: bool, allow_pretrained: bool
) -> list[Candidate]:
    """The candidates in the order in which to try them, each with its final look-back and options.

    Args:
        options: May replace the portfolio, extend it, and set its members' options.
        profile: Describes the training data.
        is_demand: Whether to use the portfolio for demand, and not that for measurements.
        allow_pretrained: Whether to keep the portfolio's pretrained models. One that `options` names is always kept.
    """
    portfolio = list((list_demand_candidates if is_demand else list_measurement_candidates)(profile))

    def find_candidates(names: tuple[str, ...]) -> list[Candidate]:
        return [
            candidate._replace(prior=candidate.prior or 1)
            for name in dict.fromkeys(names)
            for candidate in [entry for entry in portfolio if entry.model == name] or [Candidate(name)]
        ]

    missing = {entry.model for entry in portfolio} - registry().specs.keys()
    if missing and not options.models:
        log.warning(f"auto does without what is not installed: {', '.join(sorted(missing))}.")
    defaults = [entry for entry in portfolio if entry.model not in missing]
    defaults = [entry for entry in defaults if allow_pretrained or not entry.is_pretrained]
    others = [entry for entry in find_candidates(options.models) or defaults if entry.model not in options.also]
    merged: dict[str, Candidate] = {}
    for entry in (*find_candidates(options.also), *others):
        lookback = max(1, min(entry.lookback or profile.default_lookback, profile.max_lookback))
        candidate = entry._replace(options=_merge_options(entry, options), lookback=lookback)
        key = repr(candidate._replace(prior=0))
        merged[key] = candidate._replace(prior=candidate.prior + merged[key].prior) if key in merged else candidate
    for name in options.member_options.keys() - {candidate.model for candidate in merged.values()}:
        log.warning(f"auto does not try {name} on this data, so its options go unused. Add it with auto.also={name}.")
    return list(merged.values())


def _merge_options(candidate: Candidate, options: AutoOptions) -> dict[str, Any]:
    """In rising precedence: inherited options, the candidate's, those for every network, the user's for this model."""
    user_values = options.member_options.get(candidate.model, {})
    fields = registry().get(candidate.model).options.widened({**candidate.options, **user_values}).model_fields
    inherited = options.model_dump(include=COVARIATE_OPTIONS)
    if not candidate.uses_covariates:
        inherited = {"use_static_covariates": False}
    if options.quantiles:
        inherited["quantiles"] = options.quantiles
    overrides = options.model_dump(include={"epochs", "epoch_batches"}, exclude_none=True)
    inherited, overrides = ({name: part[name] for name in part if name in fields} for part in (inherited, overrides))
    return {**inherited, **candidate.options, **overrides, **user_values}
