from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
import torch
from darts.utils.data import SequentialTorchTrainingDataset

import zoo
from zoo.adapters.conversion import DartsData, add_sample_weights, to_panel
from zoo.core.scaling import Scaling
from zoo.core.training_windows import TrainingWindows
from zoo.modeling.neural.feed import WindowFeed, collate_samples
from zoo.testing import waves

UNSCALED = Scaling(np.zeros(1), np.ones(1))


def build_feed(series, past=None, future=None, weights=None, shift=0, stride=1, max_count=None):
    panel = add_sample_weights(to_panel(DartsData(series, past, future)), series, weights, 8)
    feed = WindowFeed(TrainingWindows.from_panel(panel, 8, 3, None, shift, stride, max_count), add_calendar=False)
    feed.standardise(UNSCALED)
    return feed


def gather_all_windows(feed):
    feed.move_to(torch.device("cpu"))
    return feed.__getitems__(list(range(len(feed))))


@pytest.mark.parametrize(("shift", "stride", "max_count"), [(0, 1, None), (2, 3, None), (0, 2, 5)])
def test_batches_equal_darts_own(shift, stride, max_count):
    series = [waves(2, 45, n)[5:].with_static_covariates(pd.Series({"n": n})).astype("float32") for n in (0, 1)]
    weights = [item.with_values(np.abs(item.values())) for item in series]
    past, future = [waves(3, 50, 2)[1:], waves(3, 45, 3)], [waves(4, 60, 4)] * 2
    feed = build_feed(series, past, future, weights, shift, stride, max_count)
    darts = SequentialTorchTrainingDataset(series, past, future, 8, 3, shift, stride, max_count, sample_weight=weights)
    assert np.array_equal(feed[len(feed) - 1].past_target, darts[len(darts) - 1].past_target)
    torch.testing.assert_close(
        asdict(gather_all_windows(feed)), asdict(collate_samples([darts[i] for i in range(len(darts))])), rtol=0, atol=0
    )


def test_a_short_series_is_not_repeated_to_match_a_long_one():
    assert len(build_feed([waves(length=50), waves(length=12)])) == 40 + 2


def test_a_covariate_that_stops_short_is_refused():
    with pytest.raises(zoo.InputError, match="future_covariates 0 must run 6 steps further"):
        build_feed([waves()], future=[waves(length=90)])


@pytest.mark.parametrize("at_random", [True, False])
def test_sampled_channels_keep_inputs_with_their_targets_and_skip_the_unweighted(at_random):
    series = waves(12).with_values(np.tile(np.arange(12.0), (96, 1)))
    feed = build_feed([series], weights=[series])  # channel 0 has no weight
    feed.sample_channels(4, at_random)
    batch = gather_all_windows(feed)
    assert batch.past_target.shape == (86, 8, 4)
    assert torch.equal(batch.past_target[:, :3], batch.future_target)
    assert torch.equal(batch.sample_weight, batch.future_target)
    assert batch.past_target.unique().tolist() == list(range(1, 12))


def test_the_feed_trains_the_same_weights_as_darts_dataset():
    def create_model():
        return zoo.create("patchtst", input_chunk_length=24, output_chunk_length=6, epochs=2, random_state=1)

    series = waves(2, 60)
    dataset = SequentialTorchTrainingDataset(series, input_chunk_length=24, output_chunk_length=6)
    fast, plain = create_model(), create_model()
    fast.fit_from_dataset(fast._build_train_dataset([series], None, None, None, None))
    plain.fit_from_dataset(dataset)
    # Not exactly: the loss's scaling is estimated from the dataset's windows.
    np.testing.assert_allclose(fast.predict(6, series).values(), plain.predict(6, series).values(), atol=0.01)


@pytest.mark.parametrize("future", [None, [waves(length=120)] * 2, [waves(length=120), waves(length=110)[2:]]])
def test_the_calendar_equals_the_one_that_darts_datasets_get(future):
    series = [waves(), waves(length=60)[9:]]
    model = zoo.create("linear", input_chunk_length=8, output_chunk_length=3, calendar=True)
    feed = model._build_train_dataset(series, None, future, None, None)
    darts = SequentialTorchTrainingDataset(series, None, model._add_calendar(series, future), 8, 3)
    for index, darts_index in ((0, 0), (85, 85), (86, 86), (len(feed) - 1, 86 + 40)):
        np.testing.assert_array_equal(feed[index].future_covariates, darts[darts_index].future_covariates)
