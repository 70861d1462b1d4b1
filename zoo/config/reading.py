"""The options of reading a table. Imports no heavy library."""

from typing import Annotated, Any, Literal

from pydantic import PositiveInt

from zoo.config.base import BaseConfig, UnsplitStrings, normalize_case
from zoo.config.flag import Flag

Kind = Literal["demand", "measurement"]
_Columns = Annotated[UnsplitStrings, Flag("COL,...", list[str])]


class ReadOptions(BaseConfig):
    """How to read a table. An option that is not set is inferred from the data."""

    time: Annotated[str | None, Flag("COL")] = None
    """The column of dates."""
    id: _Columns = ()
    """The columns that name a series, such as store and product."""
    value: _Columns = ()
    """The columns to forecast."""
    count: Annotated[bool, Flag()] = False
    """Each row is one unit."""
    static: _Columns = ()
    """Attributes of a series, such as its category."""
    past: _Columns = ()
    """Inputs that are known only afterwards."""
    future: _Columns = ()
    """Inputs that are known in advance, such as a price."""
    freq: Annotated[str | None, Flag("D|W|MS|...")] = None
    """The periods to sum demand into, or to average measurements over."""
    top: Annotated[PositiveInt | None, Flag("N")] = None
    """Keep the N series with the largest sums."""
    kind: Annotated[Kind | None, normalize_case(str.lower), Flag()] = None
    """Demand adds up, and a period without rows is 0."""
    timezone: Annotated[str | None, Flag("TZ")] = None
    """The zone of the times, such as Europe/Berlin. Times with an offset are moved to it."""
    missing: Annotated[UnsplitStrings, Flag("TOKEN", list[str])] = ()
    """A cell that marks a gap, such as -9999."""
    date_order: Annotated[Literal["dmy", "mdy", "ymd"] | None, normalize_case(str.lower), Flag()] = None
    """Settles dates such as 01/02/2024."""
    decimal: Annotated[Literal[".", ","] | None, Flag()] = None
    """Settles numbers such as 1,234."""
    sheet: Annotated[str | None, Flag("NAME")] = None
    """The sheet of a workbook."""
    across: Annotated[bool | None, Flag()] = None
    """The periods are column headers."""

    def to_read_options(self, **changes: Any) -> "ReadOptions":
        """Return only the fields of `ReadOptions`, with `changes` applied."""
        return ReadOptions(**{**self.model_dump(include=set(ReadOptions.model_fields)), **changes})
