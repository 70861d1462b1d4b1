"""The portfolio for demand: members whose errors differ.

`gp` and `chronos2` bring prior knowledge of how series behave, so they lead where there is little training data. Only
the trees and the network read the user's covariates.
"""

from collections.abc import Iterator

from zoo_auto.portfolio.candidate import Candidate
from zoo_auto.portfolio.profile import DataProfile

_MIN_VALUES_FOR_FULL_PRIOR, _MIN_VALUES_FOR_NETWORK = 3000, 1000
_MAX_SERIES_FOR_PRETRAINED = 300  # with it, a few hundred windows must calibrate all series
_REDUCED_PRIOR = 0.35


def list_demand_candidates(profile: DataProfile) -> Iterator[Candidate]:
    """The candidates for data with this `profile`, the cheapest first."""
    value_count = profile.length * profile.series_count * profile.channel_count
    trained_prior = 1 if value_count >= _MIN_VALUES_FOR_FULL_PRIOR or profile.has_numeric_future else _REDUCED_PRIOR
    local_prior = _REDUCED_PRIOR if profile.has_numeric_future else 1
    # With the held-out periods, 0.8 years are a year. On less, a network mistakes one season for the general pattern.
    suits_network = profile.years >= 0.8 or profile.has_numeric_future

    yield Candidate("gp", prior=2 * local_prior)
    yield Candidate("lightgbm", {"loss": "mae"}, prior=trained_prior)
    if profile.series_count <= _MAX_SERIES_FOR_PRETRAINED:
        yield Candidate("chronos2", {"history": 800}, prior=1.25 * local_prior, is_pretrained=True)
    if value_count >= _MIN_VALUES_FOR_NETWORK:
        yield Candidate("tft", prior=trained_prior if suits_network else _REDUCED_PRIOR)
