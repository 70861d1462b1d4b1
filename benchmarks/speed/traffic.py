"""A whole benchmark on data of Traffic's shape, with its peak memory. Without a GPU it is among the long rows."""

import time
from functools import partial

from . import inputs
from .networks import get_peak_gigabytes
from .row import ZOO, Entry, Row, Timing


def time_benchmark(model, config):
    import zoo

    frame, options = (
        inputs.generate_waves(*config.select_size((17_544, 862), (1500, 9))),
        config.select_size({}, {"epochs": 1}),
    )
    zoo.model_class(model), zoo.bench  # the imports
    start_time = time.perf_counter()
    row = zoo.bench(model, frame, horizons=96, options=options, device=config.device).iloc[0]
    if row["status"] != "ok":
        raise RuntimeError(row["error"])
    return Timing(
        time.perf_counter() - start_time,
        f"{row['fit_seconds']:.0f} s of it to fit, {get_peak_gigabytes(config):.1f} GB",
    )


def build_rows(config):
    for model in ("patchtst", "hybrid"):
        zoo_entry = Entry(ZOO, partial(time_benchmark, model), new_process=True)
        yield Row(
            "traffic", f"`{model}`, 862 channels of 17,544 rows, horizon 96", zoo_entry, is_long=config.device != "cuda"
        )
