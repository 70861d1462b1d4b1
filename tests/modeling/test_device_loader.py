"""`DeviceLoader` serves the batches of torch's `DataLoader`. Its logic does not depend on the device."""

from dataclasses import asdict

import pytest
import torch
from torch.utils.data import DataLoader

import zoo
from zoo.modeling.neural.device_loader import DeviceLoader
from zoo.modeling.neural.feed import collate_samples
from zoo.testing import waves

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def feed():
    """171 windows, with calendar features and weights."""
    arguments = {"epochs": 1, "epoch_batches": 1, "calendar": True, "pl_trainer_kwargs": {"accelerator": "cpu"}}
    model = zoo.create("dlinear", input_chunk_length=24, output_chunk_length=6, **arguments)
    return model.fit(waves(2, 200), sample_weight="linear").trainer.datamodule.train_dataset


@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize("batch_size", [2, 32])  # several gathers, and one
def test_ordered_batches_equal_those_of_a_data_loader(feed, batch_size, drop_last):
    loader = DeviceLoader(feed, CPU, batch_size, shuffle=False, drop_last=drop_last)
    expected = DataLoader(feed, batch_size, collate_fn=collate_samples, drop_last=drop_last)
    assert len(loader) == len(expected)
    torch.testing.assert_close(list(map(asdict, loader)), list(map(asdict, expected)), rtol=0, atol=0)


def test_each_epoch_is_a_new_permutation_of_all_windows(feed):
    shuffled, ordered = (DeviceLoader(feed, CPU, 2, shuffle, drop_last=False) for shuffle in (True, False))
    first, second, expected = (
        torch.cat([batch.future_target[:, 0, 0] for batch in loader]).tolist()
        for loader in (shuffled, shuffled, ordered)
    )
    assert sorted(first) == sorted(second) == sorted(expected)
    assert expected != first != second
