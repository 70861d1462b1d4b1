"""Limits on the size of a dataset, checked before its arrays are allocated."""

from zoo.io.table import Table

MAX_SERIES = 1_000_000
MAX_PERIODS = 20_000_000
MAX_CELLS = 200_000_000


def check_size_limits(table: Table, series_count: int, period_count: int, covariate_count: int = 0) -> None:
    """Raise an error for `table` if `series_count`, `period_count` or the cells with `covariate_count` are too many."""
    if series_count > MAX_SERIES:
        raise table.make_error(
            f"{series_count:,} series is past the limit of {MAX_SERIES:,}. Check --id, or split the file."
        )
    if period_count > MAX_PERIODS:
        raise table.make_error(
            f"{period_count:,} periods is past the limit of {MAX_PERIODS:,}. Choose a coarser --freq."
        )
    if series_count * period_count * (1 + covariate_count) > MAX_CELLS:
        columns = f" × {1 + covariate_count} columns" if covariate_count else ""
        size = f"{series_count:,} series × {period_count:,} periods{columns}"
        raise table.make_error(
            f"{size} is past the limit of {MAX_CELLS:,} cells. Choose a coarser --freq, or split the file."
        )
