import signal

import numpy as np
import pytest
import torch
import torchmetrics
from darts import TimeSeries
from darts.metrics import mse
from darts.utils.likelihood_models.torch import GaussianLikelihood, QuantileRegression
from pytorch_lightning.callbacks import LambdaCallback

import zoo
from zoo.testing import Subject, waves

NEURAL = ["fedformer", "hybrid", "lstm", "patchtst", "scaleformer", "tft"]


def create_model(name="patchtst", **arguments):
    defaults = {"input_chunk_length": 24, "output_chunk_length": 6, "random_state": 0}
    return zoo.create(name, **{**defaults, **({} if "n_epochs" in arguments else {"epochs": 2}), **arguments})


def build_callbacks(**callbacks):
    return {"callbacks": [LambdaCallback(**callbacks)]}


@pytest.mark.parametrize("name", NEURAL)
def test_learns_a_weekly_wave(name):
    series = waves(2, 400)
    fitted = create_model(name, epochs=24 if name == "tft" else 8).fit(series[:300])
    assert fitted.backtest(series, start=300, forecast_horizon=6, retrain=False, metric=mse) < 0.1  # noise: 0.04


@pytest.mark.parametrize("averaging", [0, 0.9])
def test_stops_early_with_the_best_weights_by_the_exact_validation_mse(averaging):
    errors, train = [], waves(2)
    validation = train.with_values(np.random.default_rng(0).normal(size=(96, 2)))  # learning the wave only hurts
    trainer = build_callbacks(
        on_train_epoch_end=lambda trainer, _: errors.append(trainer.callback_metrics["val_loss"].item())
    )
    fitted = create_model(epochs=30, patience=2, averaging=averaging, pl_trainer_kwargs=trainer).fit(
        train, val_series=validation
    )
    assert len(errors) == np.argmin(errors) + 3 < 30
    by_channel = fitted.backtest(
        validation, forecast_horizon=6, retrain=False, metric=mse, metric_kwargs={"component_reduction": None}
    )
    assert np.mean(by_channel / train.values().var(0)) == pytest.approx(min(errors), rel=1e-5)


def test_validation_chooses_nothing_during_the_burn_in():
    noise = waves().with_values(np.random.default_rng(0).normal(size=(96, 1)))
    assert (
        create_model(epochs=30, patience=1, burn_in=30).fit(waves(), val_series=noise).epochs_trained > 10
    )  # 3 steps each


@pytest.mark.parametrize("name", ["patchtst", "lstm"])
def test_quantiles_cover_their_share(name):
    series = waves(2, 600)
    fitted = create_model(name, epochs=20, likelihood=QuantileRegression([0.1, 0.5, 0.9])).fit(series[:400])
    bands = fitted.historical_forecasts(series, start=400, retrain=False, predict_likelihood_parameters=True).values()
    low, _, high = bands.reshape(200, 2, 3).transpose(2, 0, 1)
    assert ((low < series.values()[400:]) & (series.values()[400:] < high)).mean() == pytest.approx(0.8, abs=0.12)


def test_darts_encoders_join_the_calendar():
    fitted = create_model("fedformer", calendar=True, add_encoders={"cyclic": {"future": ["month"]}}).fit(waves())
    assert (fitted.model.adapter.shape.future, len(fitted.predict(14))) == ((0, 0), 14)


def test_series_of_very_different_sizes_each_keep_their_own():
    small, large = waves() * 1e-4, waves() * 1e6 + 1e12
    tiny, huge = create_model().fit([small, large]).predict(6, series=[small, large])
    np.testing.assert_allclose(tiny.values() / 1e-4, (huge.values() - 1e12) / 1e6, atol=1e-4)


def test_a_constant_series_is_forecast_as_itself():
    flat = waves().with_values(np.full((96, 1), 0.1))
    assert (create_model("hybrid").fit(flat).predict(6).values() == 0.1).all()


def test_rolling_feeds_back_the_newest_forecast_when_the_lookback_is_short():
    series, fitted = (
        waves(),
        create_model("fedformer", input_chunk_length=4, output_chunk_length=9, calendar=True).fit(waves()),
    )
    first = fitted.predict(9)
    expected = first.append(fitted.predict(6, series=series.append(first)))
    np.testing.assert_allclose(fitted.predict(15).values(), expected.values(), atol=1e-5)


def test_values_with_zero_weight_do_not_affect_the_fit():
    series = waves(2)
    weight = series.with_values(np.tile([0.0, 1.0], (96, 1)))
    other = series.with_values(np.c_[np.random.default_rng(1).normal(size=96), series.values()[:, 1]])
    first, second = (
        create_model().fit(data, sample_weight=weight).predict(6).values()[:, 1] for data in (series, other)
    )
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_darts_own_arguments_take_effect():
    fitted = create_model(
        n_epochs=3,
        output_chunk_shift=2,
        loss_fn=torch.nn.HuberLoss(),
        optimizer_cls=torch.optim.SGD,
        torch_metrics=torchmetrics.MeanAbsoluteError(),
    ).fit(waves(), val_series=waves(seed=1), dataloader_kwargs={"drop_last": True})
    assert (fitted.epochs_trained, fitted.trainer.global_step) == (3, 6)
    assert isinstance(fitted.trainer.optimizers[0], torch.optim.SGD)
    assert "val_MeanAbsoluteError" in fitted.trainer.callback_metrics
    assert fitted.predict(6).start_time() == waves(length=99).end_time()
    assert create_model(loss_fn=torch.nn.HuberLoss()).fit(waves()).predict(1) != create_model().fit(waves()).predict(1)


@pytest.mark.parametrize("precision", ["64-true", "bf16-mixed"])
def test_other_precisions(precision):
    forecast = create_model("hybrid", pl_trainer_kwargs={"precision": precision}).fit(waves()).predict(6)
    np.testing.assert_allclose(forecast.values(), create_model("hybrid").fit(waves()).predict(6).values(), atol=0.2)


def test_a_stochastic_series_takes_darts_own_path():
    paths = np.concatenate([waves(seed=seed).all_values() for seed in range(3)], axis=2)
    fitted = create_model("fedformer", calendar=True).fit(TimeSeries(waves().time_index, paths))
    assert np.isfinite(fitted.predict(6, series=waves()).values()).all()


def test_the_adaptive_loss_learns_at_its_own_unscheduled_rate():
    fitted = create_model("scaleformer", loss="adaptive", schedule="halving", epochs=3, lr=0.01).fit(waves())
    network, loss = fitted.trainer.optimizers[0].param_groups
    assert (network["lr"], loss["lr"], loss["weight_decay"]) == (0.0025, 1e-3, 0.01)
    assert fitted.model.element_loss.raw_scale != 0


def test_random_modes_are_saved_with_the_weights(tmp_path):
    options = {"mode_selection": "random", "modes": 3}
    saved, other = (
        create_model("fedformer", **options).fit(waves()),
        create_model("fedformer", **options, random_state=2),
    )
    saved.save(tmp_path / "model")
    other.load_weights(str(tmp_path / "model"))
    np.testing.assert_allclose(other.predict(6, waves()).values(), saved.predict(6).values(), atol=1e-6)


def test_checkpoints_and_clean_saves_load(tmp_path):
    fitted = create_model(save_checkpoints=True, work_dir=str(tmp_path), model_name="m").fit(
        waves(), val_series=waves()
    )
    assert len(type(fitted).load_from_checkpoint("m", str(tmp_path)).predict(6, waves())) == 6
    fitted.save(tmp_path / "clean", clean=True)
    assert type(fitted).load(tmp_path / "clean").predict(6, waves()) == fitted.predict(6)


def test_is_quiet_and_leaves_no_files(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    create_model().fit(waves()).predict(6)
    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])


def test_ctrl_c_is_a_keyboard_interrupt_and_works_again():
    handler = signal.getsignal(signal.SIGINT)

    def interrupt(*_):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        create_model(pl_trainer_kwargs=build_callbacks(on_train_epoch_start=interrupt)).fit(waves())
    assert signal.getsignal(signal.SIGINT) is handler


def test_divergence_is_an_error():
    with pytest.raises(zoo.ZooError, match="diverged"):
        create_model(lr=1e30).fit(waves())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layer": 2}, "Did you mean 'layers'"),
        ({"patch_len": 25}, "from 1 to 24"),
        ({"patch_len": 4, "stride": 5}, "would skip values"),
        ({"width": 10}, "choose from 1, 2, 5, 10"),
        ({"dropout": 1}, r"patchtst\.dropout=1: .* less than 1"),
        ({"preset": "best"}, "default, paper"),
        ({"input_chunk_length": 0}, "whole number"),
        ({"likelihood": GaussianLikelihood()}, "QuantileRegression likelihood"),
        ({"name": "scaleformer", "backbone": "naive"}, "Choose from: .*fedformer.*lstm.*patchtst.*tft"),
        ({"name": "scaleformer", "backbone": "patchtst", "modes": 3}, "Unknown scaleformer option 'modes'"),
        ({"name": "hybrid", "scales": (3, 2, 1)}, "multiple of the next"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(zoo.InputError, match=message):
        create_model(**arguments)


@pytest.mark.parametrize("name", ["patchtst", "seasonal-naive"])
def test_a_gap_is_refused_by_position(name):
    values = waves().values()
    values[-2] = np.nan
    with pytest.raises(zoo.InputError, match=r"Series 1 .* 'c0' at 2024-04-04"):
        Subject(name).create_model().fit(waves()).predict(6, series=[waves(), waves().with_values(values)])


def test_a_short_series_is_refused_by_position():
    with pytest.raises(zoo.InputError, match=r"Series 1 has 29 steps, .* needs 30"):
        create_model().fit([waves(), waves(length=29)])
