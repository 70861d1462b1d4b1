"""A table's results.csv: the rows of `zoo bench`, each with its key in the table."""

import hashlib
from contextlib import contextmanager

import pandas as pd
from filelock import FileLock, Timeout

from zoo.io.output import write_files

KEY_COLUMNS = ["row", "changes", "data", "horizon", "part", "seed", "split"]
_METRIC_COLUMNS = ["mse", "mae", "fit_seconds", "predict_seconds"]


class ResultStore:
    """The results.csv in `directory`, which concurrent commands may share."""

    def __init__(self, directory):
        self.path, self.lock_directory = directory / "results.csv", directory / ".locks"

    def read_results(self):
        if not self.path.exists():
            return pd.DataFrame(columns=[*KEY_COLUMNS, *_METRIC_COLUMNS])
        return pd.read_csv(self.path, dtype={"changes": "str"}).fillna({"changes": ""})

    def has_result(self, key):
        """Return whether the run with `key` is stored."""
        return _match_key(self.read_results(), key).any()

    def save_result(self, key, outcome):
        """ResultStore `outcome`, a value by column, in place of any earlier result with `key`."""
        with FileLock(self.lock_directory / "file"):
            stored = self.read_results()
            other_rows = stored[~_match_key(stored, key)].to_dict("records")
            results = pd.DataFrame([*other_rows, {**key, **outcome, **key}]).sort_values(KEY_COLUMNS)
            write_files({self.path: results.to_csv(index=False, float_format="%.10g", lineterminator="\n").encode()})

    @contextmanager
    def lock_run(self, key):
        """Lock the run with `key` without blocking. Yields False if another command holds the lock."""
        self.lock_directory.mkdir(parents=True, exist_ok=True)
        digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
        try:
            lock = FileLock(self.lock_directory / digest).acquire(blocking=False)
        except Timeout:
            yield False
        else:
            with lock:
                yield True


def _match_key(results, key):
    return (results[KEY_COLUMNS] == pd.Series(key)[KEY_COLUMNS]).all(axis=1)
