"""One entry of a portfolio."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

COVARIATE_OPTIONS = {"use_static_covariates", "future_categories", "static_categories"}


class Candidate(NamedTuple):
    """A model to try.

    Attributes:
        model: The registered name.
        options: Option values by name.
        lookback: None is the default one. It is capped at the maximum, and candidates that then coincide are merged.
        seed_offset: Added to the user's seed.
        prior: Its relative weight before validation. At 0, only validation can give it weight.
        uses_covariates: Whether it is given the covariates.
        is_baseline: It keeps the weight unless the others clearly beat it.
        is_pretrained: It may have seen public data. It forecasts slowly, so fewer windows are scored beside it.
    """

    model: str
    options: Mapping[str, Any] = MappingProxyType({})
    lookback: int | None = None
    seed_offset: int = 0
    prior: float = 1
    uses_covariates: bool = True
    is_baseline: bool = False
    is_pretrained: bool = False

    @property
    def variant(self) -> str:
        """What distinguishes it from other candidates of the same model and look-back."""
        inherited = {*COVARIATE_OPTIONS, "quantiles"}
        labels = [f"{name}={value}" for name, value in self.options.items() if name not in inherited]
        return ", ".join(labels + [f"seed +{self.seed_offset}"] * bool(self.seed_offset))
