"""Checks that a stored study can be resumed, and restores the defaults and the space that it started with."""

import logging
from collections.abc import Container
from typing import Any

from zoo.errors import InputError
from zoo.storage.studies import SUBJECT_KEYS, StudyRecord, decode_study_record, encode_study_record, parse_dimension
from zoo.tuning.config import TuningConfig
from zoo.tuning.search_space import Params, SearchSpace, format_params

log = logging.getLogger("zoo")
_ADVICE = "Choose another --out or --study."


def build_study_record(search_space: SearchSpace, config: TuningConfig, fingerprint: str) -> StudyRecord:
    """Describe a study of `search_space` under `config`, on the dataset with `fingerprint`."""
    spec = search_space.spec
    options = {name: value for name, value in search_space.fixed_params.items() if name != "lookback"}
    record = StudyRecord(
        protocol=config.protocol,
        model=spec.name,
        horizon=search_space.task.horizon,
        fingerprint=fingerprint,
        top=config.top,
        preset=config.preset,
        holidays=config.holidays,
        folds=config.folds,
        seed=config.seed,
        setting=config.setting,
        metric=config.objective_metric,
        lookback=search_space.defaults["lookback"],
        fixed_options=spec.configure(options, config.preset).model_dump(mode="json", include=set(options)),
        space={name: str(dimension) for name, dimension in search_space.dimensions.items()},
        defaults=search_space.defaults,
        declared_space={name: str(dimension) for name, dimension in search_space.declared_space.items()},
    )
    return decode_study_record(encode_study_record(record), spec.name)  # so that it compares equal to a stored one


def restore_search_space(
    study_name: str,
    encoded_record: dict[str, Any] | None,
    search_space: SearchSpace,
    config: TuningConfig,
    fingerprint: str,
) -> SearchSpace:
    """Return the search space with the study's original defaults and ranges, which an upgrade may have changed.

    Args:
        study_name: Named in messages.
        encoded_record: The record in the study's user attributes, or None if it has none.
        search_space: Built from `config` and the installed model.
        config: The current command's configuration.
        fingerprint: The current dataset's fingerprint.

    Raises:
        InputError: If new trials would not be comparable with the stored ones.
    """
    if encoded_record is None:
        raise InputError(f"The study {study_name!r} was not made by zoo tune. {_ADVICE}")
    stored = decode_study_record(encoded_record, study_name)
    current = build_study_record(search_space, config, fingerprint)
    try:
        restorable_fields = ["space"] if "lookback" in search_space.fixed_params else ["space", "lookback"]
        _require_same_subject(stored, current, ignored_fields=restorable_fields)
        if stored.declared_space != current.declared_space:
            config = _restore_ranges(config, stored.space, search_space.fixed_params)
        search_space = _restore_defaults(search_space, config, stored.defaults)
        _require_same_subject(stored, build_study_record(search_space, config, fingerprint))
    except InputError as error:
        raise InputError(f"The study {study_name!r} cannot be resumed: {error} {_ADVICE}") from None
    if restored := search_space.restored_defaults:
        log.info(f"The study {study_name!r} keeps the defaults that it began with: {format_params(restored)}")
    return search_space


def _restore_ranges(config: TuningConfig, stored_space: dict[str, str], fixed_params: Params) -> TuningConfig:
    """Add the stored ranges to `config`. The user's ranges take precedence."""
    ranges = {name: parse_dimension(text) for name, text in stored_space.items() if name not in fixed_params}
    ranges |= config.space
    return config.model_copy(update={"space": ranges, "search": config.search or tuple(ranges)})


def _restore_defaults(search_space: SearchSpace, config: TuningConfig, stored_defaults: Params) -> SearchSpace:
    """Restore one changed default at a time, so that an option derived from another stays derived."""
    lookback = stored_defaults["lookback"]
    options = {name: value for name, value in stored_defaults.items() if name != "lookback"}
    original = {"lookback": lookback, **search_space.spec.configure(options).effective(lookback)}
    restored: Params = {}
    while True:
        search_space = SearchSpace.from_config(search_space.task, config, restored)
        defaults = search_space.defaults
        changed_names = (name for name in original if name not in restored and defaults.get(name) != original[name])
        if (name := next(changed_names, None)) is None:
            return search_space
        restored = {**restored, name: original[name]}


def _require_same_subject(stored: StudyRecord, current: StudyRecord, ignored_fields: Container[str] = ()) -> None:
    old_values, new_values = stored._asdict(), current._asdict()
    for field in SUBJECT_KEYS:
        if field not in ignored_fields and old_values[field] != new_values[field]:
            raise InputError(f"{_describe_change(field, old_values[field], new_values[field])}.")


def _describe_change(field: str, old: Any, new: Any) -> str:
    if field == "fingerprint":
        return f"it was run on other data, or on another reading of it (fingerprint {old!s:.8}, now {new:.8})"
    if isinstance(old, dict) and isinstance(new, dict):  # show only the entries that differ
        names = [name for name in {**old, **new} if old.get(name, ...) != new.get(name, ...)]
        old, new = (
            "; ".join(f"{name} = {entries[name]}" if name in entries else f"without {name}" for name in names)
            for entries in (old, new)
        )
    return f"its {SUBJECT_KEYS[field]} was {old}, and is now {new}"
