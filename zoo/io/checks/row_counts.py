"""Count the rows that were read and skipped, and describe the skipped ones."""

import numpy as np

from zoo.io.dataset import Counts
from zoo.io.parsing.cells import to_labels
from zoo.io.records import Records
from zoo.io.table import format_names, get_source_rows


def count_rows(
    records: Records, positions: np.ndarray, last_position: int, is_demand: bool
) -> tuple[Counts, tuple[str, ...]]:
    """Count the source's rows and values.

    Args:
        records: The parsed rows.
        positions: The period index of each row; −1 for a row in an incomplete period.
        last_position: The index of the last period with a value.
        is_demand: Whether the values are demand.

    Returns:
        The counts, with `filled` and `floored` left at 0, and notes on the rows and columns that are in no series.
    """
    table, options, is_on_axis = records.table, records.options, positions >= 0
    is_missing = records.values.isna().to_numpy()
    # Empty rows are not skipped if they follow the last value (future covariates) or are gaps in a measurement.
    is_empty = is_missing.all(1) & is_on_axis & (positions <= last_position) & is_demand & (not options.across)
    annotation_rows = get_source_rows(records.skipped_rows.index)
    skipped_by_reason = {
        "notes, totals or empty series" if options.across else "notes or totals": annotation_rows,
        "in an incomplete period": table.cells.index[~is_on_axis],
        "without a value": table.cells.index[is_empty],
    }
    notes = [
        f"{len(lines):,} skipped as {reason} ({table.format_location(lines[0])}{', …' * (len(lines) > 1)})"
        for reason, lines in skipped_by_reason.items()
        if len(lines)
    ]
    if options.across and options.id and (names := to_labels(records.skipped_rows[options.id[0]]).dropna()).size:
        notes[0] += f": {format_names(list(names.unique()))}"
    if records.unused_columns:
        notes.append(f"not taken for series: {', '.join(records.unused_columns)}")
    if (trailing_count := int((positions > last_position).sum())) and not options.future and not options.across:
        notes.append(f"the last {trailing_count:,} rows have no value, so the series end before them")

    rows_skipped = sum(map(len, skipped_by_reason.values()))
    rows_read = len(table.cells) + len(records.skipped_rows) - rows_skipped
    if options.across:
        rows_read, rows_skipped = len(get_source_rows(table.cells.index)), len(annotation_rows)
    missing_count = int(is_missing.sum())
    total = float(sum(np.nansum(column) for column in records.values.to_numpy().T))
    return Counts(rows_read, rows_skipped, 0, 0, total, is_missing.size - missing_count, missing_count), tuple(notes)
