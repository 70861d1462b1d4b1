import tracemalloc

import numpy as np
import pandas as pd
import pytest

import zoo

FAST_MODEL = {"model": "linear-regression"}


def build_long_table(freq="D", **series):
    """The series end together."""
    times = pd.date_range("2024-01-01", periods=max(map(len, series.values())), freq=freq)
    return pd.concat(pd.DataFrame({"id": name, "date": times[-len(v) :], "sales": v}) for name, v in series.items())


def draw_sales(periods, level=20, seed=0):
    return np.random.default_rng(seed).poisson(level, periods)


def test_tables_have_real_dates_ordered_quantiles_and_nothing_negative(forecast, lines, tmp_path):
    options = {"epochs": 1, "pretrained": False}
    result = forecast(
        model=None, options=options, static="product_category", top=4, quantiles="0.95,0.05", out=tmp_path
    )
    stored = pd.read_csv(tmp_path / "forecast.csv", dtype={"id": str}, parse_dates=["time"])
    assert list(stored) == ["id", "time", "forecast", "q0.05", "q0.5", "q0.95", "method"]
    assert stored["time"].tolist() == list(pd.date_range("2023-07-20", periods=7)) * 4
    assert set(stored["id"]) == set(lines.groupby("product_no")["quantity"].sum().nlargest(4).index.astype(str))
    assert set(stored["method"]) == {"auto"}
    assert stored["forecast"].tolist() == stored["q0.5"].tolist() == pytest.approx(result.forecast["forecast"].tolist())
    for table in (stored, pd.read_csv(tmp_path / "totals.csv")):
        assert (np.diff(table.filter(like="q0.").to_numpy(), prepend=0) >= 0).all()
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert b"memberNo" not in written
    assert b"Synthetic" not in written


def test_linear_regression_continues_each_line():
    result = zoo.forecast(build_long_table(tea=range(1, 21), jam=range(101, 121)), horizon=1, **FAST_MODEL)
    assert result.forecast.set_index("id")["forecast"].to_dict() == pytest.approx({"tea": 21, "jam": 121}, abs=1e-3)


def test_row_and_column_order_change_nothing(forecast, lines):
    shuffled = lines.sample(frac=1, random_state=0).iloc[:, ::-1]
    result = forecast()
    assert forecast(shuffled).forecast.equals(result.forecast)
    assert result.model.predict(shuffled).forecast.equals(result.forecast)


def test_short_constant_unsold_and_intermittent_series_all_get_a_named_forecast():
    sparse = draw_sales(60, 0.3) + np.eye(60, dtype=int)[0]
    table = build_long_table("W-MON", A=draw_sales(60, 1000), B=[4, 6, 5, 5], C=[3] * 60, D=[0] * 60, E=sparse)
    totals = zoo.forecast(table, horizon=4, **FAST_MODEL).totals.set_index("id")
    assert totals["method"].tolist() == [
        "linear-regression",
        "fallback: recent mean (short history)",
        "fallback: recent mean (constant)",
        "fallback: zero (never sold)",
        "linear-regression",
    ]
    assert totals["forecast"][["B", "C", "D"]].tolist() == [20, 12, 0]  # none of A's values, and no zeros, enter B's
    assert totals["q0.1"]["B"] < 20 < totals["q0.9"]["B"]
    assert set(totals["time"].dt.day_name()) == {"Monday"}


def test_a_history_too_short_to_train_on_is_still_forecast(caplog):
    result = zoo.forecast(build_long_table(A=[4, 6, 5, 5, 5]), horizon=31)
    assert result.totals[["forecast", "method"]].values.tolist() == [[155, "fallback: recent mean (short history)"]]
    assert "too short to calibrate" in caplog.text


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (pd.bdate_range(end="2024-01-12", periods=30), ["2024-01-15", "2024-01-16"]),
        (pd.to_datetime(["2023-11-30", "2023-12-31", "2024-01-31"]), ["2024-02-29", "2024-03-31"]),
    ],
)
def test_future_dates_follow_the_calendar(times, following):
    result = zoo.forecast(pd.DataFrame({"sales": draw_sales(len(times))}, times), horizon=2, model="naive")
    assert result.forecast["time"].tolist() == list(pd.to_datetime(following))


def test_a_measurement_may_be_negative_and_have_gaps():
    degrees = pd.DataFrame(
        {"degrees": -10 + np.sin(np.arange(200) * 2 * np.pi / 7)}, pd.date_range("2024", periods=200)
    )
    expected = -10 + np.sin(np.arange(200, 207) * 2 * np.pi / 7)
    result = zoo.forecast(degrees.drop(degrees.index[[20, 21, 90]]), horizon=7, **FAST_MODEL)
    assert result.forecast["forecast"].tolist() == pytest.approx(expected, abs=0.1)


def test_the_final_model_learns_from_the_newest_periods():
    def fit_weights(last):
        sales = np.r_[draw_sales(199), last]
        return zoo.forecast(build_long_table(A=sales), horizon=7, **FAST_MODEL).model.model.export_state()["lags"]

    assert not np.allclose(fit_weights(20), fit_weights(60))


@pytest.fixture
def promoted():
    """Sales double on random promotion days, which are known for a week ahead."""
    promo = np.random.default_rng(1).random(307) < 0.3
    promo[-7:] = [0, 1, 0, 0, 1, 1, 0]
    sales = np.r_[draw_sales(300, 50 + 50 * promo[:300]), [np.nan] * 7]
    return pd.DataFrame({"sales": sales, "promo": promo.astype(float)}, pd.date_range("2024", periods=307))


@pytest.mark.parametrize("model", ["linear-regression", "lightgbm", "patchtst", "lstm"])
def test_a_known_future_covariate_is_used_even_with_empty_cells(model, promoted):
    promoted.iloc[[0, 50], 1] = np.nan
    options = {"epochs": 12} if model in ("patchtst", "lstm") else {}
    result = zoo.forecast(promoted, future="promo", horizon=7, model=model, options=options)
    assert result.forecast["forecast"].tolist() == pytest.approx([50, 100, 50, 50, 100, 100, 50], rel=0.3)


def test_a_future_covariate_that_stops_short_is_refused_before_anything_is_written(promoted, tmp_path):
    with pytest.raises(zoo.InputError, match="'promo' has no values from 2024-11-03 to 2024-11-04"):
        zoo.forecast(promoted, future="promo", horizon=9, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_future_covariate_that_one_series_lacks_is_refused(promoted):
    table = pd.concat([promoted.assign(item="A"), promoted[:300].assign(item="B")])
    with pytest.raises(zoo.InputError, match="2024-10-27 to 2024-11-02 for 'B'"):
        zoo.forecast(table, id="item", future="promo", horizon=7, **FAST_MODEL)


def test_linear_regression_does_not_fit_the_noise_of_a_short_history(promoted):
    result = zoo.forecast(promoted[130:], future="promo", horizon=7, **FAST_MODEL)
    assert result.forecast["forecast"].tolist() == pytest.approx([50, 100, 50, 50, 100, 100, 50], rel=0.2)


def test_a_measurement_that_has_stopped_gets_a_named_fallback_with_a_wide_interval():
    table = pd.DataFrame(
        {"A": draw_sales(300, 90), "B": np.r_[draw_sales(150, 90), [np.nan] * 150]}, pd.date_range("2024", periods=300)
    )
    stopped = zoo.forecast(table, horizon=3, **FAST_MODEL).forecast.iloc[-1]
    assert stopped["method"] == "fallback: last value (no recent values)"
    assert stopped["q0.9"] - stopped["q0.1"] > 15


def test_of_several_models_the_best_in_the_backtest_forecasts():
    weekly = draw_sales(140, np.tile([5, 5, 5, 5, 5, 100, 100], 20))
    result = zoo.forecast(build_long_table(A=weekly), horizon=7, model="naive,seasonal-naive")
    assert result.comparison["model"].tolist() == ["seasonal-naive", "naive"]
    assert result.forecast["forecast"].tolist() == weekly[-7:].tolist()
    assert result.totals["forecast"][0] == weekly[-7:].sum()


def test_an_id_like_a_formula_stays_text_and_a_number_is_not_escaped(tmp_path):
    zoo.forecast(
        build_long_table(**{"=1+1": draw_sales(30), "-5": draw_sales(30)}), horizon=1, model="naive", out=tmp_path
    )
    assert pd.read_csv(tmp_path / "totals.csv", dtype=str)["id"].tolist() == ["-5", "'=1+1"]


def test_files_that_zoo_did_not_write_are_not_replaced(forecast, tmp_path):
    (tmp_path / "forecast.csv").write_text("mine")
    with pytest.raises(zoo.InputError, match="not written by zoo forecast"):
        forecast(out=tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"horizon": 0}, "horizon=0"),
        ({"quantiles": "0.5,1"}, "less than 1"),
        ({"holidays": "Narnia"}, "Unknown country"),
        ({"lookback": 500}, "from 1 to 193"),
        ({"model": "naive", "static": "product_category"}, "naive would ignore --static"),
    ],
    ids=str,
)
def test_bad_settings_are_refused(forecast, settings, message):
    with pytest.raises(zoo.InputError, match=message):
        forecast(**settings)


def test_many_short_series_run_in_bounded_memory_and_unused_columns_are_never_parsed(tmp_path):
    series, days = 3000, 60
    lines = {"id": np.arange(series).repeat(days), "date": np.tile(pd.date_range("2024", periods=days), series)}
    pd.DataFrame({**lines, "qty": draw_sales(series * days, 3), **{f"x{n}": "unused" for n in range(9)}}).to_csv(
        tmp_path / "many.csv"
    )
    reading = {"time": "date", "id": "id", "value": "qty"}
    zoo.forecast(build_long_table(A=draw_sales(60)), horizon=7, **FAST_MODEL)  # imports are not the job's memory
    tracemalloc.start()
    totals = zoo.forecast(tmp_path / "many.csv", horizon=7, **FAST_MODEL, **reading).totals
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(totals) == series
    assert peak < 60_000 * series


def test_an_exception_of_a_third_party_model_is_reported_under_its_name(frame):
    from darts.models import Theta

    zoo.register(Theta, "multiplicative")
    try:
        with pytest.raises(zoo.ZooError, match="multiplicative failed: ValueError"):
            zoo.forecast(frame[["load"]] - 1, model="multiplicative", horizon=3)
    finally:
        zoo.registry.registry.cache_clear()
