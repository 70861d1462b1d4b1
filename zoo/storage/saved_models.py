"""The files of `model/`: readable settings, and arrays in safetensors. Loading runs no code from them.

`model.json` names the arrays' file by its digest and is replaced last, so a directory always holds one whole model.
A record's arrays are stored as "section.key", and so are its long lists of text, as the bytes of their JSON.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors.numpy

from zoo.errors import InputError
from zoo.io.output import lock_directory, read_json, write_files
from zoo.storage.saved_model_migrations import migrate_format_1
from zoo.storage.saved_model_schema import FORMAT, ModelRecord

SETTINGS_FILE = "model.json"
_KIND = "zoo model"
_TEXT_ARRAYS = ("encoding.ids", "encoding.levels", "history.ids")


def encode_model(record: ModelRecord) -> dict[str, bytes]:
    """The files of `record` by name, in the order in which they must be written."""
    sections: dict[str, Any] = {name: dict(part) if isinstance(part, dict) else part for name, part in record.items()}
    arrays = {}
    for section, fields in sections.items():
        for key in list(fields) if isinstance(fields, dict) else ():
            if (name := f"{section}.{key}") in _TEXT_ARRAYS:
                arrays[name] = np.frombuffer(json.dumps(fields.pop(key)).encode(), np.uint8)
            elif section == "state" or isinstance(fields[key], np.ndarray):
                arrays[name] = np.asarray(fields.pop(key), order="C")
    content = safetensors.numpy.save(arrays)
    arrays_file = _name_arrays_file(content)
    settings = json.loads(json.dumps({"format": FORMAT, "kind": _KIND, "arrays": arrays_file, **sections}))
    text = json.dumps({**settings, "digest": _compute_digest(settings)}, indent=1)
    return {arrays_file: content, SETTINGS_FILE: f"{text}\n".encode()}


def write_model(directory: Path, record: ModelRecord) -> None:
    """Save `record` in `directory`, in place of any model there. Refuses to replace another program's file."""
    path = directory / SETTINGS_FILE
    if path.exists() and read_json(path).get("kind") != _KIND:
        raise InputError(f"{path} was not written by zoo, and would be replaced. Choose another directory.")
    files = encode_model(record)
    with lock_directory(directory):
        write_files({directory / name: content for name, content in files.items()})
        remove_stale_arrays(directory)


def remove_stale_arrays(directory: Path) -> None:
    """Delete the arrays in `directory` that its model does not name, and those of a save that was killed."""
    current = read_json(directory / SETTINGS_FILE).get("arrays")
    for pattern in (f"arrays-{'?' * 16}.safetensors", ".arrays-*.safetensors.partial"):
        for path in directory.glob(pattern):
            if path.name != current:
                path.unlink()


def read_settings(path: Path) -> tuple[Path, dict[str, Any]]:
    """A model's directory and its unverified settings. `path` is that directory, or the output directory above it."""
    directory = path / "model" if (path / "model" / SETTINGS_FILE).is_file() else path
    settings = read_json(directory / SETTINGS_FILE)
    if settings.get("kind") != _KIND:
        raise InputError(f"{directory} is not a saved model: {SETTINGS_FILE} is missing or damaged.")
    if (version := settings.get("format")) not in (1, FORMAT):
        raise InputError(f"{directory} has format {version}, but this darts-zoo reads up to {FORMAT}. Upgrade it.")
    return directory, settings


def get_required_packages(settings: dict[str, Any]) -> dict[str, str]:
    """By the name of the model in `settings` of any format, and of each of its members, the package that had it."""
    members = {member["member"]: member["package"] for member in settings.get("members", ())}
    return {settings["plan"]["model"]: settings["package"], **members}


def read_model(directory: Path, settings: dict[str, Any]) -> ModelRecord:
    """Verify the `settings` and the arrays of the model in `directory`, and migrate them if they are of format 1."""
    is_format_1 = settings["format"] == 1
    # The first models of format 1 have no digest.
    if ("digest" in settings or not is_format_1) and settings.get("digest") != _compute_digest(settings):
        raise InputError(f"{directory} is damaged: its {SETTINGS_FILE} was altered after it was saved.")
    arrays = _read_arrays(directory / Path(str(settings.get("arrays"))).name)
    if is_format_1:
        return migrate_format_1(settings, arrays)
    record = {name: part for name, part in settings.items() if name in ModelRecord.__annotations__}
    for name, array in arrays.items():
        section, _, key = name.partition(".")
        record[section] = {**record[section], key: json.loads(array.tobytes()) if name in _TEXT_ARRAYS else array}
    return cast(ModelRecord, record)


def _read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if _name_arrays_file(content) != path.name:
        raise InputError(f"{path} is truncated or altered.")
    return safetensors.numpy.load(content)


def _compute_digest(settings: dict[str, Any]) -> str:
    """Of the content, so that line endings and indentation may change."""
    content = {key: value for key, value in settings.items() if key != "digest"}
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def _name_arrays_file(content: bytes) -> str:
    return f"arrays-{hashlib.sha256(content).hexdigest()[:16]}.safetensors"
