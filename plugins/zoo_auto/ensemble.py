"""The selected members: their combined forecast, and their state as plain arrays."""

import json
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from zoo.core.model import State
from zoo.core.windows import Windows
from zoo.errors import InputError, Unavailable
from zoo_auto.member import Member, extract_substate
from zoo_auto.residual_quantiles import compute_recent_spreads


class Ensemble(NamedTuple):
    """A weighted mean of fitted models.

    Attributes:
        members: Those that have any weight.
        records: A row of the `members` table for every candidate, selected or not.
        max_optional_windows: The most windows that it forecasts to calibrate or to explain.
    """

    members: list[Member]
    records: list[dict[str, Any]]
    max_optional_windows: int

    @classmethod
    def from_state(cls, state: State, device: str) -> Self:
        """From the `state` of `export_state`, to run on `device`."""
        manifest = json.loads(state["team"].tobytes())
        members = [
            Member.from_state(description, extract_substate(state, f"{index}."), device)
            for index, description in enumerate(manifest["members"])
        ]
        return cls(members, manifest["records"], manifest["spare"])

    def export_state(self) -> State:
        """A JSON manifest as bytes under "team", and each member's arrays under its index."""
        manifest = {
            "members": [member.export_description() for member in self.members],
            "records": self.records,
            "spare": self.max_optional_windows,
        }
        state = {"team": np.frombuffer(json.dumps(manifest).encode(), np.uint8)}
        for index, member in enumerate(self.members):
            state |= {f"{index}.{name}": array for name, array in member.export_state().items()}
        return state

    def predict(self, windows: Windows, lookback: int, levels: tuple[float, ...]) -> np.ndarray:
        """[B, horizon, channels, `levels` or 1] for `windows`, of which at most `lookback` periods scale offsets."""
        if windows.channel_count != (channel_count := len(self.members[0].weights)):
            raise InputError(f"auto has weights for {channel_count} components, not for {windows.channel_count}.")
        has_offsets = any(member.offsets is not None for member in self.members)
        spreads = compute_recent_spreads(windows, lookback) if has_offsets else np.zeros(0)
        terms = (member.predict_weighted(windows, levels, spreads) for member in self.members)
        try:
            return self._combine_quantiles(list(terms), levels) if has_offsets else reduce(np.add, terms)
        except Unavailable as error:  # the other members alone would give another forecast, with miscalibrated ranges
            raise Unavailable(
                f"This auto model needs a member that is unavailable. {error} Or forecast afresh: auto then does "
                "without it."
            ) from error

    def _combine_quantiles(self, terms: list[np.ndarray], levels: tuple[float, ...]) -> np.ndarray:
        """Where members with their own quantiles have most of the weight, the others move only the median.

        Their offsets ignore closed days and sparsity, and so would inflate the total of such a series.
        """
        combined, median = reduce(np.add, terms), levels.index(0.5)
        native_indices = [index for index, member in enumerate(self.members) if member.offsets is None]
        if not native_indices:
            return combined
        native_sum = reduce(np.add, [terms[index] for index in native_indices])
        native_weight = np.sum([self.members[index].weights for index in native_indices], 0)[:, None]
        native_offsets = (native_sum - native_sum[..., median, None]) / native_weight.clip(0.5)
        return np.where(native_weight >= 0.5, combined[..., median, None] + native_offsets, combined)
