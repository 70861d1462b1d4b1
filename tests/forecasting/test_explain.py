import numpy as np
import pandas as pd
import pytest
from darts.models import LinearRegressionModel

import zoo
from zoo.core.windows import Origins, Windows
from zoo.forecasting.explanation.permutation import compute_standard_error
from zoo.registry import registry
from zoo.spec import Capabilities

READING = {"time": "day", "id": "shop", "value": "sold", "future": "dice,offer", "static": "region"}
LENGTHS = {"horizon": 4, "lookback": 12}


@pytest.fixture(scope="module")
def offers():
    """Offers triple the sales, and the dice do nothing. Both are known for four more days."""
    random, days = np.random.default_rng(0), pd.date_range("2024", periods=164)
    rows = pd.MultiIndex.from_product([["a", "b", "c"], days], names=["shop", "day"]).to_frame(index=False)
    rows["dice"], rows["offer"] = random.normal(size=len(rows)), 1.0 * (random.random(len(rows)) < 0.3)
    rows["sold"] = np.where(rows["day"] < days[-4], random.poisson(20 + 40 * rows["offer"]), np.nan)
    return rows.assign(region=rows["shop"].map({"a": "north", "b": "south", "c": "south"}))


@pytest.fixture(scope="module")
def tft(offers):
    return zoo.forecast(offers, **READING, **LENGTHS, model="tft", options={"epochs": 4, "epoch_batches": 25})


def assert_offer_ranks_first(explanation):
    importance = explanation.inputs.set_index("input")["importance"]
    assert importance.index[0] == "offer"
    assert abs(importance["dice"]) < importance["offer"] / 10


@pytest.mark.parametrize(
    ("model", "options"),
    [("lightgbm", {}), ("linear-regression", {}), ("patchtst", {"epochs": 4, "epoch_batches": 25})],
)
def test_the_causal_covariate_ranks_first_and_noise_does_not(offers, model, options):
    result = zoo.forecast(offers, **READING, **LENGTHS, model=model, options=options)
    assert_offer_ranks_first(zoo.explain(result, forecasts=2000))


def test_a_tft_finds_the_causal_covariate_too_and_names_the_users_columns(tft):
    explanation = zoo.explain(tft, forecasts=2000)
    assert_offer_ranks_first(explanation)
    weights = explanation.variables.mean()
    assert weights["decoder"].idxmax() == "offer"
    assert list(weights["static"].index) == ["shop", "region"]
    assert {"sold", "dice", "offer", "weekday"} < set(weights["encoder"].index)
    assert weights.groupby("part").sum().tolist() == pytest.approx([1, 1, 1])
    assert list(explanation.attention) == list(range(12, 0, -1))
    assert "variables-decoder" in explanation.figures()


def test_three_series_in_batches_of_two_are_each_explained_as_if_alone(tft, offers, monkeypatch):
    monkeypatch.setattr("zoo.modeling.neural.model._CHANNEL_WINDOWS_PER_PASS", 2)
    together = zoo.explain(tft, forecasts=1)
    alone = [zoo.explain(tft.model, rows, forecasts=1) for _, rows in offers.groupby("shop")]
    for name in ("variables", "weights", "attention"):
        pd.testing.assert_frame_equal(
            getattr(together, name), pd.concat(getattr(part, name) for part in alone), atol=1e-5
        )
        assert not getattr(together, name).duplicated().any()


def test_a_saved_model_is_explained_like_the_one_in_memory(tft, offers, tmp_path):
    tft.model.save(tmp_path)
    pd.testing.assert_frame_equal(
        *(zoo.explain(*arguments, forecasts=200).inputs for arguments in ([tft], [tmp_path, offers]))
    )
    with pytest.raises(zoo.InputError, match="needs data"):
        zoo.explain(tmp_path)


def test_only_the_segment_that_a_model_reads_matters(frame):
    lookback = zoo.explain(zoo.forecast(frame, model="seasonal-naive", horizon=1), forecasts=400).lookback
    assert lookback.query("importance != 0")["furthest"].tolist() == [7]


@pytest.mark.parametrize("model", ["linear-regression", "tft"])
def test_windows_rebuilt_from_their_inputs_give_the_same_forecast(model, offers, tft):
    result = tft if model == "tft" else zoo.forecast(offers, **READING, **LENGTHS, model=model)
    predictor, origins = result.model.forecaster.predictor, Origins(np.array([0, 2, 2]), np.array([50, 60, 99]))
    windows = predictor.build_windows(predictor.encode(result.dataset), origins)
    rebuilt = Windows.from_inputs(windows.gather_inputs(12), origins.period, windows.axis, 4)
    np.testing.assert_allclose(predictor.model.predict_all(rebuilt), predictor.model.predict_all(windows), atol=1e-5)


def test_the_date_is_an_input_only_of_a_model_that_reads_the_calendar(frame):
    def explain_inputs(calendar):
        options = {"calendar": calendar, "epochs": 1, "epoch_batches": 5}
        result = zoo.forecast(frame, **LENGTHS, model="lstm", options=options)
        return zoo.explain(result, forecasts=200).inputs.set_index("input")["importance"]

    assert explain_inputs(True)["date"] != 0
    assert "date" not in explain_inputs(False)


def test_a_third_party_darts_model_is_explained(offers):
    zoo.register(LinearRegressionModel, "theirs", capabilities=Capabilities(covariates=True))
    try:
        assert_offer_ranks_first(zoo.explain(zoo.forecast(offers, **READING, **LENGTHS, model="theirs"), forecasts=600))
    finally:
        registry.cache_clear()


def test_noise_that_trees_have_memorised_is_not_shown_to_matter(offers, tmp_path):
    result = zoo.forecast(offers, **READING, **LENGTHS, model="lightgbm", out=tmp_path)
    dice = zoo.explain(result).inputs.set_index("input").loc["dice"]
    assert dice["importance"] < 2 * dice["standard_error"]
    drawn = {row["name"]: row for row in zoo.figures(tmp_path)["importance-inputs"].chart["data"]["values"]}
    assert drawn["dice"]["low"] < 0 < drawn["offer"]["low"]


def test_copies_of_a_window_do_not_reduce_the_standard_error():
    values = np.random.default_rng(0).normal(size=20)
    assert compute_standard_error(values.repeat(5), np.arange(20).repeat(5)) == pytest.approx(
        values.std(ddof=1) / 20**0.5
    )


def test_a_saved_local_model_is_explained_on_all_the_history_that_it_reads(frame, tmp_path):
    result = zoo.forecast(frame, model="ets", horizon=3)
    result.model.save(tmp_path)
    pd.testing.assert_frame_equal(*(zoo.explain(model, frame, forecasts=1).lookback for model in (result, tmp_path)))


def test_a_bare_darts_model_is_refused():
    with pytest.raises(zoo.InputError, match="takes the result of"):
        zoo.explain(zoo.create("naive"))
