"""Infer whether the series are demand or measurements."""

import numpy as np

from zoo.config.reading import Kind
from zoo.io.inference.column_roles import QUANTITY_WORDS
from zoo.io.parsing.patterns import split_header_words
from zoo.io.records import Records

_MAX_AMBIGUOUS_MINIMUM = 500
"""Integer series whose minimum is below this could be demand that omits its zero rows."""


def infer_kind(records: Records, duplicate_fraction: float, default_kind: Kind | None) -> Kind:
    """Infer the kind. Demand is additive, non-negative, and zero where it has no row; a measurement is none of these.

    Args:
        records: The parsed rows.
        duplicate_fraction: The fraction of rows with the same series and time as an earlier row.
        default_kind: The kind of a table with one row per series and time; None infers it from the values.
    """
    values = records.values.to_numpy()
    observed = values[~np.isnan(values)]
    has_quantity_headers = all(split_header_words(name) & QUANTITY_WORDS for name in records.values)
    is_integer = bool((observed % 1 == 0).all())
    if records.options.count or (has_quantity_headers and (duplicate_fraction or default_kind is None)):
        return "demand"
    if records.ids is not None and is_integer and duplicate_fraction > 0.2:  # transactions
        return "demand"
    if default_kind:
        return default_kind
    if duplicate_fraction or observed.min(initial=0) < 0:
        return "measurement"
    has_zeros = (observed == 0).sum() >= max(3, 0.02 * len(observed))
    if has_zeros and (is_integer or not _has_interior_gaps(records)):
        return "demand"
    has_small_counts = is_integer and records.ids is not None and observed.min(initial=np.inf) < _MAX_AMBIGUOUS_MINIMUM
    if (has_zeros or has_small_counts) and _has_interior_gaps(records):
        raise records.table.make_error(
            "some periods have no value. Are they zeros (--kind demand) or gaps (--kind measurement)?"
        )
    return "measurement"


def _has_interior_gaps(records: Records) -> bool:
    """Return whether any series lacks a value, between its first and its last, at a time that the table has."""
    ranks = records.times.rank(method="dense")
    for _, column in records.values.items():
        observed_ranks = ranks[column.notna()]
        ranks_by_series = observed_ranks.groupby(
            0 * observed_ranks if records.ids is None else records.ids, observed=True
        )
        if (ranks_by_series.max() - ranks_by_series.min() + 1 > ranks_by_series.size()).any():
            return True
    return False
