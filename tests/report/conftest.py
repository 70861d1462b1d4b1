import shutil

import pytest

import zoo

SPECIAL_NAMES = ["<script>", "</script><img src=x onerror=alert(1)>", "=1+1", "NA", "constructor", "{{ 7 * 7 }}"]


@pytest.fixture(scope="session")
def special_names():
    return SPECIAL_NAMES


@pytest.fixture(scope="session")
def sales():
    """Transactions of 8 products, most with names that are special to a browser, a spreadsheet or pandas."""
    transactions = zoo.sample(8, 300, seed=1, volume=3)
    names = dict(zip(sorted(transactions["product_no"].unique()), [*SPECIAL_NAMES, "Aspirin 500", "Zinc"], strict=True))
    return transactions.assign(product=transactions["product_no"].map(names)).rename(
        columns={"product_category": "<b>shelf"}
    )


@pytest.fixture(scope="session")
def read_options():
    return {"time": "transaction_date", "id": "product", "value": "quantity"}


@pytest.fixture(scope="session")
def forecast_directory(sales, read_options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("forecast")
    options = {"epochs": 2, "epoch_batches": 3}
    zoo.forecast(
        sales, **read_options, static="<b>shelf", horizon=7, lookback=14, model="tft", options=options, out=directory
    )
    return directory


@pytest.fixture(scope="session")
def bench_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("bench")
    options = {"epochs": 2, "epoch_batches": 2}
    zoo.bench("hybrid,linear-regression", horizons=12, lookback=52, seeds=2, options=options, out=directory)
    return directory


@pytest.fixture(scope="session")
def demand_directory(sales, read_options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("demand")
    zoo.bench("linear-regression", sales, **read_options, protocol="demand", horizons=7, out=directory)
    return directory


@pytest.fixture(scope="session")
def tuning_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tuning")
    options = {"epochs": 1, "epoch_batches": 2}
    zoo.tune("patchtst", horizons=8, lookback=52, trials=5, seeds=1, workers=1, options=options, out=directory)
    return directory


@pytest.fixture
def copy_directory(tmp_path):
    return lambda directory: shutil.copytree(directory, tmp_path / "copy")
