"""The data model of a report page, and its rendering to one HTML file."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2

from zoo.report.figure import THEME, Figure
from zoo.report.files import GENERATED_MARKER
from zoo.report.vega_bundle import load_vega_bundle


class Tile(NamedTuple):
    """A headline number.

    Attributes:
        value: The formatted number.
        label: The text below it.
        tone: The CSS class that colours it: "good", "bad" or "".
    """

    value: str
    label: str
    tone: str = ""


class Table(NamedTuple):
    """A table of formatted cells.

    Attributes:
        headers: The column names.
        rows: The cells of each row.
        text_columns: The headers of the left-aligned columns. The first column is always left-aligned.
        best_row: The index of the row to highlight.
    """

    headers: list[str]
    rows: list[list[str]]
    text_columns: tuple[str, ...] = ()
    best_row: int | None = None


@dataclass
class Section:
    """A titled part of a page. Its attributes are rendered in this order.

    Attributes:
        title: The heading.
        text: Paragraphs.
        warnings: Highlighted paragraphs.
        tiles: Headline numbers.
        tables: Tables.
        figures: Charts.
        series_browser: The data of the searchable list of series, which page.js renders.
        facts: Formatted values by name.
        notes: Footnotes.
        subsections: Nested sections.
    """

    title: str
    text: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tiles: list[Tile] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)
    series_browser: dict[str, Any] | None = None
    facts: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    subsections: list["Section"] = field(default_factory=list)

    def iter_figures(self) -> Iterator[Figure]:
        """Yield the figures of this section and its subsections."""
        yield from self.figures
        for subsection in self.subsections:
            yield from subsection.iter_figures()


@dataclass
class Page:
    """A complete report.

    Attributes:
        kind: The label above the title, such as "Forecast".
        title: The heading.
        subtitle: A summary of one or two sentences.
        sections: The top-level sections.
        exports: The text of additional files, by file name.
    """

    kind: str
    title: str
    subtitle: str
    sections: list[Section]
    exports: dict[str, str] = field(default_factory=dict)

    def get_figures(self) -> dict[str, Figure]:
        """Return all figures by name, in page order."""
        return {figure.name: figure for section in self.sections for figure in section.iter_figures()}

    def render_html(self) -> bytes:
        """Render the page as one self-contained HTML file."""
        assets = files("zoo.report") / "assets"
        template, style, script = ((assets / f"page.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js"))
        jinja = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
        jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        inline_assets = {"style": style, "script": script, "vega": load_vega_bundle()}
        return (
            jinja.from_string(template)
            .render(page=self, marker=GENERATED_MARKER, theme=THEME, **inline_assets)
            .encode(errors="replace")
        )
