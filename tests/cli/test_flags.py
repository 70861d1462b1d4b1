"""The command line is generated from the config classes."""

import re
from pathlib import Path
from typing import Annotated, Literal

import pytest
import typer
from pydantic import PositiveInt
from typer.testing import CliRunner

from zoo.benchmarking.config import BenchmarkConfig
from zoo.cli.flags import add_flags, parse_flags
from zoo.cli.main import app
from zoo.config.base import BaseConfig
from zoo.config.flag import Flag
from zoo.config.reading import ReadOptions
from zoo.forecasting.config import ForecastConfig
from zoo.tuning.config import TuningConfig


class ExampleConfig(BaseConfig):
    row_count: Annotated[PositiveInt | None, Flag("N")] = None
    """How many rows."""
    mode: Annotated[Literal["fast", "exact"], Flag()] = "fast"
    """The algorithm."""
    verbose: Annotated[bool, Flag()] = False
    """Log more."""
    cache: Annotated[bool, Flag()] = True
    """Reuse results."""
    tags: Annotated[tuple[str, ...], Flag("TAG", list[str], "--tag")] = ()
    """Labels."""
    out: Annotated[Path | None, Flag("DIR")] = None
    """Where to write."""
    unexposed: int = 0


def invoke_example(*arguments):
    example_app, received = typer.Typer(rich_markup_mode=None, add_completion=False), {}

    @example_app.command()
    @add_flags(ExampleConfig, default_output=Path("results"))
    def example_command(**flags):
        received.update(parse_flags(flags))

    return CliRunner().invoke(example_app, arguments), received


def test_help_is_built_from_the_marked_fields_and_their_docstrings():
    result, _ = invoke_example("--help")
    assert [" ".join(line.split()) for line in result.output.partition("Options:\n")[2].splitlines()] == [
        "--row-count N How many rows.",
        "--mode fast|exact The algorithm.",
        "--verbose Log more.",
        "--cache / --no-cache Reuse results.",
        "--tag TAG Labels.",
        "--out DIR Where to write. Default: results.",
        "--help Show this message and exit.",
    ]


def test_provided_flags_are_parsed_to_their_types_and_omitted_ones_are_absent():
    _, received = invoke_example("--row-count", "3", "--no-cache", "--tag", "a", "--tag", "b", "--out", "x")
    assert received == {"row_count": 3, "cache": False, "tags": ["a", "b"], "out": Path("x")}


@pytest.mark.parametrize(
    ("command", "config_class"),
    [("inspect", ReadOptions), ("forecast", ForecastConfig), ("bench", BenchmarkConfig), ("tune", TuningConfig)],
)
def test_every_config_field_is_a_documented_flag(command, config_class):
    parameters = {parameter.name: parameter for parameter in typer.main.get_command(app).commands[command].params}
    for name in config_class.model_fields.keys() - {"space"}:  # a table, which only a config file can provide
        assert parameters[name].help.startswith(config_class.model_fields[name].description)


def test_help_imports_nothing_heavy(run_zoo):
    process = run_zoo("tune", "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = set(re.findall(r"\| +(\S+)$", process.stderr, re.M))
    assert "zoo.tuning.config" in imported
    assert not imported & {"torch", "darts", "numpy", "pandas", "optuna"}
