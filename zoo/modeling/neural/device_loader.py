"""Serves batches from a feed that is resident on an accelerator, without a host synchronisation."""

import math
from collections.abc import Iterator
from dataclasses import fields, replace
from typing import Any

import torch
from darts.utils.data.torch_datasets._data_module import TorchDataModule
from darts.utils.data.torch_datasets.utils import TorchTrainingBatch
from pytorch_lightning import Trainer
from torch import Tensor

from zoo.modeling.neural.feed import WindowFeed, collate_samples

_MAX_GATHER_BYTES, _MAX_GATHER_BATCHES = 2**26, 32
_VALIDATION_BATCH_FACTOR = 4  # no activations are kept for a backward pass


class DeviceLoader:
    """A data loader that shuffles on the device, and gathers many batches with each indexing operation.

    Args:
        feed: Its tensors must be on `device`.
        device: Where the indices are generated.
        batch_size: The windows in a batch.
        shuffle: Whether each iteration has a new random order.
        drop_last: Whether an incomplete last batch is omitted.
    """

    def __init__(self, feed: WindowFeed, device: torch.device, batch_size: int, shuffle: bool, drop_last: bool) -> None:
        self.dataset, self.device, self.batch_size, self.shuffle = feed, device, batch_size, shuffle
        self.window_count = len(feed) - len(feed) % batch_size if drop_last else len(feed)
        window = get_batch_tensors(feed.__getitems__(torch.zeros(1, dtype=torch.long, device=device)))
        batch_bytes = batch_size * sum(tensor.nbytes for tensor in window.values())
        self.gather_size = batch_size * max(1, min(_MAX_GATHER_BYTES // batch_bytes, _MAX_GATHER_BATCHES))

    def __len__(self) -> int:
        return math.ceil(self.window_count / self.batch_size)

    def __iter__(self) -> Iterator[TorchTrainingBatch]:
        order = (torch.randperm if self.shuffle else torch.arange)(len(self.dataset), device=self.device)
        for start in range(0, self.window_count, self.gather_size):
            windows = self.dataset.__getitems__(order[start : min(start + self.gather_size, self.window_count)])
            parts = {name: t.contiguous().split(self.batch_size) for name, t in get_batch_tensors(windows).items()}
            for tensors in zip(*parts.values(), strict=True):
                yield replace(windows, **dict(zip(parts, tensors, strict=True)))


class DeviceDataModule(TorchDataModule):
    """Serves the datasets of `data` through `DeviceLoader` on `device`, where they are feeds."""

    def __init__(self, data: TorchDataModule, device: torch.device, validation_factor: int) -> None:
        loader_arguments = {**data.dataloader_kwargs, "shuffle": data.shuffle}
        super().__init__(data.train_dataset, data.val_dataset, None, data.batch_size, None, loader_arguments)
        self.device, self.validation_factor = device, validation_factor

    def train_dataloader(self) -> Any:
        if not isinstance(self.train_dataset, WindowFeed):
            return super().train_dataloader()
        drop_last = self.dataloader_kwargs["drop_last"]
        return DeviceLoader(self.train_dataset, self.device, self.batch_size, self.shuffle, drop_last)

    def val_dataloader(self) -> Any:
        if not isinstance(self.val_dataset, WindowFeed):
            return super().val_dataloader()
        drop_last = self.dataloader_kwargs["drop_last"]
        batch_size = self.batch_size * (1 if drop_last else self.validation_factor)
        return DeviceLoader(self.val_dataset, self.device, batch_size, False, drop_last)


def select_data_module(data: TorchDataModule, trainer: Trainer) -> TorchDataModule:
    """Return a `DeviceDataModule` for `data`, unless `trainer` or the loader arguments need torch's `DataLoader`."""
    device = trainer.strategy.root_device
    arguments = {name: value for name, value in data.dataloader_kwargs.items() if value and name != "drop_last"}
    if device.type == "cpu" or trainer.world_size > 1 or arguments != {"collate_fn": collate_samples}:
        return data
    validates_all = isinstance(trainer.limit_val_batches, float) and trainer.limit_val_batches == 1
    return DeviceDataModule(data, device, _VALIDATION_BATCH_FACTOR if validates_all else 1)


def get_batch_tensors(batch: TorchTrainingBatch) -> dict[str, Tensor]:
    """Return the fields of `batch` that are not None, by name."""
    return {field.name: tensor for field in fields(batch) if (tensor := getattr(batch, field.name)) is not None}
