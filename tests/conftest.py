import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def seed_torch():
    torch.manual_seed(0)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs CUDA")


def skip_or_fail(resource):
    """Skip a test whose `resource` (data, a server or a browser) is missing. In CI, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {resource}")


@pytest.fixture(scope="session")
def require_resource():
    """Call as `require_resource(is_present, "description")`."""
    return lambda is_present, resource: is_present or skip_or_fail(resource)


def find_public_directory(variable, default):
    """A directory of public datasets, which are not part of the project."""
    directory = Path(os.environ.get(variable) or Path(__file__).parents[2] / "shared/data" / default)
    if not directory.is_dir():
        skip_or_fail(f"the public {default} files in {variable}")
    return directory.resolve()


@pytest.fixture
def public_data(monkeypatch):
    directory = find_public_directory("ZOO_DATA_DIR", "long-horizon")
    monkeypatch.setenv("ZOO_DATA_DIR", str(directory))
    return directory


@pytest.fixture
def public_demand():
    return find_public_directory("ZOO_TEST_DEMAND_DIR", "demand")


@pytest.fixture
def public_as_saved():
    return find_public_directory("ZOO_TEST_AS_SAVED_DIR", "as-saved")


@pytest.fixture
def frame():
    """200 days of two noisy weekly waves."""
    days = np.arange(200)
    noise = np.random.default_rng(0).normal(0, 0.1, (200, 2))
    values = np.c_[np.sin(2 * np.pi * days / 7) + days / 100, 50 + np.cos(2 * np.pi * days / 7)] + noise
    return pd.DataFrame(values.round(4), pd.date_range("2023-01-01", periods=200, name="date"), ["load", "OT"])


@pytest.fixture
def csv(frame, tmp_path):
    frame.to_csv(tmp_path / "waves.csv")
    return tmp_path / "waves.csv"


@pytest.fixture
def agree():
    """Checks that two functions of the same tensors have the same values and gradients."""

    def check(fast, plain, tensors, tolerance=1e-9):
        tensors = list(tensors)
        cotangent = torch.randn_like(plain)
        torch.testing.assert_close(fast, plain, rtol=tolerance, atol=tolerance)
        gradients = [torch.autograd.grad((y * cotangent).sum(), tensors, retain_graph=True) for y in (fast, plain)]
        torch.testing.assert_close(*gradients, rtol=tolerance, atol=tolerance)

    return check
