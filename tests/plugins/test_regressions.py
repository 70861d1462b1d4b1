import numpy as np
import pytest
from darts.metrics import mse
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge, RidgeCV

import zoo
from zoo.core.windows import Inputs
from zoo.modeling.regression.features import build_lead_features
from zoo.testing import waves
from zoo_linear.normal_equations import NormalEquations


@pytest.mark.parametrize("name", ["linear-regression", "random-forest", "xgboost", "lightgbm"])
def test_regressions_learn_a_weekly_wave(name):
    series = waves(2, 400)
    model = zoo.create(name, input_chunk_length=28, output_chunk_length=6, random_state=0).fit(series[:300])
    assert model.backtest(series, start=300, forecast_horizon=6, retrain=False, metric=mse) < 0.07  # noise: 0.04


@pytest.mark.parametrize("name", ["linear-regression", "lightgbm", "patchtst"])
def test_a_past_covariate_that_leads_the_target_is_used(name):
    covariate = waves(length=606).with_values(np.random.default_rng(0).normal(size=(606, 1)))
    series = covariate.shift(6)[:600]
    options = {"epochs": 25, "lr": 1e-2} if name == "patchtst" else {}
    model = zoo.create(name, input_chunk_length=24, output_chunk_length=6, random_state=0, **options)
    model.fit(series[:500], covariate)
    assert model.backtest(series, covariate, start=500, forecast_horizon=6, retrain=False, metric=mse) < 0.3  # blind: 1


def test_lead_features_look_up_the_same_phase_and_the_steps_own_covariate():
    inputs = Inputs(np.arange(30.0)[None], np.zeros((1, 30, 0)), 100 + np.arange(40.0)[None, :, None], np.zeros((1, 0)))
    *_, last_week, week_before, _, _, _, _, lead, covariate = build_lead_features(inputs, np.array([[8]]), 7)[0]
    assert (last_week, week_before, lead, covariate) == (38 - 14, 38 - 21, 8, 138)


def test_the_normal_equations_give_scikit_learns_ridge_and_leave_one_out_errors():
    random, penalties = np.random.default_rng(0), np.array([0.1, 3, 50])
    features, targets, weights = random.normal(size=(30, 8)), random.normal(size=(30, 3)), random.random(30) + 0.1
    rows = features - np.average(features, 0, weights), targets - np.average(targets, 0, weights), weights
    equations = NormalEquations.from_rows(*rows)
    assert_allclose(equations.solve(3), Ridge(3).fit(features, targets, weights).coef_.T)
    expected = RidgeCV(penalties, store_cv_results=True).fit(features, targets, weights).cv_results_.sum((0, 1))
    assert_allclose(equations.compute_leave_one_out_errors(*rows, penalties), expected)


def test_step_effects_by_look_up_equal_the_one_hot_product():
    categories, random = (3, 0, 70), np.random.default_rng(0)
    model = zoo.create("linear-regression", input_chunk_length=4, output_chunk_length=2).model
    model.weights = {"steps": (weights := random.normal(size=3 + 1 + 64))}
    future = np.stack([random.integers(4, size=(99, 2)), random.random((99, 2)), random.integers(70, size=(99, 2))], 2)
    one_hot = np.concatenate([future[..., :1] == range(3), future[..., 1:2], future[..., 2:] == range(64)], 2)
    assert_allclose(model._compute_step_effects(future, categories), one_hot @ weights)
