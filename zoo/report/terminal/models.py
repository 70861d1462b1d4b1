"""Terminal tables of the installed models and their options."""

from typing import Any, Literal, get_args, get_origin

from rich import box
from rich.console import Group
from rich.table import Table

from zoo.registry import registry
from zoo.spec import ModelSpec


def build_models_table(specs: list[ModelSpec]) -> Table:
    """Build a table with the name, summary and package of each of `specs`."""
    table = Table("model", "what it is", "package", box=box.SIMPLE_HEAD, show_edge=False)
    table.columns[0].no_wrap = table.columns[2].no_wrap = True
    for spec in specs:
        table.add_row(spec.name, spec.summary, registry().packages[spec.name][0])
    return table


def build_options_table(spec: ModelSpec) -> Group:
    """Build the tables of the options and the search space of `spec`."""
    options = spec.options.widened({})
    paper_values = options.paper(None)
    table = Table("option", "default", "paper", "meaning", box=box.SIMPLE_HEAD, show_edge=False)
    for column in table.columns[:3]:
        column.no_wrap = True
    for name, field in options.model_fields.items():
        choices = (
            f" One of: {', '.join(map(str, get_args(field.annotation)))}."
            if get_origin(field.annotation) is Literal
            else ""
        )
        published = _format_option_value(paper_values.get(name, field.default))
        table.add_row(name, _format_option_value(field.default), published, (field.description or "") + choices)
    space_table = Table("zoo tune searches", "over", box=box.SIMPLE_HEAD, show_edge=False)
    for name, dimension in options.space().items():
        space_table.add_row(name, str(dimension))
    renderables = [table, "", space_table] if space_table.rows else [table] if table.rows else ["It has no options."]
    return Group(f"{spec.name}: {spec.summary}\n", *renderables)


def _format_option_value(value: Any) -> str:
    """Format `value` in the syntax of `--set`."""
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)
