"""The style that terminal tables share."""

from collections.abc import Iterable

from rich import box
from rich.table import Column, Table


def build_number_table(name_header: str, number_headers: Iterable[str]) -> Table:
    """Build an empty table with the column `name_header` and right-aligned `number_headers`. Long cells wrap."""
    columns = (
        Column(name_header, overflow="fold"),
        *(Column(header, justify="right", overflow="fold") for header in number_headers),
    )
    return Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
