"""Generates an installable plugin project with a trainable model."""

import os
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from zoo.errors import InputError
from zoo.io.output import require_writable_directory, write_files
from zoo.registry import require_name
from zoo.spec import API

_TEMPLATE_PATHS = {
    "pyproject.toml": "pyproject.toml",
    "README.md": "README.md",
    "package_init.py": "{package}/__init__.py",
    "network.py": "{package}/network.py",
    "tests.py": "tests/test_{package}.py",
}


def write_scaffold(name: str, directory: Path) -> None:
    """Write the project of the model `name` to `directory`. Raises `InputError` rather than overwrite a file."""
    require_name(name)
    package = f"zoo_{name.lower().replace('-', '_')}"
    if find_spec(package):
        raise InputError(f"The package {package} is installed already. Choose another name.")
    substitutions = {"name": name, "package": package, "distribution": package.replace("_", "-"), "api": API}
    contents = {}
    for template, relative_path in _TEMPLATE_PATHS.items():
        path = directory / relative_path.format(package=package)
        if os.path.lexists(path):
            raise InputError(f"{path} exists, and would be replaced. Choose another --out.")
        require_writable_directory(path.parent)
        text = (files("zoo.cli") / "template" / f"{template}.txt").read_text("utf-8")
        contents[path] = Template(text).substitute(substitutions).encode()
    write_files(contents)
