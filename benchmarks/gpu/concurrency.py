"""The total step rate of several fits on one GPU, as processes and as threads with a stream each."""

import multiprocessing
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import torch

from benchmarks.gpu.steps import ZOO_DEFAULTS
from benchmarks.speed.libraries import ZooRunner
from zoo.modeling.neural.callbacks import PassiveCallback

_FIT_COUNT, _WARMUP_STEPS, _TIMED_STEPS, _TIMEOUT_SECONDS = 4, 4, 48, 120


class _ConcurrentTimer(PassiveCallback):
    """Releases `setup_lock` after the graph capture, and times the following steps once all fits reach `barrier`."""

    def __init__(self, setup_lock, barrier):
        self.setup_lock, self.barrier, self.times = setup_lock, barrier, []

    def __deepcopy__(self, memo):
        return self

    def on_train_batch_end(self, trainer, module, *_):
        if trainer.global_step == _WARMUP_STEPS:
            self.setup_lock.release()
        if trainer.global_step in (_WARMUP_STEPS, _WARMUP_STEPS + _TIMED_STEPS):
            torch.get_device_module(module.device).current_stream().synchronize()
            self.barrier.wait(_TIMEOUT_SECONDS)
            self.times.append(time.perf_counter())
            trainer.should_stop = len(self.times) == 2


def _time_fit(name, device, barrier, setup_lock=None):
    pair, backend = ZOO_DEFAULTS[name], torch.get_device_module(device)
    timer = _ConcurrentTimer(setup_lock or threading.Lock(), barrier)
    timer.setup_lock.acquire(timeout=_TIMEOUT_SECONDS)  # threads share torch's generator, which a capture locks
    with backend.stream(backend.Stream()):
        ZooRunner(pair._replace(options={**pair.options, "cuda_graphs": True}), 10**5, device, [timer]).fit()
    return timer.times[1] - timer.times[0]


def _measure_step_rates(kind, fit_count, device):
    with ExitStack() as stack:
        if kind == "processes":
            context = multiprocessing.get_context("spawn")
            shared = [stack.enter_context(context.Manager()).Barrier(fit_count)]
            executor = stack.enter_context(ProcessPoolExecutor(fit_count, context))
        else:
            shared = [threading.Barrier(fit_count), threading.Lock()]
            executor = stack.enter_context(ThreadPoolExecutor(fit_count))
        rates = {}
        for name in ZOO_DEFAULTS:
            futures = [executor.submit(_time_fit, name, device, *shared) for _ in range(fit_count)]
            rates[f"{name}_steps_per_second"] = fit_count * _TIMED_STEPS / max(future.result() for future in futures)
        return rates


def list_measurements(device):
    """Return, by row name, a function that measures the step rates on `device`."""
    return {
        "one fit": partial(_measure_step_rates, "threads", 1, device),
        **{
            f"{_FIT_COUNT} {kind}": partial(_measure_step_rates, kind, _FIT_COUNT, device)
            for kind in ("threads", "processes")
        },
    }
