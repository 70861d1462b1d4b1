"""The time of a training step, beside NeuralForecast at equal architecture and batch."""

import time
from functools import partial

import torch

from benchmarks.speed import pairs
from benchmarks.speed.libraries import NeuralForecastRunner, ZooRunner
from zoo.modeling.neural.callbacks import PassiveCallback

_WARMUP_STEPS, _MIN_STEPS, _MAX_STEPS, _MIN_SECONDS = 4, 3, 50, 0.2
_VARIANTS = {
    "float32_ms": {"precision": "float32"},
    "eager_float32_ms": {"precision": "float32", "cuda_graphs": False},
    "tensorfloat32_ms": {"precision": "tensorfloat32"},
    "bfloat16_ms": {"precision": "bfloat16"},
}
_PUBLISHED_SIZES = {
    "patchtst, small": pairs.SMALL_PATCHTST,
    "patchtst, large": pairs.LARGE_PATCHTST,
    "fedformer, width 512": pairs.FEDFORMER,
}
ZOO_DEFAULTS = {
    name: pairs.Pair(name, {"epoch_batches": None, "sampled_channels": channel_count}, lookback=336)
    for name, channel_count in (("patchtst", 8), ("hybrid", 4))
}


class StepTimer(PassiveCallback):
    """Measures the mean time of the steps after a warm-up, and then stops the fit.

    The device is synchronised only before and after those steps, so that host and device overlap as in a real fit.

    Attributes:
        milliseconds: The result.
    """

    def __init__(self):
        self.step_count, self.milliseconds = -_WARMUP_STEPS, None

    def __deepcopy__(self, memo):
        return self  # both libraries copy their callbacks

    def on_train_batch_end(self, trainer, module, *_):
        self.step_count += 1
        if self.step_count == 0:
            self.start_time = read_synchronized_clock(module.device)
        elif self.step_count >= _MIN_STEPS and self.milliseconds is None:
            is_long_enough = time.perf_counter() - self.start_time > _MIN_SECONDS
            if is_long_enough or self.step_count == _MAX_STEPS:
                self.milliseconds = 1000 * (read_synchronized_clock(module.device) - self.start_time) / self.step_count
                trainer.should_stop = True


def read_synchronized_clock(device):
    """Return the time in seconds once `device` has finished its queued work."""
    torch.get_device_module(device).synchronize()
    return time.perf_counter()


def _time_step(library_class, pair, device):
    timer = StepTimer()
    library_class(pair, 10**5, device, [timer]).fit()
    return timer.milliseconds


def measure_pair(pair, device):
    """Return the step times of `pair` on `device`, for each variant and for the peer."""
    result = {
        name: _time_step(ZooRunner, pair._replace(options={**pair.options, "cuda_graphs": True, **options}), device)
        for name, options in _VARIANTS.items()
    }
    if pair.neuralforecast:
        result["neuralforecast_ms"] = _time_step(NeuralForecastRunner, pair, device)
        result["speedup_float32"] = result["neuralforecast_ms"] / result["float32_ms"]
    return result


def list_measurements(device):
    """Return, by row name, a function that measures the row on `device`."""
    groups = {"zoo default": ZOO_DEFAULTS, "published size": _PUBLISHED_SIZES, "peer default": pairs.PEER_DEFAULTS}
    return {
        f"{group}: {name}": partial(measure_pair, pair, device)
        for group, pairs_by_name in groups.items()
        for name, pair in pairs_by_name.items()
    }
