"""The portfolio for measurements. Members whose errors differ help more than members with lower errors."""

from collections.abc import Iterator

from zoo_auto.portfolio.candidate import Candidate
from zoo_auto.portfolio.profile import DataProfile

_MAX_INDIVIDUAL_CHANNELS = 100  # with more, a ridge for each would take as long as a network
_MAX_CHANNEL_WINDOWS = 1_000_000  # as many as a transformer forecasts in about a minute
_CHANNEL_WINDOWS_PER_STEP = 512  # for networks that read every channel
_MAX_SHORT_LOOKBACK = 128  # with longer look-backs, further transformers cost half of the time and gained nothing


def list_measurement_candidates(profile: DataProfile) -> Iterator[Candidate]:
    """The candidates for data with this `profile`, the cheapest first."""
    default_lookback, max_lookback = profile.default_lookback, profile.max_lookback
    yield Candidate("naive", prior=0, is_baseline=True)
    yield Candidate("seasonal-naive", prior=0)
    for individual in (False, True) if 1 < profile.channel_count <= _MAX_INDIVIDUAL_CHANNELS else (False,):
        for lookback in (default_lookback, max_lookback):
            yield Candidate("ridge", {"individual": individual}, lookback, prior=0.4)
    if profile.has_covariates:
        yield Candidate("linear-regression")

    batch_size = max(4, _CHANNEL_WINDOWS_PER_STEP // profile.channel_count)
    options = {"batch_size": batch_size} if batch_size < 32 else {}
    yield Candidate("context-mlp", {**options, "yearly": True} if profile.years >= 3 else options, default_lookback)
    yield Candidate("context-mlp", options, max_lookback, seed_offset=1)
    for lookback in (default_lookback // 3, max_lookback):  # these see the level, and so can revert to the mean
        yield Candidate("context-mlp", {**options, "instance_norm": False}, lookback, seed_offset=2, prior=0.7)
    if profile.channel_count * profile.window_count > _MAX_CHANNEL_WINDOWS:
        return
    if default_lookback <= _MAX_SHORT_LOOKBACK:
        if profile.channel_count > 1:
            yield Candidate("itransformer", options)
        yield Candidate("patchtst", prior=2)
    yield Candidate("chronos2", is_pretrained=True, prior=2)
    yield Candidate("hybrid", prior=2.5)
