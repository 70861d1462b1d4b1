"""Readies the datasets of a fit: their scaling, their budget and their device."""

from typing import Any

import numpy as np
import torch
from darts.utils.data import TorchTrainingDataset
from darts.utils.data.torch_datasets._data_module import TorchDataModule
from pytorch_lightning import Trainer

from zoo.core.scaling import Scaling
from zoo.modeling.neural.feed import WindowFeed, collate_samples
from zoo.modeling.neural.module import NetworkModule, convert_batch_to_inputs

_WINDOWS_TO_ESTIMATE_SCALING = 256


def prepare_datasets(
    data: TorchDataModule, module: NetworkModule, trainer: Trainer, loader_arguments: dict[str, Any]
) -> None:
    """Ready the datasets of `data` for this `module` and `trainer`, given the user's `loader_arguments`."""
    options, train, validation = module.options, data.train_dataset, data.val_dataset
    in_this_process = not loader_arguments.get("num_workers") and not loader_arguments.get("pin_memory")
    data.dataloader_kwargs.update({"collate_fn": collate_samples, "pin_memory": False, **loader_arguments})
    pooled = module.adapter.store_scalings([Scaling.from_values(values) for values in _get_columns(train)])
    train_panel = train.windows.panel if isinstance(train, WindowFeed) else None
    for feed in (train, validation):
        if not isinstance(feed, WindowFeed):
            continue
        # With instance normalisation each series can have its own scaling, so that all weigh alike in the loss.
        feed.standardise(Scaling.from_series(feed.windows.panel, train_panel) if options.instance_norm else pooled)
        if feed is validation and options.epoch_batches:
            feed.keep_at_most(max(1, options.epoch_batches // 2) * data.batch_size)
        if options.sampled_channels and module.adapter.treats_channels_alike:
            feed.sample_channels(options.sampled_channels, at_random=feed is train)
        feed.move_to(trainer.strategy.root_device if in_this_process else torch.device("cpu"))


def _get_columns(dataset: TorchTrainingDataset) -> list[np.ndarray]:
    """The values of the target and of each kind of covariate, as [rows, columns]."""
    if isinstance(dataset, WindowFeed):
        source = dataset.source
        return [source.target.values, source.past.values, source.future.values, source.static]
    spacing = max(1, len(dataset) // _WINDOWS_TO_ESTIMATE_SCALING)  # a dataset that the user built
    sample = convert_batch_to_inputs(collate_samples([dataset[index] for index in range(0, len(dataset), spacing)]))
    return [part.flatten(0, -2).numpy() for part in sample]
