"""Exports tables as Markdown and LaTeX, with user text escaped."""

import re

from zoo.report.files import GENERATED_MARKER
from zoo.report.page import Table

_LATEX_ESCAPES = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "\n": " ", "\r": " "},
    **{"±": r"$\pm$", "²": "$^2$", "–": "--", "·": r"$\cdot$", "\N{NO-BREAK SPACE}": r"\,"},
}
_MAX_UNSCALED_COLUMNS = 6  # a wider table is scaled to the page width

CaptionedTable = tuple[str, Table, list[str]]
"""A caption, a table and its notes."""


def format_markdown(tables: list[CaptionedTable]) -> str:
    """Format `tables` as a Markdown document."""

    def escape_text(cell: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(cell.splitlines()))

    def format_row(cells: list[str]) -> str:
        return f"| {' | '.join(cells)} |"

    parts = [f"<!-- {GENERATED_MARKER} -->"]
    for caption, table, notes in tables:
        separator = ["---" if alignment == "l" else "--:" for alignment in _get_alignments(table)]
        rows = [format_row([escape_text(cell) for cell in cells]) for cells in (table.headers, *table.rows)]
        parts += [
            f"### {escape_text(caption)}",
            "\n".join([rows[0], format_row(separator), *rows[1:]]),
            *map(escape_text, notes),
        ]
    return "\n\n".join(parts) + "\n"


def format_latex(tables: list[CaptionedTable]) -> str:
    """Format `tables` as LaTeX `table` environments."""

    def escape_text(cell: str) -> str:
        return cell.translate(str.maketrans(_LATEX_ESCAPES))

    lines = [f"% {GENERATED_MARKER}", r"% It needs \usepackage{booktabs,graphicx}."]
    for caption, table, notes in tables:
        header, *rows = (" & ".join(map(escape_text, cells)) + r" \\" for cells in (table.headers, *table.rows))
        lines += [
            "",
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{escape_text(' '.join([caption + '.', *notes]))}}}",
        ]
        body = [rf"\begin{{tabular}}{{{''.join(_get_alignments(table))}}}", r"\toprule", header, r"\midrule", *rows]
        body += [r"\bottomrule", r"\end{tabular}"]
        lines += [r"\resizebox{\linewidth}{!}{%", *body, "}"] if len(table.headers) > _MAX_UNSCALED_COLUMNS else body
        lines.append(r"\end{table}")
    return "\n".join(lines) + "\n"


def _get_alignments(table: Table) -> list[str]:
    return ["l" if index == 0 or header in table.text_columns else "r" for index, header in enumerate(table.headers)]
