"""Reject files that overlap in time, whose sales would be counted twice."""

from itertools import combinations

import pandas as pd

from zoo.io.records import Records


def check_file_overlap(records: Records, row_keys: pd.Series) -> None:
    """Raise if two files have rows for the same series and time.

    Transaction files may share the single time at their boundary, if their rows for it differ.

    Args:
        records: The rows of all files.
        row_keys: An integer per row that encodes its series and time.
    """
    if len(records.table.sources) == 1:
        return
    keys_by_file = [keys for _, keys in row_keys.groupby(records.table.source_indices.to_numpy())]
    for earlier_keys, later_keys in combinations(keys_by_file, 2):
        shared_keys = later_keys[later_keys.isin(earlier_keys)]
        if len(shared_keys) and (
            records.times[shared_keys.index].nunique() > 1
            or (earlier_keys.is_unique and later_keys.is_unique)
            or _have_same_shared_rows(records, earlier_keys, shared_keys)
        ):
            earlier_location = records.table.format_location((earlier_keys == shared_keys.iloc[0]).idxmax())
            raise records.table.make_error(
                f"the files overlap, as {earlier_location} has the same series and time. Trim one.",
                shared_keys.index[0],
            )


def _have_same_shared_rows(records: Records, earlier_keys: pd.Series, shared_keys: pd.Series) -> bool:
    """Return whether two files have the same row counts and sums for `shared_keys`."""
    overlaps = earlier_keys[earlier_keys.isin(shared_keys)], shared_keys
    earlier_totals, later_totals = (
        records.values.loc[keys.index].groupby(keys).agg(["sum", "size"]) for keys in overlaps
    )
    return bool(earlier_totals.equals(later_totals))
