"""`zoo plugin new` and `zoo plugin check`."""

import shlex
from collections import Counter
from pathlib import Path
from textwrap import indent
from typing import Annotated, Any

import typer

from zoo.cli import console
from zoo.cli.flags import add_flags, parse_flags
from zoo.config.training import TrainingConfig
from zoo.registry import registry

app = typer.Typer(help="Start a plugin, or check one.", no_args_is_help=True, rich_markup_mode=None)


@app.command("new")
def new_command(
    name: Annotated[str, typer.Argument(help="The model's name, such as my-model.")],
    output_directory: Annotated[
        Path | None, typer.Option("--out", metavar="DIR", help="The project's directory. Default: zoo-NAME.")
    ] = None,
) -> None:
    """Write an installable package with a model that already trains."""
    from zoo.cli.scaffold import write_scaffold

    directory = output_directory or Path(f"zoo-{name}")
    write_scaffold(name, directory)
    console.stdout.print(f"Wrote {directory}. Next:", soft_wrap=True)
    console.stdout.print(
        f"  pip install -e {shlex.quote(str(directory.absolute()))}\n  zoo plugin check {name}", soft_wrap=True
    )


@app.command("check")
@add_flags(TrainingConfig, "options")
def check_command(model: Annotated[str, typer.Argument(help="An installed model.")], **flags: Any) -> None:
    """Run the conformance checks on a model. Each failure says how to fix it."""
    overrides = {key.removeprefix(f"{model}."): value for key, value in parse_flags(flags).get("options", {}).items()}
    options = registry().get(model).configure(overrides).model_dump(include=set(overrides))

    from zoo.testing.runner import run_checks

    counts: Counter[str] = Counter()
    for result in run_checks(model, options):
        counts[result.status] += 1
        console.stdout.print(f"{result.status:<7}{result.check_name.replace('_', ' ')}")
        if result.reason:
            console.stdout.print(indent(result.reason, " " * 9), soft_wrap=True)
    console.stdout.print(f"{model}: {counts['ok']} passed, {counts['FAILED']} failed, {counts['n/a']} not applicable.")
    if counts["FAILED"]:
        raise typer.Exit(1)
