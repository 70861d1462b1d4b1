"""The manual's examples run as they are written, and its links resolve.

A page's `sh`, `python` and `toml` blocks run in order, in an empty directory. Examples that need a server are `text`.
The code of docs/plugins.md is tested in tests/testing/test_guide.py.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import zoo
from zoo.cli.main import app
from zoo.config.training import TrainingConfig
from zoo.io import synthetic
from zoo.spec import ModelSpec

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
SETUP_COMMANDS = ("python3 -m venv .venv", ".venv/bin/pip install", ".venv/bin/tox")  # these run the test suite itself
SHORT_TRAINING_OPTIONS = {"epochs": 1, "epoch_batches": 2, "batch_size": 8, "trees": 5, "windows": 500}
CONFIG_LIMITS = {"trials": 2, "seeds": 1, "workers": 1}


def read_code_blocks(page):
    return CODE_BLOCK.findall(page.read_text("utf-8"))


def split_commands(script):
    lines = re.split(r"\n|&&", script.replace("\\\n", ""))
    return [arguments for line in lines if (arguments := shlex.split(line, comments=True))]


@pytest.fixture
def reduced_workload(monkeypatch):
    """Reduces the products, training steps, trials and seeds, and disables the download of pretrained weights."""
    configure, from_arguments, sample = ModelSpec.configure, TrainingConfig.from_arguments.__func__, synthetic.sample

    def configure_short_training(spec, values, *arguments):
        fields = spec.options.widened(values).model_fields
        values = {**values, **{name: value for name, value in SHORT_TRAINING_OPTIONS.items() if name in fields}}
        if int(values.get("pretrain_steps", 0)):
            values["pretrain_steps"] = 2
        return configure(spec, values | ({"pretrained": False} if spec.name == "auto" else {}), *arguments)

    def build_limited_config(cls, provided, config_path=None):
        return from_arguments(
            cls,
            {**provided, **{key: limit for key, limit in CONFIG_LIMITS.items() if key in cls.model_fields}},
            config_path,
        )

    monkeypatch.setattr(ModelSpec, "configure", configure_short_training)
    monkeypatch.setattr(TrainingConfig, "from_arguments", classmethod(build_limited_config))
    monkeypatch.setattr(synthetic, "sample", lambda products=4, *args, **kwargs: sample(4, *args, **kwargs))


def run_command(arguments):
    if shlex.join(arguments).startswith(SETUP_COMMANDS):
        return
    assert Path(arguments[0]).name == "zoo"
    assert "://" not in shlex.join(arguments)
    result = CliRunner().invoke(app, arguments[1:], catch_exceptions=False)
    assert result.exit_code == 0, f"{shlex.join(arguments)}\n{result.output}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if read_code_blocks(page) and page.stem not in ("plugins", "speed")],
    ids=lambda page: page.stem,
)
def test_the_examples_of_a_page_run(page, reduced_workload, request, tmp_path, monkeypatch):
    if any(re.search(r"\bili\b", code) for _, code in read_code_blocks(page)):
        request.getfixturevalue("public_data")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for language, code in read_code_blocks(page):
        assert language in ("sh", "python", "toml", "text")
        if language == "sh":
            for arguments in split_commands(code):
                run_command(arguments)
        elif language == "python":
            exec(code, namespace)
        elif language == "toml":
            Path(code.partition("\n")[0].removeprefix("# ")).write_text(code)
    directories = [manifest.parent for manifest in tmp_path.glob("*/run.json")]
    assert directories
    assert all((directory / "report.html").exists() for directory in directories)
    assert all(pd.read_csv(file)["forecast"].notna().all() for file in tmp_path.glob("*/totals.csv"))


def test_the_plugin_guides_setup_commands_pass_the_checks(tmp_path):
    """The plugin is installed in a temporary directory, not in this environment."""
    site_directory = str(tmp_path / "site")
    path = os.pathsep.join(filter(None, [site_directory, os.environ.get("PYTHONPATH")]))
    for arguments in split_commands(read_code_blocks(ROOT / "docs/plugins.md")[0][1]):
        if arguments[0] == "pip":
            arguments.remove("-e")
            arguments += ["--no-deps", "--no-index", "--no-build-isolation", "--target", site_directory]
        process = subprocess.run(
            [sys.executable, "-m", *arguments],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": path, "PYTHONUTF8": "1"},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert process.returncode == 0, process.stdout + process.stderr
    assert re.search(r"my-model: \d\d passed, 0 failed", process.stdout)


def read_anchors(page):
    headings = re.findall(r"^#+ (.*)", CODE_BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.stem)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", CODE_BLOCK.sub("", page.read_text("utf-8"))):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in read_anchors(target)


def test_the_readme_lists_every_page_and_the_list_of_models_is_complete():
    readme, models = ((ROOT / name).read_text("utf-8") for name in ("README.md", "docs/models.md"))
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
    listed = re.findall(r"^\| \[?`([\w-]+)`", models.partition("\n## ")[0], re.M)
    assert sorted(listed) == sorted(spec.name for spec in zoo.models())
