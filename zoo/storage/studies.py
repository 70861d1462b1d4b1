"""The schema of what `zoo tune` stores in the user attributes of an Optuna study and of its trials."""

import json
import re
from typing import Any, NamedTuple

from zoo.errors import InputError

FORMAT = 1

RECORD_ATTR = "zoo"
"""Study attribute: the encoded `StudyRecord`."""
WINNER_ATTR = "winner"
"""Study attribute: the number of the winning trial."""
FINALISTS_ATTR = "finalists"
"""Study attribute: the rows of `finalists.csv`."""
REEVALUATIONS_ATTR = "rechecks"
"""Study attribute: the finalists' errors, by `format_reevaluation_key`."""
CRASH_COUNT_ATTR = "deaths"
"""Trial attribute: how many processes died while running it. Only trials that `zoo tune` manages have it."""

SUBJECT_KEYS = {
    "protocol": "protocol",
    "model": "model",
    "horizon": "horizon",
    "fingerprint": "data's fingerprint",
    "top": "top",
    "preset": "preset",
    "holidays": "holidays",
    "folds": "folds",
    "seed": "seed",
    "setting": "setting",
    "metric": "metric",
    "lookback": "look-back",
    "fixed_options": "--set",
    "space": "space",
}
"""The stored key of each field of `StudyRecord` that must be unchanged for a study to resume."""

_RANGE_PATTERN = re.compile(
    r"(?P<low>\S+) to (?P<high>[^,]+)(?P<log>, log)?(, step (?P<step>[^,]+))?"
    r"(, at most (?P<at_most>\w+))?(, at least lookback/(?P<divisor>\S+))?"
)


class StudyRecord(NamedTuple):
    """Everything that the values of a study's trials depend on. Undocumented fields hold the flag of that name.

    Attributes:
        fingerprint: The dataset's fingerprint.
        lookback: The look-back of the default trial.
        fixed_options: The validated values of the options that the user set.
        space: The searched dimensions by option name, as text that `parse_dimension` reads.
        defaults: The value of every option, and of `lookback`, in the default trial.
        declared_space: The dimensions that the model declared, as text. None in the earliest studies of format 1.
    """

    protocol: str
    model: str
    horizon: int
    fingerprint: str
    top: int | None
    preset: str
    holidays: str | None
    folds: int
    seed: int
    setting: str
    metric: str
    lookback: int
    fixed_options: dict[str, Any]
    space: dict[str, str]
    defaults: dict[str, Any]
    declared_space: dict[str, str] | None


def encode_study_record(record: StudyRecord) -> dict[str, Any]:
    """Return the value of `RECORD_ATTR` for `record`, normalised to JSON types as a database would return it."""
    values = record._asdict()
    subject = {key: values[field] for field, key in SUBJECT_KEYS.items()}
    stored = {"format": FORMAT, "subject": subject, "usual": record.defaults, "declared": record.declared_space}
    return json.loads(json.dumps(stored))


def decode_study_record(stored: dict[str, Any], study_name: str) -> StudyRecord:
    """Decode `stored`, the value of `RECORD_ATTR`. An unknown format raises an `InputError` that names `study_name`."""
    if stored["format"] != FORMAT:
        raise InputError(f"The study {study_name!r} was made by a newer darts-zoo. Upgrade, or choose another --study.")
    subject = {field: stored["subject"].get(key) for field, key in SUBJECT_KEYS.items()}
    return StudyRecord(**subject, defaults=stored["usual"], declared_space=stored.get("declared"))


def parse_dimension(text: str) -> list[str] | dict[str, Any]:
    """Parse the `text` of a stored dimension into its config-file form: a list of choices, or a range's table."""
    if not (match := _RANGE_PATTERN.fullmatch(text)):
        return text.split(" | ")
    fields = {key: match[key] for key in ("low", "high", "step", "at_most")}
    return {**fields, "log": bool(match["log"]), "least_share": 1 / float(match["divisor"] or "inf")}


def format_reevaluation_key(trial_number: int, seed: int, split: str) -> str:
    """Return the key in `REEVALUATIONS_ATTR` of the error of `trial_number` with `seed` on `split`."""
    return f"trial {trial_number}, seed {seed}, {split}"
