"""Computes the identity of a run. A stored result is reused only if its identity is equal."""

import hashlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cloudpickle

from zoo.benchmarking.config import BenchmarkConfig
from zoo.benchmarking.plan import Run
from zoo.io.output import get_versions
from zoo.registry import registry
from zoo.spec import Options
from zoo.storage.benchmark_runs import RunIdentity


def build_run_identity(run: Run, config: BenchmarkConfig, device: str) -> RunIdentity:
    """Collect everything that the result of `run` depends on, under `config` and on the resolved `device`."""
    names = _list_possible_model_names(run)
    specs = [spec for name, spec in registry().specs.items() if name in names]
    modules = [
        *(spec.model if isinstance(spec.model, str) else spec.model.__module__ for spec in specs),
        *(cls.__module__ for cls in type(run.options).__mro__ if issubclass(cls, Options)),
    ]
    packages = sorted({module.replace(":", ".").partition(".")[0] for module in modules})
    return RunIdentity(
        fingerprint=run.dataset.fingerprint,
        rows=run.task.split_indices,
        holidays=config.holidays,
        setting=config.setting,
        protocol=config.protocol,
        split=config.split,
        model=run.spec.name,
        package=registry().packages[run.spec.name][0],
        options=run.options.model_dump(mode="json"),
        horizon=run.model_config.horizon,
        lookback=run.model_config.lookback,
        seed=run.model_config.seed,
        device=device,
        versions=get_versions(),
        code={package: _hash_package_source(package) for package in packages},
        inputs=_hash_external_inputs(run),
    )


def _hash_external_inputs(run: Run) -> list[str]:
    """Hash the inputs that are in no package: classes defined in a notebook, and files that the options name."""
    unpackaged = [
        cloudpickle.dumps(spec.model) for spec in registry().registered if spec.name in _list_possible_model_names(run)
    ]
    files = [file.read_bytes() for file in run.options.files()]
    return [hashlib.sha256(content).hexdigest()[:16] for content in (*unpackaged, *files)]


def _list_possible_model_names(run: Run) -> list[Any]:
    """A wrapper names its inner model in an option, so any option value may be one. An ensemble may use all models."""
    options = run.options.model_dump()
    return list(registry().specs) if "member_options" in options else [run.spec.name, *options.values()]


@cache
def _hash_package_source(package: str) -> str:
    """The version does not suffice, because a model under development changes without a new version."""
    try:
        module_spec = find_spec(package)
    except ValueError:  # __main__
        module_spec = None
    if module_spec is None:
        return ""
    directories = module_spec.submodule_search_locations or []
    files = [file for directory in directories for file in sorted(Path(directory).rglob("*.py"))] or [
        Path(module_spec.origin or "")
    ]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.is_file())).hexdigest()[:16]
