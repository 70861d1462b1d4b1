"""The batched feed: whole batches of windows gathered from resident tensors.

Darts builds each sample in Python, which costs more than a small network's training step.
"""

from dataclasses import dataclass, replace

import numpy as np
import torch
from darts.utils.data import TorchTrainingDataset
from darts.utils.data.torch_datasets.utils import TorchTrainingBatch, TorchTrainingSample, _batch_collate_fn_train
from torch import Tensor

from zoo.core.calendar import gather_calendar_features
from zoo.core.panel import Panel
from zoo.core.ragged import Array, RaggedArray
from zoo.core.scaling import Scaling
from zoo.core.training_windows import TrainingWindows
from zoo.core.windows import Origins


@dataclass(slots=True)
class ScaledBatch(TorchTrainingBatch):
    """A batch whose target is already standardised."""


class WindowFeed(TorchTrainingDataset):
    """Call `standardise` and then `move_to` before taking batches.

    Args:
        windows: What to serve.
        add_calendar: Whether the calendar features follow the future covariates.
    """

    def __init__(self, windows: TrainingWindows, add_calendar: bool) -> None:
        super().__init__()
        self.windows, self.origins, self.source, self.weights = (
            windows,
            windows.origins,
            windows.source,
            windows.weights,
        )
        if add_calendar:
            self.source = replace(self.source, future=_append_calendar(windows.panel))
        self.channels: Array | None = None

    def standardise(self, scaling: Scaling) -> None:
        """By `scaling`, which is [channels] or [series, channels]. In the data's precision; the result is float32."""
        target = self.source.target
        centre, spread = (part[target.row_series] if part.ndim == 2 else part for part in scaling)
        scaled = ((target.values - centre) / spread).astype(np.float32, copy=False)
        self.source = replace(self.source, target=target.replace_values(scaled))
        self.weights = self.weights and self.weights.replace_values(self.weights.values.astype(np.float32))

    def keep_at_most(self, count: int) -> None:
        """Keep `count` random windows, the same for every seed. An even spacing could alias with a season."""
        self.origins = self.origins.select(np.sort(np.random.default_rng(0).permutation(len(self))[:count]))

    def sample_channels(self, max_count: int, at_random: bool) -> None:
        """Serve at most `max_count` channels of each window, `at_random` or in turn, and none without any weight."""
        weighted = self.windows.nonzero_weight_channels
        if (count := min(max_count, len(weighted))) < self.source.target.width:
            self.channels, self.channels_per_window, self.at_random = weighted, count, at_random

    def move_to(self, device: torch.device) -> None:
        """Make tensors on `device` of all arrays."""

        def to_tensor(array: Array) -> Tensor:
            return torch.as_tensor(array, device=device)

        self.source, self.origins = self.source.convert(to_tensor), Origins(*map(to_tensor, self.origins))
        self.weights = self.weights and self.weights.convert(to_tensor)
        self.channels = None if self.channels is None else to_tensor(self.channels)

    def __len__(self) -> int:
        return len(self.origins.period)

    def __getitem__(self, index: int) -> TorchTrainingSample:
        """One window. Darts reads the shapes from it."""
        parts = self._gather_parts(self.origins.select([index]), None)
        del parts["sample_weight"]
        return TorchTrainingSample(**{name: np.asarray(part[0]) for name, part in parts.items() if part is not None})

    def __getitems__(self, indices: list[int] | Tensor) -> ScaledBatch:
        index = torch.as_tensor(indices, device=self.origins.period.device)
        return ScaledBatch(**self._gather_parts(self.origins.select(index), self._choose_channels(index)))

    def _gather_parts(self, origins: Origins, channels: Tensor | None) -> dict[str, Array | None]:
        inputs, lookback = self.source.gather_inputs(origins, channels), self.source.lookback
        parts = {
            "past_target": inputs.target,
            "past_covariates": inputs.past,
            "historic_future_covariates": inputs.future[:, :lookback],
            "future_covariates": inputs.future[:, lookback:],
            "static_covariates": inputs.static[:, None],
        }
        horizon = *origins, self.source.steps[lookback:], channels
        return {
            **{name: part if part.shape[-1] else None for name, part in parts.items()},
            "future_target": self.source.target.gather(*horizon),
            "sample_weight": self.weights and self.weights.gather(*horizon),
        }

    def _choose_channels(self, index: Tensor) -> Tensor | None:
        if self.channels is None:
            return None
        first = torch.randint_like(index, len(self.channels)) if self.at_random else index * self.channels_per_window
        run = first[:, None] + torch.arange(self.channels_per_window, device=index.device)
        return self.channels[run % len(self.channels)]


def collate_samples(samples: ScaledBatch | list[TorchTrainingSample]) -> TorchTrainingBatch:
    """A batch from the `samples` of a feed, which are one already, or of any other Darts dataset."""
    return samples if isinstance(samples, ScaledBatch) else _batch_collate_fn_train(samples)


def _append_calendar(panel: Panel) -> RaggedArray:
    array = panel.future if panel.future.width else panel.target.replace_values(panel.target.values[:, :0])
    features = gather_calendar_features(panel, array.row_series, array.row_periods)
    return array.replace_values(np.hstack([array.values, features.astype(array.values.dtype)]))
