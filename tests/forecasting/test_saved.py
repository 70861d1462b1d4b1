import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import zoo

SHORT_TRAINING = {"epochs": 1, "epoch_batches": 2, "trees": 5}
FIXTURES = Path(__file__).parent / "format-1"


def assert_same_tables(actual, expected):
    pd.testing.assert_frame_equal(actual.forecast, expected.forecast, atol=1e-3)
    pd.testing.assert_frame_equal(actual.totals, expected.totals, atol=1e-3)


@pytest.mark.parametrize("spec", zoo.models(), ids=lambda spec: spec.name)
def test_every_model_loads_to_the_same_forecast_and_saves_again(spec, forecast, lines, tmp_path):
    options = {name: value for name, value in SHORT_TRAINING.items() if name in spec.options.widened({}).model_fields}
    options |= {"pretrained": False} if spec.name == "auto" else {}  # the pretrained model has its own case
    covariates = (
        {"static": "product_category", "past": "total_amount", "holidays": "FR"} if spec.takes_covariates else {}
    )
    result = forecast(model=spec.name, options=options, lookback=12, out=tmp_path / "first", **covariates)
    assert sorted(path.suffix for path in (tmp_path / "first/model").iterdir()) == [".json", ".safetensors"]
    zoo.load(tmp_path / "first/model").save(tmp_path / "second")
    once, twice = (zoo.predict(tmp_path / "second", lines) for _ in range(2))
    assert_same_tables(once, result)
    assert once.forecast.equals(twice.forecast)


@pytest.mark.parametrize("directory", sorted(FIXTURES.glob("*/")), ids=lambda directory: directory.name)
def test_models_of_format_1_ssales_give_their_forecast(directory):
    result = zoo.predict(directory, FIXTURES / "synthetic.csv")
    expected = pd.read_csv(directory / "totals.csv")
    np.testing.assert_allclose(
        result.totals.filter(regex="forecast|q0"), expected.filter(regex="forecast|q0"), rtol=1e-3, atol=1e-3
    )


def test_newer_data_need_not_repeat_the_history(forecast, lines):
    newer = lines["transaction_date"] > "2023-07-09"
    model = forecast(lines[~newer]).model
    whole, alone = model.predict(lines), model.predict(lines[newer])
    assert whole.forecast["time"][0] == pd.Timestamp("2023-07-20")
    assert_same_tables(alone, whole)


@pytest.mark.parametrize("cut", ["2024-03-31", "2024-04-03 15:00"])  # a closed Sunday; the middle of a day
def test_exports_join_wherever_they_were_cut(cut, tmp_path):
    hours = pd.date_range("2024-01-01", "2024-04-06 23:00", freq="h")
    sales = pd.DataFrame({"date": hours + pd.Timedelta(minutes=5), "item": "A", "qty": 1})[hours.dayofweek < 6]
    zoo.forecast(sales[sales["date"] < cut], freq="D", horizon=7, model="seasonal-naive", out=tmp_path)
    model = zoo.load(tmp_path)
    assert model.predict(sales[sales["date"] > cut]).forecast["forecast"].tolist() == [0, *[24] * 6]


def test_a_missing_export_is_not_taken_for_more_of_its_last_day(caplog):
    days = pd.date_range("2024-01-01", periods=200)
    table = pd.DataFrame({"date": days, "qty": np.random.default_rng(0).poisson(100 * (days.dayofweek < 6))})
    model = zoo.forecast(table[:140], horizon=14, model="gp").model  # up to a closed Sunday
    assert model.predict(table[193:]).totals["forecast"][0] == pytest.approx(1200, rel=0.1)
    assert "53 periods between the model's history and data are unknown" in caplog.text


def test_one_more_row_is_read_as_the_training_data_was():
    table = pd.DataFrame(
        {"date": pd.date_range(end="2024-04-09", periods=60).strftime("%d/%m/%Y"), "Level": np.arange(60) + 0.5}
    )
    model = zoo.forecast(table, horizon=1, model="linear-regression").model
    row = model.predict(pd.DataFrame({"DATE": ["10/04/2024"], "level": [60.5]})).forecast.iloc[0]
    assert (row["id"], row["time"], row["forecast"]) == ("Level", pd.Timestamp("2024-04-11"), pytest.approx(61.5))


def test_one_more_row_of_counted_steps():
    table = pd.DataFrame({"step": range(0, 300, 5), "y": np.arange(60) + 0.5})
    model = zoo.forecast(table[:-1], horizon=1, model="linear-regression").model
    row = model.predict(table[-1:]).forecast.iloc[0]
    assert (row["time"], row["forecast"]) == (300, pytest.approx(60.5, abs=0.01))


def test_a_series_alone_keeps_its_own_scale_and_a_new_one_names_its_fallback():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.poisson([5, 500, 50], (100, 3)), pd.date_range("2024", periods=100), ["A", "B", "C"])
    result = zoo.forecast(table[["A", "B"]], horizon=7, kind="demand", model="linear-regression")
    alone = result.model.predict(table[["B"]]).totals
    assert alone["forecast"].tolist() == pytest.approx([result.totals["forecast"][1]])
    with_new = result.model.predict(table).totals
    assert with_new["method"].tolist() == [
        "linear-regression",
        "linear-regression",
        "fallback: recent mean (new series)",
    ]
    assert with_new["forecast"][2] == pytest.approx(350, rel=0.05)


def test_a_model_of_the_top_products_forecasts_just_those(forecast, lines):
    result = forecast(top=2)
    assert_same_tables(result.model.predict(lines), result)


def test_data_of_another_frequency_is_refused(forecast, lines):
    with pytest.raises(zoo.InputError, match="W-SUN, which is coarser than D"):
        forecast().model.predict(lines[lines["transaction_date"].dt.dayofweek == 6])


def test_a_failed_save_leaves_the_earlier_outputs_whole(forecast, lines, tmp_path):
    earlier = forecast(out=tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    (tmp_path / ".totals.csv.partial").symlink_to(tmp_path / "nowhere/file")  # the last file cannot be written
    with pytest.raises(zoo.ZooError, match="cannot be written"):
        forecast(out=tmp_path, horizon=3)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
    assert_same_tables(zoo.predict(tmp_path, lines), earlier)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda settings: settings.update(format=3), "has format 3"),
        (lambda settings: settings.pop("encoding"), "is damaged"),
        (
            lambda settings: settings.update(package="acme 1.0") or settings["plan"].update(model="gone"),
            "'gone' of acme 1.0",
        ),
        (lambda settings: settings["plan"].update(seed=1), "was altered"),
        (lambda settings: settings.pop("digest"), "was altered"),
        (lambda settings: settings.clear(), "not a saved model"),
    ],
)
def test_a_model_that_cannot_be_used_is_refused_by_name(forecast, tmp_path, change, message):
    forecast().model.save(tmp_path)
    settings = json.loads((tmp_path / "model.json").read_text())
    change(settings)
    (tmp_path / "model.json").write_text(json.dumps(settings))
    with pytest.raises(zoo.InputError, match=message):
        zoo.load(tmp_path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda settings: settings["learner"].update(least=1), "was altered"),
        (lambda settings: [settings.pop(key) for key in ("encoding", "digest")], "do not fit"),
    ],
)
def test_a_damaged_model_of_format_1_is_refused(tmp_path, change, message):
    path = shutil.copytree(FIXTURES.parents[1] / "releases/0.2.0/forecasts/ridge/model", tmp_path / "m") / "model.json"
    settings = json.loads(path.read_text())
    change(settings)
    path.write_text(json.dumps(settings))
    with pytest.raises(zoo.InputError, match=message):
        zoo.load(path.parent)


def test_the_settings_name_the_imputation_and_do_not_grow_with_the_series(tmp_path):
    def save_settings(series_count):
        sales = np.random.default_rng(0).poisson(9, (40, series_count))
        table = pd.DataFrame(sales, pd.date_range("2024", periods=40)).add_prefix("p").rename_axis("day")
        lines = table.melt(ignore_index=False).reset_index()
        zoo.forecast(lines, id="variable", value="value", horizon=2, model="naive").model.save(tmp_path)
        return (tmp_path / "model.json").read_text()

    few, many = save_settings(2), save_settings(300)
    assert len(many.splitlines()) == len(few.splitlines())
    assert (json.loads(few)["format"], json.loads(few)["encoding"]["imputation"]) == (2, "forward-fill-1")


def test_an_output_directory_of_format_1_is_overwritten_by_a_new_forecast(forecast, lines, tmp_path):
    directory = shutil.copytree(FIXTURES.parents[1] / "releases/0.2.0/forecasts/lightgbm", tmp_path / "out")
    result = forecast(out=directory)
    assert len(list(directory.glob("model/*.safetensors"))) == 1
    assert_same_tables(zoo.predict(directory, lines), result)


def test_settings_may_change_their_line_endings_but_not_be_truncated(forecast, lines, tmp_path):
    result = forecast()
    result.model.save(tmp_path)
    content = (tmp_path / "model.json").read_bytes().replace(b"\n", b"\r\n")
    (tmp_path / "model.json").write_bytes(content)
    assert_same_tables(zoo.predict(tmp_path, lines), result)
    (tmp_path / "model.json").write_bytes(content[:-20])
    with pytest.raises(zoo.InputError, match=r"model\.json is missing or damaged"):
        zoo.load(tmp_path)


def test_truncated_arrays_are_refused(forecast, tmp_path):
    forecast().model.save(tmp_path)
    [arrays] = tmp_path.glob("*.safetensors")
    arrays.write_bytes(arrays.read_bytes()[:-1])
    with pytest.raises(zoo.InputError, match="truncated or altered"):
        zoo.load(tmp_path)
