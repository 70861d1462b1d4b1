"""A figure is one Vega-Lite specification, rendered by the browser in a report and by vl-convert as an image."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from zoo.io.output import write_files
from zoo.report.manifest import require_image_format

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x1f\ufffe\uffff]")
TEXT_COLOUR, DARK_GREY, BLUE, ORANGE, GREEN, LIGHT_GREY = (
    "#1c2430",
    "#5b6675",
    "#2563c9",
    "#d9730d",
    "#13865c",
    "#a3acb9",
)
LIGHT_BLUE = "#8fb4ee"
PALETTE = [BLUE, ORANGE, GREEN, "#b2449b", "#7c5cd6", "#0e9bb5", "#b59a00", "#cf3f45", "#7a5a3a", "#2b3a67"]

THEME = {
    "font": "system-ui, Helvetica, Arial, 'Liberation Sans', sans-serif",
    "background": "white",
    "view": {"stroke": None},
    "axis": {
        **{"labelColor": DARK_GREY, "labelFontSize": 11, "labelLimit": 150, "labelPadding": 5},
        **{"titleColor": DARK_GREY, "titleFontSize": 11, "titleFontWeight": "normal", "titlePadding": 8},
        **{"gridColor": "#edf0f4", "domain": False, "ticks": False, "tickCount": 5},
        **{"labelOverlap": True, "labelSeparation": 6},
    },
    "axisBand": {"labelOverlap": False},
    "legend": {
        "orient": "top",
        "title": None,
        "labelColor": TEXT_COLOUR,
        "labelFontSize": 11,
        "gridAlign": "each",
        "offset": 8,
    },
    "title": {"anchor": "start", "color": TEXT_COLOUR, "fontSize": 14, "offset": 12},
}


@dataclass(frozen=True)
class Figure:
    """A chart with its title and caption.

    Attributes:
        name: Unique within a report; the HTML id and the stem of the image file.
        title: The heading.
        caption: How to read the chart.
        chart: The Vega-Lite specification without title, width and theme.
    """

    name: str
    title: str
    caption: str
    chart: dict[str, Any] = field(repr=False)

    def spec(self, width: int = 560) -> dict[str, Any]:
        """Return the complete Vega-Lite specification at `width` pixels, as `altair.Chart.from_dict` accepts it."""
        return {**self.chart, "title": self.title, "width": width, "config": THEME}

    def render(self, image_format: str, width: int = 560) -> bytes:
        """Render the figure at `width` pixels in `image_format`, "png" or "svg"."""
        import vl_convert

        require_image_format(image_format)
        spec = _replace_control_characters(self.spec(width))
        if image_format == "png":
            return vl_convert.vegalite_to_png(spec, ppi=216, allowed_base_urls=[])
        return vl_convert.vegalite_to_svg(spec, allowed_base_urls=[]).encode()

    def save(self, path: str | os.PathLike[str], width: int = 560) -> None:
        """Save the figure at `width` pixels to `path`, whose suffix selects PNG or SVG."""
        write_files({Path(path): self.render(Path(path).suffix.lstrip(".").lower(), width)})

    def _repr_svg_(self) -> str:
        return self.render("svg").decode()


def _replace_control_characters(value: Any) -> Any:
    """Replace the control characters in all nested strings: vl-convert aborts the process on one."""
    if isinstance(value, dict):
        return {key: _replace_control_characters(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_control_characters(item) for item in value]
    return _INVALID_XML_CHARACTERS.sub(" ", value) if isinstance(value, str) else value
