"""The code and the list of public names in docs/plugins.md. Its neural model also runs in tests/cli/test_plugins.py."""

import ast
import re
import sys
from contextlib import suppress
from fnmatch import fnmatch
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType

import pandas as pd
import pytest

import zoo
from zoo.testing import CHECKS, Subject

GUIDE = (Path(__file__).parents[2] / "docs/plugins.md").read_text("utf-8")
LISTING, NETWORK, EXISTING, NOTEBOOK, TESTS, COVARIATES, HOOKS, LOCAL_MODEL = re.findall(
    r"```python\n(.*?)```", GUIDE, re.S
)
PUBLIC = {
    module: None if names.startswith("all") else re.findall(r"`(\w+)`", names)
    for module, names in re.findall(r"^\| `(zoo\S*)` \| (.*) \|$", GUIDE.partition("## Public names")[2], re.M)
}


@pytest.fixture
def run(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(source, name="guide"):
        module = ModuleType(name)
        monkeypatch.setitem(sys.modules, name, module)
        exec(source, vars(module))
        for spec in getattr(module, "zoo_models", list)():
            zoo.register(spec)
        return module

    return run


def test_the_neural_model_passes_the_guides_test(run):
    run(NETWORK, "my_network")
    run(LISTING)
    tests = run(TESTS)
    for check in CHECKS:
        with suppress(pytest.skip.Exception):  # or it would end this test
            tests.test_conforms(check)


@pytest.mark.parametrize("name", ["knn", "tsmixer", "least-squares"])
def test_an_existing_model_conforms_and_is_saved_without_pickle(run, name, frame, tmp_path):
    run(EXISTING)
    subject = Subject(name)
    assert sum(check(subject) for check in CHECKS) > 15
    made = zoo.forecast(frame, horizon=3, model=name, options={"n_epochs": 1} if name == "tsmixer" else {}, out="out")
    assert set(made.forecast["method"]) == {name}
    assert {path.suffix for path in (tmp_path / "out/model").iterdir()} == {".json", ".safetensors"}
    pd.testing.assert_frame_equal(zoo.predict("out", frame).forecast, made.forecast)


def test_the_notebook_cell(run):
    assert run(NOTEBOOK).results["status"].tolist() == ["ok"] * 3


@pytest.mark.parametrize(
    ("name", "source"),
    {"drivers": COVARIATES, "sparse": HOOKS, "smoothing": LOCAL_MODEL}.items(),
    ids=lambda text: text[:9],
)
def test_the_further_examples_conform(run, name, source):
    run(source)
    subject = Subject(name)
    assert sum(check(subject) for check in CHECKS) > 15


def test_every_public_name_exists():
    for module, names in PUBLIC.items():
        for name in names or ():
            assert resolve_name(f"{module}:{name}") is not None


def imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, "") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.module, alias.name) for alias in node.names)


def private(source):
    def is_public(module, name):
        listed = (names is None or name in names for pattern, names in PUBLIC.items() if fnmatch(module, pattern))
        return (
            (any(listed) or module.startswith("zoo.nn."))
            and not name.startswith("_")
            and (module != "zoo" or name in ("", *zoo.__all__))
        )

    return [pair for pair in imports(source) if pair[0].partition(".")[0] == "zoo" and not is_public(*pair)]


def test_built_in_plugins_import_only_public_names():
    assert (
        len(
            private(
                "from zoo.modeling.neural.darts_model import NeuralModel\nfrom zoo import adapters\nimport zoo.spec.x"
            )
        )
        == 3
    )
    ours = [entry.module for entry in entry_points(group="zoo.plugins") if entry.dist.name == "darts-zoo"]
    files = [file for module in ours for file in Path(find_spec(module).origin).parent.rglob("*.py")]
    assert len(files) > 20
    assert {str(file): found for file in files if (found := private(file.read_text("utf-8")))} == {}


def test_built_in_plugins_import_no_private_name_from_each_other():
    """The import contracts in pyproject.toml say which plugin may import which."""
    plugins = {entry.module for entry in entry_points(group="zoo.plugins") if entry.dist.name == "darts-zoo"}
    cross_imports = [
        (module, name)
        for plugin in plugins
        for file in Path(find_spec(plugin).origin).parent.rglob("*.py")
        for module, name in imports(file.read_text("utf-8"))
        if module.partition(".")[0] in plugins - {plugin}
    ]
    assert ("zoo_patchtst.backbone", "PatchTST") in cross_imports
    assert [(module, name) for module, name in cross_imports if name.startswith("_")] == []
