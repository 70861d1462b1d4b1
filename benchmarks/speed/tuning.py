"""A study of PatchTST beside NeuralForecast's AutoPatchTST: the same space, sampler, rows, loss and steps."""

import time

from . import inputs
from .libraries import build_trainer_arguments
from .row import NEURALFORECAST, ZOO, Entry, Row, Timing


def run_peer_study(search_space, trials, seed, device):
    """Run `trials` trials of AutoPatchTST over `search_space` on `device`, sampling with `seed`.

    Returns:
        The best validation MSE, and the seconds of the trials, without the peer's final refit.
    """
    import optuna
    from neuralforecast import NeuralForecast
    from neuralforecast.auto import AutoPatchTST
    from neuralforecast.losses.pytorch import MAE, MSE

    splits, defaults = search_space.task.splits, search_space.defaults

    def build_trial_config(trial):
        # The peer first calls this with a stand-in for a trial, to learn the names.
        params = {**defaults, **(search_space.suggest_params(trial) if isinstance(trial, optuna.Trial) else {})}
        return {
            "input_size": params["lookback"],
            "patch_len": params["patch_len"],
            "stride": params["stride"],
            "encoder_layers": params["layers"],
            "hidden_size": params["width"],
            "dropout": params["dropout"],
            "learning_rate": params["lr"],
            "n_heads": defaults["heads"],
            "linear_hidden_size": defaults["ff_width"],
            "batch_normalization": True,
            "revin_subtract_last": False,
            "windows_batch_size": defaults["batch_size"] * min(splits.inputs.shape[1], defaults["sampled_channels"]),
            "max_steps": defaults["epochs"] * defaults["epoch_batches"],
            "val_check_steps": defaults["epoch_batches"],
            "early_stop_patience_steps": defaults["patience"] or -1,
            "random_seed": seed + 1,
            **build_trainer_arguments(device),
        }

    sampler = optuna.samplers.TPESampler(seed=seed)
    auto = AutoPatchTST(search_space.task.horizon, MAE(), MSE(), build_trial_config, sampler, trials, backend="optuna")
    forecaster = NeuralForecast([auto], freq=1)
    table = inputs.convert_to_long_format(splits.inputs.reset_index(drop=True).rename_axis("ds"))
    forecaster.fit(table, val_size=splits.validation_end - splits.train_end)
    study = forecaster.models[0].results
    return study.best_value, (study.trials[-1].datetime_complete - study.trials[0].datetime_start).total_seconds()


def _build_study_arguments(config):
    """Only options that do not affect the cost of a trial are searched, as the two sides draw different trials."""
    options = {"epochs": config.select_size(4, 1), "epoch_batches": config.select_size(25, 2), "precision": "float32"}
    return {
        "data": inputs.generate_waves(1000, 7),
        "horizons": 24,
        "lookback": 104,
        "search": "lr,dropout",
        "options": options,
    }


def time_zoo(config):
    import zoo

    zoo.model_class("patchtst"), zoo.tune  # the imports
    unpruned = {"split": "validation", "seeds": 1, "workers": 1, "prune": False, "device": config.device}
    start_time = time.perf_counter()
    study = zoo.tune("patchtst", **_build_study_arguments(config), **unpruned, trials=config.select_size(4, 2))
    return Timing(time.perf_counter() - start_time, f"MSE {study.best_value:.3f}")


def time_peer(config):
    import zoo

    error, seconds = run_peer_study(
        zoo.objective("patchtst", **_build_study_arguments(config)).search_space,
        config.select_size(4, 2),
        0,
        config.device,
    )
    return Timing(seconds, f"MSE {error:.3f}")


def build_rows(config):
    yield Row(
        "tuning",
        "`patchtst`, 4 trials of 100 steps, none pruned",
        Entry(ZOO, time_zoo),
        [Entry(NEURALFORECAST, time_peer)],
    )
