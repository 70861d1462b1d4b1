import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.forecasting.config import ForecastConfig
from zoo.forecasting.evaluation import DECILES, FoldEvaluation
from zoo.forecasting.forecaster import Forecaster, Forecasts
from zoo.forecasting.plan import ForecastPlan

COLUMNS = {"time": "transaction_date", "id": "product_no", "value": "quantity"}


def read_daily_demand(**series):
    return zoo.read(
        pd.DataFrame(series, pd.date_range("2024", periods=len(next(iter(series.values()))))), kind="demand"
    )


@pytest.mark.parametrize(
    ("name", "mae", "total_mae"),
    [
        ("pharma_salesdaily.csv", 3.854, 47.4),
        ("french_bakery_transactions.csv.gz", 15.047, 378.7),
        ("online_retail_ii_transactions.csv.gz", 100.364, 1495.7),
    ],
)
def test_seasonal_naive_on_the_public_datasets(public_demand, name, mae, total_mae):
    row = zoo.bench("seasonal-naive", public_demand / name, protocol="demand", top=20, horizons=31).iloc[0]
    assert (round(row.mae, 3), round(row.total_mae, 1)) == (mae, total_mae)


def test_metrics_equal_their_formulas_with_one_series_left_out_of_mase():
    folds = FoldEvaluation.from_dataset(
        read_daily_demand(A=[5, 5, 5, 5, 5], B=[1, 2, 3, 3, 4]), horizon=1, fold_count=1
    )
    point = np.array([[6.0], [3.0]])
    deciles = point[..., None] + np.array([[[0]], [[3]]]) * (np.array(DECILES) - 0.5)  # only B's reach its actual
    scores = folds.score_forecasts(Forecasts(point, deciles, point[:, 0], deciles[:, 0], np.array(["m", "m"])))
    names = ("mae", "rmse", "r2", "total_mae", "mase", "mase_left_out", "coverage80", "total_coverage80")
    assert [scores[name] for name in names] == [1, 1, -3, 1, 1, 1, 0.5, 0.5]
    errors = [(5 - 6, 4 - 3 - 3 * (level - 0.5), level) for level in DECILES]
    pinballs = [sum(max(level * error, (level - 1) * error) for error in both) for *both, level in errors]
    assert scores["wql"] == pytest.approx(2 * np.mean(pinballs) / 9)
    assert scores["items"]["id"] == ["A", "B"]


@pytest.mark.parametrize(
    ("model", "options"), [("lightgbm", {"trees": 10}), ("tft", {"epochs": 1, "epoch_batches": 3})]
)
def test_values_after_an_origin_change_neither_its_forecast_nor_the_items(model, options):
    lines = zoo.sample(6, 150)
    table = zoo.read(lines, **COLUMNS).frame.fillna(0)
    altered = table.copy()
    altered.iloc[-14:] = table.iloc[-14:, ::-1].to_numpy() * 1000

    def forecast_first_fold(frame):
        folds = FoldEvaluation.from_dataset(zoo.read(frame, kind="demand"), horizon=7, fold_count=2, top=3)
        plan = ForecastPlan.from_config(
            folds.training_dataset, model, ForecastConfig(model=model, options=options), 7, DECILES, 0
        )
        forecasts = Forecaster.fit(folds.training_dataset, plan, "cpu", lambda _: None).forecast(
            folds.dataset, folds.origins
        )
        return list(folds.dataset.frame), forecasts.quantiles[:3].tolist(), forecasts.total_quantiles[:3].tolist()

    assert forecast_first_fold(altered) == forecast_first_fold(table)


def test_the_validation_split_ends_where_the_test_windows_begin():
    dataset = read_daily_demand(A=np.arange(1, 101))
    assert FoldEvaluation.from_dataset(dataset, 10, 3).origins == [70, 80, 90]
    validation = FoldEvaluation.from_dataset(dataset, 10, 3, split="validation")
    assert (validation.origins, len(validation.dataset.frame)) == ([40, 50, 60], 70)


def test_every_model_runs_with_covariates_and_is_scored_by_item(tmp_path):
    lines = zoo.sample(4, 120).assign(promo=lambda lines: lines["transaction_date"].dt.day % 5 == 0)
    covariates = {"static": "product_category", "past": "total_amount", "future": "promo", "holidays": "DE"}
    options = {"epochs": 1, "epoch_batches": 2, "trees": 5, "auto.pretrained": False}
    results = zoo.bench(
        "all", lines, protocol="demand", horizons=7, options=options, out=tmp_path, **COLUMNS, **covariates
    )
    assert results["status"].eq("ok").all(), results["error"].dropna().tolist()
    assert results[["mae", "total_mae", "mase", "wql", "coverage80"]].notna().all(axis=None)
    by_item = pd.read_csv(tmp_path / "items.csv").groupby("model")["mae"].mean()
    assert by_item[results["model"]].tolist() == pytest.approx(results["mae"].tolist())


@pytest.mark.parametrize("model", ["lightgbm", "seasonal-naive"])
def test_intervals_cover_synthetic_demand(model):
    datasets = [zoo.read(zoo.sample(60, 730, seed), **COLUMNS) for seed in range(6)]
    results = zoo.bench(model, datasets, protocol="demand", horizons=31).query("model == @model")
    assert 0.76 <= results["total_coverage80"].mean() <= 0.84
    assert results["coverage80"].mean() >= 0.76
