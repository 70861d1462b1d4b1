"""Cheap maps from a channel's window to its forecast: linear ones, and one with a hidden layer."""

from collections.abc import Iterable

from zoo.spec import ModelSpec, Published, hookimpl
from zoo_linear.options import DLinearOptions, LinearOptions, LinearRegressionOptions, MLPOptions, RidgeOptions

_ZENG = "Zeng et al. 2023; the last test batch was probably dropped"
_HORIZONS = {"ili": (24, 36, 48, 60), "exchange": (96, 192, 336, 720), "etth1": (96, 192, 336, 720)}


def _published(**errors: tuple[float, ...]) -> dict[tuple[str, int], Published]:
    return {
        (dataset, horizon): Published(mse, _ZENG)
        for dataset, horizons in _HORIZONS.items()
        for horizon, mse in zip(horizons, errors[dataset], strict=True)
    }


@hookimpl
def zoo_models() -> Iterable[ModelSpec]:
    yield ModelSpec(
        "linear",
        "One linear map from the look-back to the horizon.",
        "zoo_linear.networks:Linear",
        LinearOptions,
        published=_published(
            ili=(1.947, 2.182, 2.256, 2.390), exchange=(0.082, 0.167, 0.328, 0.964), etth1=(0.375, 0.418, 0.479, 0.624)
        ),
    )
    yield ModelSpec(
        "nlinear",
        "NLinear: a linear map of the differences from the newest value.",
        "zoo_linear.networks:NLinear",
        LinearOptions,
        published=_published(
            ili=(1.683, 1.703, 1.719, 1.819), exchange=(0.089, 0.180, 0.331, 1.033), etth1=(0.374, 0.408, 0.429, 0.440)
        ),
    )
    yield ModelSpec(
        "dlinear",
        "DLinear: one linear map of the trend, and one of the rest.",
        "zoo_linear.networks:DLinear",
        DLinearOptions,
        published=_published(
            ili=(2.215, 1.963, 2.130, 2.368), exchange=(0.081, 0.157, 0.305, 0.643), etth1=(0.375, 0.405, 0.439, 0.472)
        ),
    )
    yield ModelSpec(
        "context-mlp", "One hidden layer that knows the channel and the time of day.", "zoo_linear.mlp:MLP", MLPOptions
    )
    yield ModelSpec(
        "ridge", "Ridge regression on every centred window, in closed form.", "zoo_linear.ridge:Ridge", RidgeOptions
    )
    yield ModelSpec(
        "linear-regression",
        "Ridge regression on lags and covariates.",
        "zoo_linear.regression:LinearRegression",
        LinearRegressionOptions,
        pickle_migration="zoo_linear.regression:extract_pickled_state",
    )
