"""Published test errors, at each dataset's four usual horizons."""

from zoo.spec import Published

_DROPPED = "; the last test batch was probably dropped"
_ZENG = f"Zeng et al. 2023, at the paper's look-back{_DROPPED}"
_SCRAMBLED = f"{_ZENG}, and that code mixed up heads and time"
_LIU = f"Liu et al. 2022 (Non-stationary Transformers), at the paper's look-back{_DROPPED}"
_INVERTED = f"Liu et al. 2024 (iTransformer), second-hand, at look-back 96{_DROPPED}"
_DUET = "Qiu et al. 2025 (DUET), a rerun on every window at the best of several look-backs"

_MSE = {
    "informer": {
        "ili": (_SCRAMBLED, 5.764, 4.755, 4.763, 5.264),
        "exchange": (_SCRAMBLED, 0.847, 1.204, 1.672, 2.478),
        "etth1": (_SCRAMBLED, 0.865, 1.008, 1.107, 1.181),
    },
    "autoformer": {
        "ili": (_ZENG, 3.483, 3.103, 2.669, 2.770),
        "exchange": (_ZENG, 0.197, 0.300, 0.509, 1.447),
        "etth1": (_ZENG, 0.449, 0.500, 0.521, 0.514),
    },
    "pyraformer": {
        "ili": (_LIU, 5.800, 6.043, 6.213, 6.531),
        "exchange": (_LIU, 0.852, 0.993, 1.240, 1.711),
        "etth1": (_ZENG, 0.664, 0.790, 0.891, 0.963),
    },
    "crossformer": {
        "ili": ("Zhang and Yan 2023, second-hand, at look-backs 48 and 60", 3.041, 3.406, 3.459, 3.640),
        "exchange": (_DUET, 0.088, 0.157, 0.332, 0.980),
        "etth1": (_INVERTED, 0.423, 0.471, 0.570, 0.653),
    },
    "nonstationary-transformer": {
        "ili": (_LIU, 2.294, 1.825, 2.010, 2.178),
        "exchange": (_LIU, 0.111, 0.219, 0.421, 1.092),
        "etth1": (_INVERTED, 0.513, 0.534, 0.588, 0.643),
    },
    "card": {
        "etth1": ("Wang et al. 2024, at look-back 96; the last test batch was dropped", 0.383, 0.435, 0.479, 0.471)
    },
    "itransformer": {
        "ili": (_DUET, 1.783, 1.746, 1.716, 2.183),
        "exchange": (_DUET, 0.086, 0.177, 0.331, 0.846),
        "etth1": (_INVERTED, 0.386, 0.441, 0.487, 0.503),
    },
}


def get_published_errors(model: str) -> dict[tuple[str, int], Published]:
    """Return the published errors of `model`, by dataset and horizon."""
    return {
        (dataset, horizon): Published(mse, source)
        for dataset, (source, *errors) in _MSE.get(model, {}).items()
        for horizon, mse in zip((24, 36, 48, 60) if dataset == "ili" else (96, 192, 336, 720), errors, strict=True)
    }
