"""Synthetic data, which nothing was tuned to."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd


def generate_waves(row_count, channel_count):
    """Return a frame of `row_count` hours of `channel_count` noisy daily sine waves."""
    random = np.random.default_rng(0)
    values = np.sin(2 * np.pi * (np.arange(row_count)[:, None] / 24 + random.random(channel_count)))
    values = (values + 0.5 * random.standard_normal(values.shape)).astype("float32")
    return pd.DataFrame(values, pd.date_range("2020", periods=row_count, freq="h", name="ds")).rename(
        columns="c{}".format
    )


def generate_sales(days, product_count):
    """Return a frame of `days` daily counts with a weekly pattern, for `product_count` products."""
    random = np.random.default_rng(0)
    rates = random.lognormal(1.5, 1, product_count) * random.uniform(0.5, 1.5, (7, product_count))[np.arange(days) % 7]
    dates = pd.date_range("2023", periods=days, name="ds")
    return pd.DataFrame(random.poisson(rates).astype("float32"), dates).rename(columns="p{}".format)


def convert_to_long_format(frame):
    """Return the wide `frame` in the long format of Nixtla's libraries."""
    return frame.melt(var_name="unique_id", value_name="y", ignore_index=False).reset_index()


def generate_transactions(count, product_count=2000):
    """Return the columns of `count` transactions of `product_count` products over two years."""
    random = np.random.default_rng(0)
    minutes = random.integers(730, size=count) * 1440 + random.integers(9 * 60, 19 * 60, count)
    return {
        "invoice": np.arange(count) // 4,
        "time": (np.datetime64("2023-01-01T00:00") + np.sort(minutes)).astype("datetime64[s]"),
        "product": random.zipf(1.2, count) % product_count,
        "quantity": random.geometric(0.6, count),
        "price": random.integers(50, 5000, count) / 100,
    }


def generate_short_series(count):
    """Return the columns of `count` series of 60 days, with nine unused columns."""
    random, days = np.random.default_rng(0), np.datetime64("2024-01-01") + np.arange(60)
    unused = {f"note {number}": random.integers(10**9, size=60 * count) for number in range(9)}
    quantity = random.poisson(5, 60 * count)
    return {"product": np.arange(count).repeat(60), "time": np.tile(days, count), "quantity": quantity, **unused}


def generate_channels(count):
    """Return the columns of `count` channels of 17,544 hours, the length of Traffic."""
    frame = generate_waves(17_544, count).round(4)
    return {"time": frame.index.to_numpy("datetime64[s]"), **frame.to_dict("series")}


def get_input_file(config, generator, *sizes):
    """Return the path of a CSV file of `generator(*sizes)`, in the scratch directory of `config`.

    It is generated in another process, because a child's peak memory starts from its parent's.
    """
    path = config.scratch_directory / f"{generator.__name__}-{'-'.join(map(str, sizes))}.csv"
    if not path.exists():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            executor.submit(_write_csv, path, generator, sizes).result()
    return path


def _write_csv(path, generator, sizes):
    import pyarrow.csv

    pyarrow.csv.write_csv(pyarrow.table(generator(*sizes)), path)
