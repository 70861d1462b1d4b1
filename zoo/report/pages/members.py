"""The members of an ensemble, and their weights."""

import math
from typing import Any

from zoo.report.formatting import format_amount, format_percent
from zoo.report.page import Section, Table

_INTRODUCTION = (
    "Each member was fitted without the newest periods and then forecast them. The forecast is the weighted mean of "
    "theirs. A lower validation error is better; it has no unit, and only compares the members."
)


def build_members_section(title: str, members: list[dict[str, Any]]) -> Section | None:
    """Build the section `title` with a row for each of `members`, by weight; None if there are none."""
    rows = [
        [
            member["member"] + (f" ({member['variant']})" if member["variant"] else ""),
            str(member["lookback"] or "–"),
            format_percent(member["weight"]) if member["weight"] else "–",
            format_amount(math.nan if member["validation_error"] is None else member["validation_error"]),
            f"{member['seconds']:.1f}",
            member["note"],
        ]
        for member in sorted(members, key=lambda member: -member["weight"])
    ]
    headers = ["member", "look-back", "weight", "validation error", "seconds", "note"]
    return Section(title, [_INTRODUCTION], tables=[Table(headers, rows, text_columns=("note",))]) if rows else None
