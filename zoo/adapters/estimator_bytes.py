"""Fitted scikit-learn estimators as bytes, through skops rather than pickle."""

from pkgutil import resolve_name
from typing import Any

import numpy as np

from zoo.errors import InputError

_LIBRARIES = (
    "sklearn.",
    "lightgbm.",
    "xgboost.",
    "catboost.",
    "darts.",
    "numpy.dtype",
    "numpy.random.",
    "collections.",
)


def dump_estimator(estimator: object) -> np.ndarray:
    """The fitted `estimator` as an array of bytes."""
    import skops.io  # takes a second

    return np.frombuffer(skops.io.dumps(estimator), np.uint8)


def load_estimator(content: np.ndarray, own_class: type) -> Any:
    """From `content`, admitting only the classes of the usual libraries and of the package of `own_class`."""
    import skops.io

    data, prefixes = content.tobytes(), (*_LIBRARIES, own_class.__module__.partition(".")[0] + ".")
    type_names = skops.io.get_untrusted_types(data=data)
    for name in type_names:
        if not (name.startswith(prefixes) and _is_defined_in(resolve_name(name), prefixes)):
            raise InputError(f"The saved estimator holds {name}, which is not a class that the zoo trusts.")
    return skops.io.loads(data, trusted=type_names)


def _is_defined_in(resolved: object, prefixes: tuple[str, ...]) -> bool:
    return isinstance(resolved, type) and f"{resolved.__module__}.{resolved.__name__}".startswith(prefixes)
