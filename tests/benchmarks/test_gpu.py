"""python -m benchmarks.gpu"""

import json
from importlib import import_module
from pathlib import Path

import pytest


@pytest.fixture
def command(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    return import_module("benchmarks.gpu.__main__")


def test_a_second_run_repeats_only_the_failed_rows(command, tmp_path):
    path = tmp_path / "table.json"
    assert command.complete_table(path, {"a": lambda: {"ms": 1}, "b": lambda: 1 / 0}, "first")[1] == 1
    assert command.complete_table(path, {"a": lambda: {"ms": 2}, "b": lambda: {"ms": 3}}, "second")[1] == 0
    expected = {"a": {"ms": 1, "environment": "first"}, "b": {"ms": 3, "environment": "second"}}
    assert json.loads(path.read_text()) == expected


def test_every_variant_of_a_step_is_timed(command):
    pair = command.steps.pairs.Pair("linear", {"batch_size": 2})
    times = command.steps.measure_pair(pair, "cpu")
    assert list(times) == ["float32_ms", "eager_float32_ms", "tensorfloat32_ms", "bfloat16_ms"]
    assert min(times.values()) > 0
