"""Synthetic transactions of a pharmacy chain, for examples and tests. They describe no real shop or person."""

import numpy as np
import pandas as pd

from zoo.errors import InputError

_CATEGORY_COUNT = 6


def sample(products: int = 40, days: int = 730, seed: int = 0, stores: int = 3, volume: float = 1) -> pd.DataFrame:
    """Generate synthetic transactions from 2023-01-01, one per row.

    Each product's rate has weekly and yearly seasonality and an autoregressive level. A tenth of the products
    launch late, and one transaction in 200 is a return.

    Args:
        products: The number of products.
        days: The number of days.
        seed: The random seed.
        stores: The number of stores.
        volume: Multiplies the transaction rate, which is about 80 a day for 40 products.
    """
    if min(products, days, stores, volume) <= 0 or seed < 0:
        raise InputError("products, days, stores and volume must be positive, and seed not negative.")
    rng = np.random.default_rng(seed)
    dates = pd.date_range("2023-01-01", periods=days)
    category = rng.integers(_CATEGORY_COUNT, size=products)
    weekly = np.array([1.2, 1.05, 1, 1, 1.15, 0.95, 0.55])[dates.dayofweek, None] ** rng.uniform(0.5, 1.5, products)
    peak_phase = rng.random(_CATEGORY_COUNT)[category]
    yearly = rng.uniform(0, 0.35, products) * np.cos(
        2 * np.pi * (dates.dayofyear.to_numpy()[:, None] / 365 - peak_phase)
    )
    log_level = np.zeros((days, products))
    for row in range(1, days):
        log_level[row] = 0.97 * log_level[row - 1] + rng.normal(0, 0.03, products)
    launch_day = np.where(rng.random(products) < 0.1, rng.integers(days, size=products), 0)
    rate = volume * rng.lognormal(0.3, 0.9, products) * weekly * np.exp(yearly + log_level)
    transaction_counts = rng.poisson(rate * (np.arange(days)[:, None] >= launch_day))

    day, product = np.divmod(np.repeat(np.arange(transaction_counts.size), transaction_counts.ravel()), products)
    quantity = rng.geometric(0.7, len(day)) * np.where(rng.random(len(day)) < 0.005, -1, 1)
    names = [f"Synthetic product {number + 1}" for number in range(products)]
    return pd.DataFrame(
        {
            "storeNo": 1 + rng.integers(stores, size=len(day)),
            "product_no": 100_001 + product,
            "product_name": pd.Categorical.from_codes(product, names),
            "product_category": 10 + category[product],
            "transaction_date": dates[day],
            "quantity": quantity,
            "total_amount": (quantity * rng.uniform(2, 30, products).round(2)[product]).round(2),
            "payment_method": 1 + rng.integers(3, size=len(day)),
            "memberNo": 9_000_000 + rng.integers(5000, size=len(day)),
        }
    )
