"""Whole processes, from start-up to exit, on small and large files."""

import os
import subprocess
import sys
import tempfile
import time
from functools import cache, partial

from .inputs import generate_channels, generate_short_series, generate_transactions, get_input_file
from .row import MLFORECAST, SUBPROCESS, Entry, Row, Timing

COLUMNS = "--time time --id product --value quantity"
_PANDAS = """
import sys, pandas as pd
lines = pd.read_csv(sys.argv[1], usecols=["time", "product", "quantity"])
daily = lines.groupby(["product", pd.to_datetime(lines["time"]).dt.normalize()])["quantity"].sum()
"""
_WIDE = "import sys, pandas as pd; pd.read_csv(sys.argv[1], index_col=0, parse_dates=True)"
_MLFORECAST = f"""{_PANDAS}
from mlforecast import MLForecast
from {{module}} import {{cls}} as Estimator
table = daily.unstack(0, fill_value=0).asfreq("D", fill_value=0).unstack().rename("y").reset_index()
forecaster = MLForecast([Estimator()], "D", lags=range(1, {{lags}} + 1)).fit(table, "product", "time")
forecaster.predict({{horizon}}).to_csv(sys.argv[1] + ".forecast")
"""
_SHORT_TRAINING_FLAGS = {"lightgbm": "", "tft": "--set epochs=1", "auto": "--budget 10s"}
_LIBRARIES = ("lightgbm", "xgboost", "darts.models.forecasting.torch_forecasting_model")


def time_process(arguments, status=0, **environment):
    """Time Python with `arguments`, which must exit with `status`, and note its peak memory.

    `environment` is added to the variables. Bytecode is cached, as in an installed package.
    """
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    with tempfile.TemporaryFile() as output:
        start_time = time.perf_counter()
        child = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output, stderr=output, env=environment)
        _, wait_status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - start_time, os.waitstatus_to_exitcode(wait_status)
        if child.returncode != status:
            output.seek(0)
            raise RuntimeError(f"It exited with {child.returncode}: {output.read()[-500:].decode(errors='replace')}")
    return Timing(seconds, f"{usage.ru_maxrss * 1024 / 1e9:.1f} GB")


def time_zoo_command(command, data, config, status=0):
    """Time the zoo `command`. `data` is a generator function and its sizes, from which FILE is written."""
    with tempfile.TemporaryDirectory(dir=config.scratch_directory) as out:
        names = {"FILE": data and get_input_file(config, *data), "OUT": out, "DEVICE": config.device}
        return time_process(["-m", "zoo", *(names.get(word, word) for word in command.split())], status)


def time_script(code, data, config, **environment):
    return time_process(["-c", code, *([get_input_file(config, *data)] if data else [])], **environment)


def time_mlforecast_script(code, data, config):
    return time_script(code, data, config, PYTHONPATH=str(config.mlforecast))


def time_startup(command, status, config):
    return Timing(time_zoo_command(command, None, config, status).seconds)


def time_predict_command(model, config):
    file, model_directory = get_input_file(config, generate_transactions, 40_000, 20), config.scratch_directory / model
    if not model_directory.exists():
        time_process(
            [
                "-m",
                "zoo",
                "forecast",
                file,
                *f"{COLUMNS} --model {model} {_SHORT_TRAINING_FLAGS[model]}".split(),
                "--out",
                model_directory,
            ]
        )
    return time_process(
        ["-m", "zoo", "predict", model_directory, file, "--out", config.scratch_directory / "prediction"]
    )


@cache
def _list_loaded_libraries(model_directory):
    """Loading `auto` imports the libraries of the members that it has selected."""
    code = "import sys, zoo; zoo.load(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code, model_directory], capture_output=True, text=True, check=True
    ).stdout
    return ", ".join(name for name in _LIBRARIES if name in loaded.split()) or "darts"


def time_library_import(model, config):
    libraries = _list_loaded_libraries(config.scratch_directory / model)
    return Timing(time_process(["-c", f"import {libraries}"]).seconds, f"`import {libraries}`")


def build_rows(config):
    for command, status in {
        "--help": 0,
        "models": 0,
        "bench --models nosuch": 2,
        "bench --models patchtst --set width=wide": 2,
        "bench --nosuch": 2,
        "forecast absent.csv": 2,
        "inspect co2 --freq fortnight": 2,
        "predict absent co2": 2,
        "tune --model patchtst --storage absent": 2,
    }.items():
        yield Row(
            "start-up",
            f"`zoo {command}`",
            Entry(SUBPROCESS, partial(time_startup, command, status)),
            max_seconds=0.5,
            rounds=3,
        )
    for model in _SHORT_TRAINING_FLAGS:
        peers = [Entry(SUBPROCESS, partial(time_library_import, model), "importing its library")]
        zoo_entry = Entry(SUBPROCESS, partial(time_predict_command, model))
        yield Row(
            "start-up",
            f"`zoo predict`, `{model}`, 20 products",
            zoo_entry,
            peers,
            max_seconds=1,
            rounds=config.select_size(2, 1),
        )

    def select_input(generator, count, tiny):
        return generator, config.select_size(count, tiny)

    def build_reading_row(description, data, command=f"inspect FILE {COLUMNS}", code=_PANDAS, **keywords):
        peers = [Entry(SUBPROCESS, partial(time_script, code, data), "pandas")]
        return Row(
            "reading",
            f"`zoo inspect`, {description}",
            Entry(SUBPROCESS, partial(time_zoo_command, command, data)),
            peers,
            **keywords,
        )

    def build_forecasting_row(description, data, model, horizon, lags, estimator, **keywords):
        command = f"forecast FILE {COLUMNS} --model {model} --horizon {horizon} --out OUT"
        code = _MLFORECAST.format(module=estimator[0], cls=estimator[1], lags=lags, horizon=horizon)
        zoo_entry, peer = (
            Entry(SUBPROCESS, partial(time_zoo_command, command, data)),
            Entry(MLFORECAST, partial(time_mlforecast_script, code, data)),
        )
        return Row("commands", f"`zoo forecast --model {model}`, {description}", zoo_entry, [peer], **keywords)

    boosted, ridge = ("lightgbm", "LGBMRegressor"), ("sklearn.linear_model", "Ridge")
    for count in (10**4, 10**6, 10**7):
        data, is_long = select_input(generate_transactions, count, 5000), count > 10**6
        yield build_reading_row(f"{count:,} till lines", data, is_long=is_long)
        if count == 10**6:
            yield build_reading_row(f"{count:,} till lines, columns inferred", data, "inspect FILE")
            yield build_forecasting_row(f"{count:,} till lines of 2,000 products", data, "lightgbm", 31, 90, boosted)
    yield build_forecasting_row("20 products", (generate_transactions, 40_000, 20), "lightgbm", 31, 90, boosted)
    for count in (3000, 30_000):
        data, description = select_input(generate_short_series, count, 30), f"{count:,} series of 60 days"
        yield build_reading_row(description, data)
        yield build_forecasting_row(description, data, "linear-regression", 7, 25, ridge)
    for count in (86, 862):
        data, description = select_input(generate_channels, count, 2), f"{count} channels of 17,544 rows"
        yield build_reading_row(description, data, "inspect FILE", _WIDE)
        short_flags = "--models dlinear --set epochs=1 --set epoch_batches=10 --horizons 720"
        zoo_entry = Entry(
            SUBPROCESS, partial(time_zoo_command, f"bench {short_flags} --data FILE --out OUT --device DEVICE", data)
        )
        yield Row(
            "commands",
            f"`zoo bench`, `dlinear` for 10 steps, horizon 720, {description}",
            zoo_entry,
            is_long=count > 100,
        )
    grid = "bench --models hybrid,patchtst --seeds 2"
    flags = f"{config.select_size('', '--set epochs=1')} --out OUT --device DEVICE"
    two_workers, one_worker = (
        Entry(SUBPROCESS, partial(time_zoo_command, f"{grid} --workers {count} {flags}", None), "one worker")
        for count in (2, 1)
    )
    yield Row("commands", f"`zoo {grid} --workers 2`", two_workers, [one_worker], is_long=True)
    yield Row(
        "commands",
        "`zoo bench --models naive`",
        Entry(SUBPROCESS, partial(time_zoo_command, "bench --models naive --out OUT", None)),
    )
