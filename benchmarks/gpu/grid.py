"""The published-size hybrid on the thesis's grid."""

from functools import partial

import zoo

_HORIZONS = {"ili": (24, 32, 48, 64), "exchange": (96, 192, 336, 720)}
_COLUMNS = ["lookback", "windows", "mse", "mae", "published_mse", "parameters", "fit_seconds", "predict_seconds"]


def _evaluate_hybrid(dataset, horizon, device):
    options = {"hybrid.precision": "tensorfloat32", "hybrid.cuda_graphs": True}
    results = zoo.bench("hybrid", dataset, horizons=horizon, preset="paper", options=options, device=device)
    row = results[results["model"] == "hybrid"].iloc[0]
    if row["status"] != "ok":
        raise RuntimeError(row["error"])
    return row[_COLUMNS].astype(float).to_dict()


def list_measurements(device):
    """Return, by row name, a function that trains and tests one cell of the grid on `device`."""
    return {
        f"{dataset}-{horizon}": partial(_evaluate_hybrid, dataset, horizon, device)
        for dataset, horizons in _HORIZONS.items()
        for horizon in horizons
    }
