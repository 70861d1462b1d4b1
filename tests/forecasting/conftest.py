import pytest

import zoo


@pytest.fixture(scope="session")
def lines():
    """Transaction lines of 6 products over 200 days."""
    return zoo.sample(6, 200, seed=3)


@pytest.fixture
def forecast(lines):
    def run_forecast(data=lines, **settings):
        defaults = {
            "time": "transaction_date",
            "id": "product_no",
            "value": "quantity",
            "horizon": 7,
            "model": "linear-regression",
        }
        return zoo.forecast(data, **{**defaults, **settings})

    return run_forecast
