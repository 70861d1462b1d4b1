"""PatchTST on ETTh1 at horizon 96: the time to a test MSE of 0.385. Neither time includes imports.

The zoo's time is a whole `zoo.bench`, which reads, trains until validation stops it, and tests. The peer has the
published settings, and is stopped with hindsight: its time ends at the first epoch whose weights are its best
on validation and reach the target, and excludes those tests.
"""

import math
import statistics
import time
from contextlib import suppress

from . import inputs
from .libraries import NeuralForecastRunner
from .pairs import HORIZON, SMALL_PATCHTST
from .row import NEURALFORECAST, ZOO, Entry, Row, Timing

OPTIONS = {"epochs": 12, "patience": 3}
"""The zoo's options that differ from the defaults: the target does not need 40 epochs."""
TARGET_MSE = 0.385
_TIMEOUT_FACTOR = 11
"""The peer's timeout, as a multiple of the zoo's time."""


class _StopFit(Exception):
    pass


def time_zoo(config):
    import zoo

    zoo.model_class("patchtst"), zoo.bench  # the imports
    options = {"precision": "float32", **OPTIONS, **config.select_size({}, {"epochs": 1, "epoch_batches": 2})}
    start_time = time.perf_counter()
    results = zoo.bench(
        "patchtst", "etth1", horizons=HORIZON, seed=config.round_index, options=options, device=config.device
    )
    error = results["mse"][0]
    return Timing(time.perf_counter() - start_time, f"MSE {error:.3f}", flawed=not error <= TARGET_MSE)


def time_peer(config):
    from pytorch_lightning.callbacks import LambdaCallback

    import zoo
    from zoo.benchmarking.long_horizon import ScaledSplits

    splits, pair = ScaledSplits.from_dataset(zoo.read("etth1")), SMALL_PATCHTST
    best_validation_error, test_mse, excluded_seconds = math.inf, math.nan, 0

    def get_elapsed_seconds():
        return time.perf_counter() - start_time - excluded_seconds

    def on_validation_end(trainer, module):
        nonlocal best_validation_error, test_mse, excluded_seconds
        if (error := float(trainer.callback_metrics["ptl/val_loss"])) < best_validation_error:
            pause_time = time.perf_counter()
            best_validation_error, test_mse = error, _compute_test_mse(module, splits, pair.lookback)
            excluded_seconds += time.perf_counter() - pause_time
        if test_mse <= TARGET_MSE:
            raise _StopFit

    def on_batch_end(*_):
        if get_elapsed_seconds() > config.select_size(_TIMEOUT_FACTOR * config.zoo_seconds, 3):
            raise _StopFit

    epoch = config.select_size((splits.train_end - pair.lookback - HORIZON + 1) // pair.options["batch_size"], 1)
    callback = LambdaCallback(on_validation_end=on_validation_end, on_train_batch_end=on_batch_end)
    keywords = {
        "val_check_steps": epoch,
        "num_sanity_val_steps": 0,
        "learning_rate": 1e-4,
        "random_seed": config.round_index + 1,
    }
    forecaster = NeuralForecastRunner(pair, 100 * epoch, config.device, [callback], **keywords).forecaster
    table = inputs.convert_to_long_format(splits.inputs.iloc[: splits.validation_end].rename_axis("ds"))
    start_time = time.perf_counter()
    with suppress(_StopFit):
        forecaster.fit(table, val_size=splits.validation_end - splits.train_end)
    return Timing(
        get_elapsed_seconds(),
        f"MSE {test_mse:.3f}" if best_validation_error < math.inf else "no epoch ended",
        cut_off=not test_mse <= TARGET_MSE,
    )


def _compute_test_mse(module, splits, lookback):
    import torch

    rows = torch.tensor(splits.inputs.to_numpy()[splits.scored_start - lookback :], device=module.device)
    windows, squares = rows.unfold(0, lookback + HORIZON, 1).flatten(0, 1), 0.0
    with torch.no_grad():
        for batch in windows.split(256):
            forecast = module({"insample_y": batch[:, :lookback, None]})
            squares += float((forecast.flatten(1) - batch[:, lookback:]).square().sum())
    return squares / (len(windows) * HORIZON)


def build_rows(config):
    description = f"PatchTST on ETTh1-96 to a test MSE of {TARGET_MSE}, mean of three seeds"
    entries = Entry(ZOO, time_zoo, new_process=True), [Entry(NEURALFORECAST, time_peer)]
    yield Row("sooner", description, *entries, target=10, rounds=config.select_size(3, 1), average=statistics.mean)
