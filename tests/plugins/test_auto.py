"""`auto` through its Darts interface and through `zoo.forecast`. Its members here are small, or made for the test."""

import json
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from darts import TimeSeries

import zoo
from zoo.adapters.conversion import DartsData, to_panel
from zoo.config.model import ModelConfig
from zoo.core.context import FitContext
from zoo.core.model import Model
from zoo.core.progress import FitCancelled, TrainingProgress
from zoo.core.training_windows import hold_out
from zoo.core.windows import Origins, Windows
from zoo.errors import Unavailable
from zoo.modeling.factory import build_model, get_model_class
from zoo.registry import registry
from zoo.testing import waves
from zoo_auto.options import AutoOptions
from zoo_auto.portfolio import build_candidates
from zoo_auto.portfolio.profile import DataProfile

SHORT_TRAINING = {"epochs": 2, "epoch_batches": 3}
SALES_ARGUMENTS = {"time": "transaction_date", "id": "product_no", "value": "quantity", "horizon": 7}
PROFILE = DataProfile(2000, 0.2, 336, 96, channel_count=3, series_count=1, window_count=100)


class Mean(Model):
    """Forecasts the mean of the look-back, and records how many periods it was fitted on."""

    def fit(self, panel, context):
        assert context.validation is None, "its traits do not ask for one"
        context.on_progress(TrainingProgress(0.5))
        self.period_count = panel.target.lengths[0]

    def predict(self, windows):
        return windows.gather_history(self.lookback).mean(1, keepdims=True).repeat(self.horizon, 1)[..., None]

    def export_state(self):
        return {"period_count": np.array([self.period_count])}

    def restore_state(self, state):
        self.period_count = state["period_count"].item()


class Failing(Mean):
    def fit(self, panel, context):
        raise RuntimeError("singular matrix")


class NotANumber(Mean):
    def predict(self, windows):
        return np.nan * super().predict(windows)


class Hanging(Mean):
    def fit(self, panel, context):
        while True:
            time.sleep(0.01)


class Slow(Mean):
    """Records the size of each batch that it forecasts."""

    batch_sizes: ClassVar[list[int]] = []

    def get_batch_size(self, windows):
        return 5

    def predict(self, windows):
        self.batch_sizes.append(len(windows))
        time.sleep(0.001 * len(windows))
        return super().predict(windows)


@pytest.fixture(autouse=True)
def registered_test_models():
    classes = Mean, Failing, NotANumber, Hanging, Slow
    for cls in classes:
        zoo.register(cls)
    yield
    for cls in classes:
        for entries in (registry().specs, registry().packages):
            entries.pop(cls.__name__.lower(), None)


def create_auto(models, **options):
    return zoo.create("auto", input_chunk_length=28, output_chunk_length=7, models=models, **options)


def build_auto(models, device="cpu", **options):
    """The `Model` itself, without the Darts interface."""
    return build_model(ModelConfig("auto", {"models": models, **options}, 28, 7, 0), device)


def make_panel(series):
    return to_panel(DartsData([series]))


def get_by_member(model, column):
    return {record["member"]: record[column] for record in model.member_records}


def test_the_forecast_is_the_weighted_mean_of_the_members():
    series = waves(2, 400)
    model = create_auto("ridge,seasonal-naive,mean").fit(series)
    weights = model.members.groupby("member")["weight"].sum()
    assert weights["ridge"] > 0.5
    assert weights["mean"] < 0.1
    assert weights.sum() == pytest.approx(1)
    windows = Windows.from_ends(make_panel(series), 7)
    parts = [member.model.predict(windows)[0, ..., 0] * member.weights for member in model.model.ensemble.members]
    np.testing.assert_allclose(model.predict(7).values(), sum(parts), atol=1e-6)


def test_each_channel_has_weights_of_its_own():
    series = waves(2, 3000)
    values = series.values()
    values[:, 1] = np.random.default_rng(0).standard_normal(3000)
    model = create_auto("mean,seasonal-naive").fit(series.with_values(values))
    wave_weight, noise_weight = model.model.ensemble.members[-1].weights
    assert wave_weight > noise_weight + 0.5
    with pytest.raises(zoo.InputError, match="weights for 2 components, not for 3"):
        model.predict(7, waves(3))


def test_every_member_of_the_portfolio_accepts_undated_series():
    series = TimeSeries.from_values(waves(2, 150).values())
    model = create_auto((), pretrained=False, epochs=1, epoch_batches=1).fit(series)
    assert model.members["validation_error"].notna().all(), model.members["note"].tolist()


def test_a_member_is_scored_on_the_windows_after_training():
    series = waves(1, 200)
    model = create_auto("naive").fit(series[:150], val_series=series)
    values = series.values()[:, 0]
    errors = [(values[row : row + 7] - values[row - 1]) ** 2 for row in range(150, 194)]
    assert model.members["validation_error"][0] == pytest.approx(np.mean(errors) / values[:150].var(), rel=1e-4)


def test_it_refits_on_its_own_hold_out_but_not_on_a_validation_series():
    series = waves(1, 200)

    def get_period_count(model):
        return model.ensemble.members[0].model.period_count

    assert get_period_count(create_auto("mean").fit(series).model) == 200
    assert get_period_count(create_auto("mean", refit=False).fit(series).model) == 160
    validated = create_auto("mean").fit(series[:150], val_series=series[120:]).model
    assert get_period_count(validated.refit(make_panel(series), FitContext())) == 200
    assert get_period_count(validated) == 150


def test_the_fit_and_the_refit_each_report_progress_to_their_own_context():
    def cancel_fit(progress):
        raise FitCancelled

    model, panel, reports = build_auto("mean,naive"), make_panel(waves(1, 200)), []
    train, validation = hold_out(panel, 150)
    model.fit(train, FitContext(validation, reports.append))
    assert [report.share for report in reports] == [0.25]
    with pytest.raises(FitCancelled):
        model.refit(panel, FitContext(on_progress=cancel_fit))


@pytest.mark.parametrize(("member", "expected"), [("mean", False), ("ets", True)])
def test_its_traits_follow_its_members_after_a_fit_and_after_a_restore(member, expected):
    fitted, restored = build_auto(member), build_auto(member)
    fitted.fit(make_panel(waves()), FitContext())
    restored.restore_state(fitted.export_state())
    assert (fitted.traits.fits_each_series, restored.traits.fits_each_series) == (expected, expected)


@pytest.mark.parametrize("device", ["auto", "cuda"])
def test_members_get_the_device_unresolved(device):
    fitted, restored = build_auto("mean", device), build_auto("mean", device)
    fitted.fit(make_panel(waves()), FitContext())
    restored.restore_state(fitted.export_state())
    assert [model.ensemble.members[0].model.device for model in (fitted, restored)] == [device, device]


def test_members_that_fail_are_reported_and_left_out(caplog):
    model = create_auto("failing,notanumber,mean").fit(waves())
    assert get_by_member(model.model, "weight") == {"failing": 0, "notanumber": 0, "mean": 1}
    assert get_by_member(model.model, "note")["failing"] == "failed: RuntimeError: singular matrix"
    assert [record.levelname for record in caplog.records if "failed" in record.message] == ["WARNING"] * 2


def test_there_is_a_forecast_when_no_member_finishes():
    series = waves()
    for model in (create_auto("failing"), create_auto("ridge", budget=1e-9)):
        assert (model.fit(series).predict(3).values() == series.values()[-1]).all()


def test_cheap_members_run_even_if_starting_up_took_the_whole_budget():
    model = build_auto("mean", budget=5)
    model.fit(make_panel(waves()), FitContext(start_time=time.monotonic() - 60))
    assert get_by_member(model, "weight") == {"mean": 1}


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_a_member_that_never_returns_is_interrupted(in_a_thread):
    fit = create_auto("hanging,mean", budget=2).fit
    with ThreadPoolExecutor(1) as pool:
        model = pool.submit(fit, waves()).result() if in_a_thread else fit(waves())
    assert get_by_member(model.model, "note")["hanging"] == "skipped: it would not finish in time"


def test_a_member_is_skipped_after_two_batches_if_its_later_forecasts_would_exceed_the_budget():
    def fit_slow_member(window_count):
        Slow.batch_sizes.clear()
        model = build_auto("slow,naive", budget=100)
        model.fit(make_panel(waves()), FitContext(window_count=window_count))
        return model.member_records[0]

    assert fit_slow_member(1)["weight"] > 0
    assert len(Slow.batch_sizes) > 2
    record = fit_slow_member(10**6)
    assert (record["weight"], record["note"]) == (0, "skipped: its forecasts would not finish in time")
    assert Slow.batch_sizes == [5, 5]


def test_a_network_that_is_cut_short_keeps_its_trained_weights():
    series = waves(1, 300)
    create_auto("dlinear", **SHORT_TRAINING).fit(series)  # so that imports do not count toward the budget below
    member_options = {"dlinear": {"epochs": 10**6, "patience": None, "schedule": "constant"}}
    model = create_auto("dlinear", budget=5, refit=False, member_options=member_options).fit(series)
    assert model.members[["member", "weight", "note"]].values.tolist() == [["dlinear", 1, "cut short"]]
    assert model.members["validation_error"][0] < 0.5


def test_a_point_member_gets_quantiles_with_nominal_coverage():
    series = waves(20, 500)
    model = create_auto("ridge", quantiles=(0.1, 0.9)).fit(series[:400])
    ends = range(400, 493, 7)
    forecasts = model.predict(7, [series[:end] for end in ends], predict_likelihood_parameters=True)
    quantiles = np.stack([forecast.values().reshape(7, 20, 3) for forecast in forecasts])
    actual = np.stack([series.values()[end : end + 7] for end in ends])
    assert ((quantiles[..., 0] < actual) & (actual < quantiles[..., 2])).mean() == pytest.approx(0.8, abs=0.04)


def test_a_network_is_used_when_the_quantile_levels_are_asymmetric():
    series, arguments = waves(length=200), {"n": 7, "predict_likelihood_parameters": True}
    asymmetric, symmetric = (
        create_auto("linear", quantiles=q, **SHORT_TRAINING).fit(series) for q in ([0.75], [0.25, 0.75])
    )
    assert asymmetric.members["note"].tolist() == [""]
    forecast = asymmetric.predict(**arguments)
    np.testing.assert_allclose(forecast.values(), symmetric.predict(**arguments)[list(forecast.components)].values())


def test_the_report_does_not_refit_a_local_member_thousands_of_times(monkeypatch, tmp_path):
    ets, fits = get_model_class("ets"), []
    estimate = ets.estimate_parameters
    monkeypatch.setattr(ets, "estimate_parameters", lambda *arguments: fits.append(1) or estimate(*arguments))
    table = pd.DataFrame({"y": np.random.default_rng(0).normal(size=300)}, pd.date_range("2024", periods=300))
    zoo.forecast(table, horizon=7, options={"models": "ets"}, out=tmp_path)
    assert 10 < len(fits) < 120


def test_with_nothing_held_out_the_baseline_gets_half_and_the_prior_the_rest():
    model = zoo.create("auto", input_chunk_length=8, output_chunk_length=7, models="naive,mean").fit(waves(1, 15))
    assert get_by_member(model.model, "weight") == {"naive": 0.75, "mean": 0.25}


def test_wide_data_is_forecast_in_batches_that_agree_with_single_windows():
    series = waves(3000, 120)
    model = create_auto("naive,seasonal-naive,mean").fit(series)
    periods = np.arange(30, 114)
    batches = list(model.model.predict_batches(Windows(make_panel(series), Origins(0 * periods, periods), 7)))
    assert len(batches) > 1
    np.testing.assert_allclose(batches[-1][-1, ..., 0], model.predict(7, series[:113]).values(), atol=1e-6)


@pytest.mark.parametrize("is_demand", [False, True])
def test_the_portfolio_can_be_extended_and_can_exclude_pretrained_models(is_demand, caplog):
    defaults = build_candidates(AutoOptions(), PROFILE, is_demand, allow_pretrained=False)
    assert not caplog.records
    assert not any(candidate.is_pretrained or candidate.model == "chronos2" for candidate in defaults)
    assert build_candidates(AutoOptions(also="mean"), PROFILE, is_demand, allow_pretrained=False)[1:] == defaults
    for candidate in defaults:
        registry().get(candidate.model).configure(candidate.options).check(candidate.lookback, 24)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"budget": "soon"}, "such as 90, 90s, 5m"),
        ({"budget": 0}, "greater than 0"),
        ({"budget": "5m", "model": "ridge"}, "ridge would ignore --budget. These models keep to one: auto"),
        ({"options": {"also": "ridg"}}, "Did you mean 'ridge'"),
        ({"options": {"models": "auto"}}, "its own member"),
        ({"options": {"ridge.penalti": 1}}, "Did you mean 'penalty'"),
    ],
)
def test_invalid_arguments_are_rejected_before_the_file_is_read(arguments, message):
    with pytest.raises(zoo.InputError, match=message):
        zoo.forecast("absent.csv", **arguments)


def test_it_is_the_default_and_reports_saves_and_explains_itself(tmp_path, caplog):
    transactions, options = (
        zoo.sample(5, 200, seed=1),
        {"models": "failing,mean,linear-regression,dlinear", **SHORT_TRAINING},
    )
    with caplog.at_level(logging.INFO, "zoo"):
        result = zoo.forecast(
            transactions, **SALES_ARGUMENTS, budget="2m", options={**options, "dlinear.lr": 0.02}, out=tmp_path
        )
    manifest, page = json.loads((tmp_path / "run.json").read_text()), (tmp_path / "report.html").read_text("utf-8")
    assert manifest["plan"]["options"]["budget"] == 120
    assert manifest["plan"]["options"]["member_options"] == {"dlinear": {"lr": 0.02}}
    assert [record["weight"] for record in manifest["members"]] == result.members["weight"].tolist()
    assert "auto chose" in caplog.text
    assert "What auto chose" in page
    assert "singular matrix" in page

    loaded = zoo.load(tmp_path)
    pd.testing.assert_frame_equal(loaded.members, result.members)
    pd.testing.assert_frame_equal(loaded.predict(transactions).forecast, result.forecast, atol=1e-4)
    assert zoo.explain(loaded, transactions, forecasts=200).inputs["importance"].max() > 0
    assert zoo.forecast(transactions, **SALES_ARGUMENTS, options={**options, "dlinear.lr": 0.02}).forecast.equals(
        result.forecast
    )


def test_a_saved_model_names_the_member_that_is_no_longer_installed(frame, tmp_path):
    zoo.forecast(frame, horizon=7, options={"models": "mean"}).model.save(tmp_path)
    del registry().specs["mean"], registry().packages["mean"]
    with pytest.raises(zoo.InputError, match=r"needs the model 'mean' of zoo\.register"):
        zoo.load(tmp_path)


@pytest.fixture
def go_offline(monkeypatch, tmp_path):
    def disable_hub():
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))

    return disable_hub


def test_a_member_with_unavailable_weights_is_skipped_with_one_warning(go_offline, caplog):
    go_offline()
    model = create_auto("chronos2,mean").fit(waves())
    assert get_by_member(model.model, "weight") == {"chronos2": 0, "mean": 1}
    [warning] = [record.message for record in caplog.records if record.levelno >= logging.WARNING]
    assert warning.startswith("auto: chronos2 skipped: chronos2 could not fetch")


def test_a_saved_model_refuses_to_forecast_without_its_weights(go_offline, require_resource, tmp_path):
    model = create_auto("chronos2").fit(waves(1, 40))
    require_resource(get_by_member(model.model, "weight")["chronos2"], "amazon/chronos-2 from the Hugging Face Hub")
    model.save(tmp_path / "model")
    go_offline()
    with pytest.raises(Unavailable, match="amazon/chronos-2"):
        type(model).load(tmp_path / "model").predict(7)
