"""Training steps, forecasts, saving and backtests of networks, at equal architecture and batch."""

import resource
import statistics
import time
from functools import partial

import numpy as np

from . import inputs, pairs
from .libraries import RUNNERS, resolve_options
from .limits import count_flop
from .row import DARTS, NEURALFORECAST, SUBPROCESS, ZOO, Entry, Row, Timing, time_call

_MAX_FLOP, _MAX_GIGABYTES = 2.1e12, 5.5
_fitted = {}


def time_step(library, pair, seconds, config, max_gigabytes=None):
    """Return the median time between the ends of steps of `pair` in `library`, over about `seconds`.

    The first two steps, which compile and allocate, are left out, and at least three count.
    """
    import torch
    from pytorch_lightning.callbacks import LambdaCallback

    end_times = []

    def record_step_end(trainer, *_):
        if config.device == "cuda":
            torch.cuda.synchronize()
        end_times.append(time.perf_counter())
        trainer.should_stop = len(end_times) > 4 and end_times[-1] - end_times[1] > config.select_size(seconds, 0)

    if config.tiny:
        pair = pair._replace(options={**pair.options, "batch_size": 2})
    runner = RUNNERS[library](pair, 10**5, config.device, [LambdaCallback(on_train_batch_end=record_step_end)]).fit()
    parameter_count = sum(p.numel() * (1 + p.is_complex()) for p in runner.network.parameters() if p.requires_grad)
    peak = get_peak_gigabytes(config)
    return Timing(
        statistics.median(np.diff(end_times[1:])),
        f"{parameter_count:,} parameters" + f", {peak:.2f} GB of at most {max_gigabytes}" * bool(max_gigabytes),
        count_flop(runner.model, resolve_options(pair).batch_size, training=True)
        if library == ZOO and not config.round_index
        else 0,
        flawed=bool(max_gigabytes) and peak >= max_gigabytes,
    )


def get_peak_gigabytes(config):
    import torch

    on_gpu = config.device == "cuda"
    return (
        torch.cuda.max_memory_allocated() if on_gpu else 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ) / 1e9


def get_fitted_runner(library, pair, config):
    """Return `pair` in `library`, fitted for one step, since the weights do not affect the time."""
    if _fitted.get("key") != (library, pair):
        _fitted.update(key=(library, pair), runner=RUNNERS[library](pair, 1, config.device).fit())
    return _fitted["runner"]


def time_prediction(library, pair, config):
    runner = get_fitted_runner(library, pair, config)
    return Timing(time_call(runner.predict, 0.1))


def time_many_predictions(library, pair, config):
    """Time `pair` on 2,000 series, which `library` receives in its own format."""
    runner = get_fitted_runner(library, pair, config)
    return Timing(
        time_call(runner.prepare_prediction(inputs.generate_waves(2 * pair.lookback, config.select_size(2000, 3))))
    )


def time_save_and_load(library, pair, config):
    return Timing(
        time_call(partial(get_fitted_runner(library, pair, config).save_and_load, config.scratch_directory), 0.1)
    )


def time_backtest(library, pair, config):
    import zoo
    from zoo.benchmarking.long_horizon import ScaledSplits

    splits, runner = ScaledSplits.from_dataset(zoo.read("etth1")), get_fitted_runner(library, pair, config)
    frame = splits.inputs.iloc[: config.select_size(None, splits.scored_start + 100)].rename_axis("ds")
    windows = len(frame) - splits.scored_start - pair.horizon + 1
    seconds = time_call(partial(runner.score, frame.iloc[:, -pair.channels :], splits.scored_start))
    return Timing(seconds, flop=count_flop(runner.model, windows, training=False) if library == ZOO else 0)


def estimate_product_time(config):
    return Timing(_MAX_FLOP / config.rate)


def build_comparison_row(group, description, function, pair, *arguments, **keywords):
    libraries = [ZOO, *[NEURALFORECAST] * bool(pair.neuralforecast), *[DARTS] * bool(pair.darts)]
    zoo_entry, *peers = (Entry(library, partial(function, library, pair, *arguments)) for library in libraries)
    return Row(group, description, zoo_entry, peers, **keywords)


def build_rows(config):
    import zoo
    from zoo.options.training import NeuralOptions

    gpu = config.device == "cuda"
    for description, pair, target, gpu_target in (
        ("PatchTST small, a step of 896 channel-windows", pairs.SMALL_PATCHTST, 4, 5),
        ("PatchTST large, a step of 224", pairs.LARGE_PATCHTST, 2.7, 2),
        ("FEDformer, Fourier, width 512, a step of 32", pairs.FEDFORMER, 1.8, 2),
        ("TFT as published, a step of 64", pairs.TFT, 1.5, 1.5),
    ):
        yield build_comparison_row(
            "steps",
            description,
            time_step,
            pair,
            1.5,
            target=gpu_target if gpu else target,
            rounds=config.select_size(7 if pair.model == "patchtst" else 2, 1),  # the headline needs precision
        )
    for name, pair in pairs.MULTISCALE.items():
        small = {"width": 16, "ff_width": 32, "wavelet_groups": 2}
        pair = pair._replace(options={**pair.options, **config.select_size({}, small)})
        zoo_entry = Entry(ZOO, partial(time_step, ZOO, pair, 1.5, max_gigabytes=_MAX_GIGABYTES), new_process=True)
        peers = [Entry(SUBPROCESS, estimate_product_time, "2.1 TFLOP of product")]
        yield Row("steps", f"{name} as published, a step of 32", zoo_entry, peers, target=None if gpu else 1)

    for spec in zoo.models():
        if issubclass(spec.options, NeuralOptions):
            pair = pairs.PEER_DEFAULTS.get(spec.name, pairs.Pair(spec.name, {}))
            yield build_comparison_row(
                "training",
                f"`{spec.name}`, a step",
                time_step,
                pair,
                0.5,
                target=5 if gpu and pair.neuralforecast else None,
            )
            yield build_comparison_row("predicting", f"`{spec.name}`, 7 channels", time_prediction, pair)
            yield build_comparison_row("saving", f"`{spec.name}`, save and load", time_save_and_load, pair)

    for name in ("dlinear", "nbeats", "patchtst"):
        yield build_comparison_row(
            "predicting",
            f"`{name}`, 2,000 series",
            time_many_predictions,
            pairs.PEER_DEFAULTS[name]._replace(channels=1),
        )

    linear = pairs.PEER_DEFAULTS["dlinear"]._replace(lookback=336)
    for name, pair, target in (
        ("`patchtst`, small", pairs.SMALL_PATCHTST, 3),
        ("`dlinear`, beside cross-validation", linear._replace(darts=None), 3),
        ("`dlinear`, beside `backtest`", linear._replace(neuralforecast=None), 10),
        ("`dlinear` on one channel, beside `backtest`", linear._replace(neuralforecast=None, channels=1), 10),
    ):
        row = build_comparison_row(
            "backtests", f"Every test window of ETTh1: {name}", time_backtest, pair, target=target
        )
        if pair.darts and pair.channels > 1:
            joint_channels = partial(time_backtest, DARTS, pair._replace(joint_channels=True))
            row.peers.append(Entry(DARTS, joint_channels, "Darts, channels together"))
        yield row
