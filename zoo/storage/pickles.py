"""Darts pickles of releases up to 0.3, which name classes that no longer exist. Old names hold only during a load."""

import pickle
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from types import ModuleType
from typing import Any, BinaryIO

import numpy as np
from darts.utils.serialization import get_safe_globals, safe_globals
from darts.utils.serialization.base import RestrictedUnpickler

from zoo.errors import InputError
from zoo.registry import registry
from zoo.storage.saved_model_migrations import migrate_model_state

CLASSES_MODULE = "zoo.adapters.classes"
"""Where a pickle of today finds its class."""
_OLD_CLASSES_MODULE = "zoo.bridge.classes"
_DARTS_ATTRIBUTES = (
    *("training_series", "past_covariate_series", "future_covariate_series", "static_covariates"),
    *(f"_{verb}_{kind}_covariates" for verb in ("uses", "expect") for kind in ("past", "future", "static")),
    *("encoders", "_fit_called"),
)
_alias_lock = threading.RLock()


@contextmanager
def allow_old_network_name(cls: type) -> Iterator[None]:
    """Within it, Darts finds the class `cls` of a network under its old name too. Its attributes are unchanged."""
    alias = ModuleType(_OLD_CLASSES_MODULE)
    vars(alias)[cls.__name__] = cls
    with _alias_lock, safe_globals([(cls, f"{_OLD_CLASSES_MODULE}.{cls.__name__}")]):
        sys.modules[_OLD_CLASSES_MODULE] = alias
        try:
            yield
        finally:
            sys.modules.pop(_OLD_CLASSES_MODULE, None)


def load_adapter(file: BinaryIO, cls: Any, trusted: bool) -> Any:
    """The model in `file`, of any release, as the adapter class `cls`. Unless `trusted`, under Darts' allow-list."""
    loaded = _Unpickler(file, trusted).load()
    if not isinstance(loaded, _OldModel):
        return loaded
    try:
        return _migrate(vars(loaded), cls)
    except (KeyError, AttributeError, InputError) as error:
        raise InputError(f"The file does not hold a {cls.spec_name} model: {error}") from error


class _OldModel:
    """Receives the attributes of a model of an old class."""


class _Unpickler(RestrictedUnpickler):
    def __init__(self, file: BinaryIO, trusted: bool) -> None:
        named = (
            item if isinstance(item, tuple) else (item, f"{item.__module__}.{item.__qualname__}")
            for item in get_safe_globals()
        )
        super().__init__(file, extra_user_globals={name: item for item, name in named})
        self.trusted, self.is_at_root = trusted, True

    def find_class(self, module: str, name: str) -> Any:
        """The first class that a pickle names is that of the model."""
        is_root, self.is_at_root = self.is_at_root, False
        if is_root and module != CLASSES_MODULE:
            return _OldModel
        return pickle.Unpickler.find_class(self, module, name) if self.trusted else super().find_class(module, name)


def _migrate(attributes: dict[str, Any], cls: Any) -> Any:
    adapter = cls(**{**attributes["_model_params"], **attributes.get("option_values", {})})
    if attributes["_fit_called"]:
        adapter.model.restore_state(_extract_state(attributes, registry().get(cls.spec_name).pickle_migration))
    vars(adapter).update({name: attributes[name] for name in _DARTS_ATTRIBUTES})
    return adapter


def _extract_state(attributes: dict[str, Any], migration: str | None) -> dict[str, np.ndarray]:
    """What the old bases held is known here; what a plugin's own class held, by its `migration`."""
    own_state = resolve_name(migration)(attributes) if migration else None
    if "input_dim" not in attributes:
        return attributes.get("learnt", {}) if own_state is None else own_state
    widths = [attributes["input_dim"][kind] or 0 for kind in ("target", "past", "future")]
    state = {"layout": np.array([attributes["season"], *widths, *(attributes["_static_covariates_shape"] or (0, 0))])}
    if "anchored" in attributes:
        state["anchored"] = np.array([attributes["anchored"]])
    return migrate_model_state(state | (attributes["model"] if own_state is None else own_state))
