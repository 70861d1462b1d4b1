import numpy as np
import pandas as pd
import pytest

import zoo
from zoo.forecasting.config import ForecastConfig
from zoo.forecasting.evaluation import DECILES, FoldEvaluation
from zoo.forecasting.forecaster import Forecaster
from zoo.forecasting.plan import ForecastPlan
from zoo_auto.portfolio.demand import list_demand_candidates
from zoo_auto.portfolio.profile import DataProfile

FAST_OPTIONS = {"auto.models": "gp,lightgbm", "lightgbm.trees": 30, "lightgbm.rows": 8000}
PROFILE = DataProfile(600, 1.6, 90, 90, channel_count=1, series_count=20, window_count=20, has_covariates=True)


def compute_priors(**changes):
    priors = {entry.model: entry.prior for entry in list_demand_candidates(PROFILE._replace(**changes))}
    return {name: prior / sum(priors.values()) for name, prior in priors.items()}


def test_the_portfolio_depends_on_the_amount_of_training_data():
    assert (
        compute_priors(length=200, years=0.5)["tft"]
        < compute_priors()["tft"]
        < compute_priors(has_numeric_future=True)["tft"]
    )
    assert "tft" not in compute_priors(length=40)
    assert "chronos2" in compute_priors().keys() - compute_priors(series_count=5000).keys()


def test_a_member_without_quantiles_adds_nothing_to_the_total_of_a_closed_day():
    days = pd.date_range("2024-01-01", periods=34 * 7 + 5)  # to a Friday
    sales = np.random.default_rng(0).negative_binomial(1, 0.05, (len(days), 10)) * (days.dayofweek < 5)[:, None]
    result = zoo.forecast(pd.DataFrame(sales, days).add_prefix("p"), kind="demand", horizon=2, options=FAST_OPTIONS)
    assert result.members["weight"].min() > 0
    assert result.totals["forecast"].mean() < 0.25  # two open days sell 38


@pytest.mark.parametrize(("model", "options"), [("gp", {}), ("auto", FAST_OPTIONS)])
def test_nothing_after_an_origin_changes_its_forecast_with_over_a_year_of_history(model, options):
    table = zoo.read(zoo.sample(6, 450), id="product_no", value="quantity").frame.fillna(0)
    table.loc["2023-12-25"] = 0
    altered = table.copy()
    altered.iloc[-14:] = table.iloc[-14:, ::-1].to_numpy() * np.resize([0, 1000], (14, 1))

    def forecast_first_fold(frame):
        folds = FoldEvaluation.from_dataset(zoo.read(frame, kind="demand"), horizon=7, fold_count=2)
        plan = ForecastPlan.from_config(
            folds.training_dataset,
            model,
            ForecastConfig.from_arguments({"model": model, "options": options}, None),
            7,
            DECILES,
            0,
        )
        forecasts = Forecaster.fit(folds.training_dataset, plan, "cpu", lambda _: None).forecast(
            folds.dataset, folds.origins
        )
        return np.r_[forecasts.quantiles[:6].ravel(), forecasts.total_quantiles[:6].ravel()]

    assert forecast_first_fold(altered) == pytest.approx(forecast_first_fold(table), rel=1e-4, abs=1e-4)
