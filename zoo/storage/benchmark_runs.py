"""The schema of `runs/`, where `zoo bench` stores one JSON file per successful run, named by a hash of its identity."""

import hashlib
import json
from pathlib import Path
from typing import Any, TypedDict

from zoo.io.output import encode_json, read_json, write_files

FORMAT = 1
RUNS_DIRECTORY = "runs"


class RunIdentity(TypedDict):
    """Everything that a run's result depends on, by stored key. Undocumented keys hold the flag of that name.

    Attributes:
        fingerprint: The dataset's fingerprint.
        rows: The row indices at which the protocol splits the dataset.
        package: The name of the distribution that provides the model.
        options: The value of every option of the model.
        device: The resolved device, cpu or cuda.
        versions: The versions of Python and of the main libraries.
        code: A digest of the source of each package that defines the model or its options.
        inputs: Digests of model classes that are in no package, and of files that the options name.
    """

    fingerprint: str
    rows: list[int]
    holidays: str | None
    setting: str
    protocol: str
    split: str
    model: str
    package: str
    options: dict[str, Any]
    horizon: int
    lookback: int
    seed: int
    device: str
    versions: dict[str, str]
    code: dict[str, str]
    inputs: list[str]


def get_run_filename(identity: RunIdentity) -> str:
    """Return the name of the file in `RUNS_DIRECTORY` for the run with `identity`."""
    return f"{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:24]}.json"


def read_run_outcome(output_directory: Path, identity: RunIdentity) -> dict[str, Any] | None:
    """Return the outcome stored for `identity` in `output_directory`, or None if its file is absent or damaged."""
    stored = read_json(_get_run_path(output_directory, identity))
    return stored.get("outcome") if stored.get("identity") == identity else None


def write_run_outcome(output_directory: Path, identity: RunIdentity, outcome: dict[str, Any]) -> None:
    """Atomically store `outcome`, the scores and status of the run with `identity`, in `output_directory`."""
    content = encode_json({"format": FORMAT, "identity": identity, "outcome": outcome})
    write_files({_get_run_path(output_directory, identity): content})


def _get_run_path(output_directory: Path, identity: RunIdentity) -> Path:
    return output_directory / RUNS_DIRECTORY / get_run_filename(identity)
