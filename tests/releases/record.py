"""Records what the installed release stores, in a directory named after it: `python tests/releases/record.py`.

Run it once, at a release. Every later version must open what it wrote, so a release is never recorded again.
It uses only the public `zoo.*` functions, and writes:

    forecasts/MODEL.DATASET/    `model/` and the tables of `zoo.forecast` on DATASET.csv
        newer/                  the tables of `zoo.predict` on DATASET-newer.csv, if that file exists
    pickles/MODEL.VARIANT.pt    `model.save`, with the forecast in a CSV file; `inputs.py` defines the variants
    bench/, study/              the output of `zoo.bench` and `zoo.tune`
"""

import os
import shutil
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import HORIZON, fit_model, predict_frame, register_third_party_models

import zoo

LOOKBACK = 24
TRAINING = {"epochs": 2, "epoch_batches": 8}
SMALL_SIZES = {
    **dict.fromkeys(["width", "ff_width", "front_width", "front_ff_width", "factor_width", "temporal_width"], 4),
    **dict.fromkeys(["modes", "rank", "basis", "bottleneck", "continuous_width", "decoder_width"], 2),
    **{"heads": 2, "layers": 1, "trees": 8, "leaves": 8, "paths": 4},
    **TRAINING,
}
"""Each model takes those that are among its options."""
FEDFORMER = {"width": 4, "heads": 1, "ff_width": 4, "modes": 2}
MODEL_OPTIONS = {
    "scaleformer": FEDFORMER,
    "informer": {"layers": 2},  # the distilling convolution lies between two layers
    "crossformer": {"patch_len": 5},  # not a divisor of the look-back, so that a segment is padded
    "chronos2": {"history": 48},
    "pyraformer": {"strides": (2, 2)},
}
AUTO_MEMBERS = {"demand": ("gp", "lightgbm", "tft", "ridge"), "measurement": ("ridge", "context-mlp", "xgboost", "gp")}

DEMAND = {"time": "date", "id": "product", "value": "quantity", "kind": "demand", "horizon": 7, "lookback": 28}
MEASUREMENT = {"kind": "measurement", "horizon": HORIZON, "lookback": LOOKBACK}
DATASETS = {
    "waves": MEASUREMENT,
    "gaps": {**MEASUREMENT, "quantiles": (0.05, 0.25, 0.5, 0.95)},
    "steps": {**MEASUREMENT, "time": "step"},
    "sensors": {**MEASUREMENT, "id": "sensor", "value": "level", "static": "site", "past": "flow", "future": "valve"},
    "short": {**DEMAND, "lookback": None},
    "sales": DEMAND,
    "promotions": {**DEMAND, "static": "category", "past": "visits", "future": "promotion", "holidays": "FR"},
}
FORECAST_CASES = {
    "waves": "autoformer card crossformer fedformer hybrid itransformer linear nbeats nonstationary-transformer "
    "pyraformer ridge seasonal-naive least-squares",
    "gaps": "auto arima chronos2 context-mlp ets gp informer naive patchtst random-forest ridge scaleformer drift",
    "steps": "ets lightgbm nlinear ridge rnn transformer",
    "sensors": "linear-regression lstm patchtst tide xgboost",
    "short": "linear-regression seasonal-naive",
    "sales": "chronos2 dlinear ets gp naive nhits ridge seasonal-naive",
    "promotions": "auto deepar hybrid lightgbm linear-regression random-forest tft xgboost bayes least-squares",
}
REPORTED_FORECASTS = ("tft.promotions", "auto.gaps")

PICKLE_CASES = {
    "clean": "autoformer card chronos2 crossformer fedformer informer itransformer linear nbeats nhits "
    "nonstationary-transformer pyraformer random-forest ridge scaleformer transformer least-squares",
    "history": "arima auto ets hybrid lightgbm naive patchtst rnn seasonal-naive drift",
    "list": "context-mlp ets gp ridge",
    "undated": "nlinear xgboost",
    "quantiles": "deepar gp patchtst tft",
    "covariates": "auto dlinear lightgbm linear-regression lstm tft tide bayes",
    "unfitted": "ridge",
}
CLEAN_VARIANTS = ("clean", "undated", "quantiles")
VARIANT_OPTIONS = {
    "quantiles": {"quantiles": (0.1, 0.5, 0.9)},
    "covariates": {"add_encoders": {"cyclic": {"future": ["hour"]}}},
    "unfitted": {"penalty": 3.0, "individual": True},
}
CASE_OPTIONS = {
    "scaleformer.clean": {"variant": "wavelet", "wavelet_groups": 1},
    "patchtst.quantiles": {"revin_affine": True, "decomposition": True},
    "rnn.history": {"cell": "gru"},
    "auto.covariates": {"add_encoders": None},
}


def get_option_names(model):
    return next(spec for spec in zoo.models() if spec.name == model).options.model_fields


def build_small_options(model, kind="measurement"):
    """Return options that keep the files of `model` small. `kind` selects the members of `auto`."""
    if model == "auto":
        members = {member: build_small_options(member) for member in AUTO_MEMBERS[kind]}
        # A high shrinkage draws the weights toward the portfolio's, which are all positive.
        return {"models": tuple(members), "member_options": members, "pretrained": False, "shrinkage": 100}
    sizes = {name: value for name, value in SMALL_SIZES.items() if name in get_option_names(model)}
    return sizes | MODEL_OPTIONS.get(model, {})


def list_cases(models_by_key):
    """Return the (model, key) pairs of `models_by_key`, which must cover every registered model."""
    cases = [(model, key) for key, models in models_by_key.items() for model in models.split()]
    assert {model for model, _ in cases} == {spec.name for spec in zoo.models()}
    return cases


def check_member_weights(members):
    """Check that each model in `members`, the table of an `auto`, has a weight, and so is stored."""
    assert (members.groupby("member")["weight"].sum() > 0).all(), members.to_string()


def write_measurements():
    random, hours = np.random.default_rng(0), np.arange(300)
    values = np.c_[np.sin(2 * np.pi * hours / 24) + hours / 200, 50 + 4 * np.cos(2 * np.pi * hours / 12)]
    values += random.normal(0, (1.5, 6), values.shape)  # mostly noise, so that no member of auto dominates
    times = pd.date_range("2023-01-01", periods=len(hours), freq="h", name="date")
    waves = pd.DataFrame(values.round(2), times, ["load", "OT"])
    waves.to_csv("waves.csv")
    waves.set_axis(pd.Index(10 + 2 * hours, name="step")).to_csv("steps.csv")

    starts = {"late": 150, "padded": 270, "too_short": 283}
    gaps = waves.assign(
        **{name: (waves["OT"] - start / 10).where(hours >= start) for name, start in starts.items()},
        load=waves["load"].mask(np.isin(hours, [40, 41, 42, 200, 275, 276, 287, 295])),
        constant=7.0,
        stopped=waves["load"].where(hours < 220),
    ).round(2)
    gaps[:288].to_csv("gaps.csv")
    gaps[288:].assign(new=waves["load"]).to_csv("gaps-newer.csv")

    sensors = []
    for name, site in {"load": "north", "OT": "south"}.items():
        valve, flow = random.integers(0, 2, len(hours)), random.normal(5, 1, len(hours))
        level = (waves[name] + 2 * valve + np.roll(flow, HORIZON) / 2).where(hours < len(hours) - HORIZON)
        sensors.append(pd.DataFrame({"sensor": name, "site": site, "level": level, "flow": flow, "valve": valve}))
    pd.concat(sensors).round(2).to_csv("sensors.csv")


def write_demand():
    """Over two years, so that every input that needs a long history is in use."""
    random, days = np.random.default_rng(1), pd.date_range("2021-11-01", "2023-12-28", name="date")
    end = len(days) - DEMAND["horizon"]  # Christmas, a closed day, is within the horizon
    products = {  # mean demand, first index, end index
        "fast": (30, 0, end),
        "slow": (0.12, 0, end),
        "late": (8, 500, end),
        "padded": (12, end - 20, end),
        "too_short": (6, end - 5, end),
        "discontinued": (5, 560, 660),
    }
    seasonality = (1 + 0.5 * (days.dayofweek == 5)) * (1 + 0.3 * np.cos(2 * np.pi * days.dayofyear / 365))
    is_open = (days.month != 12) | (days.day != 25)
    frames = []
    for index, (product, (mean, first, last)) in enumerate(products.items()):
        promotion = (random.random(len(days)) < 0.2).astype(int)
        quantity = random.poisson(mean * seasonality * (1 + promotion) * is_open)
        columns = {"product": product, "category": "ab"[index % 2], "quantity": pd.array(quantity, "Int64")}
        frame = pd.DataFrame({**columns, "visits": random.poisson(2 * quantity + 1), "promotion": promotion}, days)
        frames += [frame[first:last], frame[end:].assign(quantity=pd.NA)]
    promotions = pd.concat(frames)
    promotions.to_csv("promotions.csv")
    sales = promotions.loc[promotions["quantity"].fillna(0) > 0, ["product", "quantity"]].sort_index(kind="stable")
    sales.to_csv("sales.csv")
    sales.loc["2023-12-10":].to_csv("short.csv")
    newer = sales.loc["2023-12-08":].shift(14, freq="D").replace({"product": {"late": "new"}})
    newer.to_csv("sales-newer.csv")


def record_pickle(name, variant):
    case = f"{name}.{variant}"
    options = build_small_options(name, "demand" if variant == "covariates" else "measurement")
    options |= VARIANT_OPTIONS.get(variant, {}) | CASE_OPTIONS.get(case, {})
    if name == "auto":
        options |= {"random_state": 0, "kind": "demand" if variant == "covariates" else "measurement"}
    elif "epochs" in options:
        options |= {"random_state": 0, "work_dir": "logs"}
    if name not in ("arima", "chronos2", "drift", "ets", "gp", "naive", "seasonal-naive"):
        options |= {"input_chunk_length": LOOKBACK, "output_chunk_length": HORIZON}
    model = zoo.create(name, **{option: value for option, value in options.items() if value is not None})
    path = f"pickles/{case}.pt"
    if variant == "unfitted":
        model.save(path)
    fit_model(model, Path(), variant)
    if name == "auto":
        check_member_weights(model.members)
    if variant != "unfitted":
        model.save(path, **({"clean": True} if variant in CLEAN_VARIANTS else {}))
    predict_frame(model, Path(), variant).to_csv(f"pickles/{case}.csv", float_format="%.8g")


def record_forecast(name, dataset):
    case, config = f"{name}.{dataset}", DATASETS[dataset]
    directory, options = Path("forecasts", case), build_small_options(name, config["kind"])
    for member, values in options.pop("member_options", {}).items():
        options |= {f"{member}.{option}": value for option, value in values.items()}
    result = zoo.forecast(f"{dataset}.csv", model=name, **config, options=options, out=directory)
    assert dataset == "short" or name in set(result.totals["method"])
    if name == "auto":
        check_member_weights(result.members)
    if Path(f"{dataset}-newer.csv").exists():
        zoo.predict(directory / "model", f"{dataset}-newer.csv", out=directory / "newer")
    if case not in REPORTED_FORECASTS:
        remove_files(directory, "details.json", "run.json")
    remove_files(directory / "newer", "*.json")


def record_benchmark_and_study():
    task = {"data": "waves.csv", "horizons": HORIZON, "lookback": LOOKBACK}
    zoo.bench("ridge,dlinear", **task, options=TRAINING, out="bench")
    Path("study").mkdir()
    search = {"search": "patch_len,stride", "trials": 3, "seeds": 2, "workers": 1}
    options = build_small_options("hybrid")
    zoo.tune("hybrid", **task, **search, options=options, out="study", storage="sqlite:///study/study.db")


def remove_files(directory, *patterns):
    for pattern in patterns:
        for path in list(directory.rglob(pattern)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()


def record_release():
    directory = Path(__file__).parent / version("darts-zoo")
    (directory / "pickles").mkdir(parents=True)
    os.chdir(directory)  # so that no absolute path is stored
    register_third_party_models()
    write_measurements()
    write_demand()
    for name, variant in list_cases(PICKLE_CASES):
        record_pickle(name, variant)
    for name, dataset in list_cases(FORECAST_CASES):
        record_forecast(name, dataset)
    record_benchmark_and_study()
    remove_files(Path(), "report.html", "results.md", "results.tex", ".*")  # these are rebuilt


if __name__ == "__main__":
    record_release()
