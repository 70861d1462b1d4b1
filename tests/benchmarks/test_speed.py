"""python -m benchmarks.speed"""

import json
from importlib import import_module
from pathlib import Path

import pytest

import zoo


@pytest.fixture
def import_speed_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])  # zoo is imported by now, and so stays the installed one
    return lambda name: import_module(f"benchmarks.speed.{name}")


def test_a_row_is_measured_beside_its_peer_and_only_once(import_speed_module, tmp_path, capsys):
    argv = ["--tiny", "--only", "regressions", "--match", "`seasonal-naive`", "--out", str(tmp_path)]
    assert import_speed_module("__main__").main(argv) == 0
    stored, printed = (tmp_path / "timings.json").read_text(), capsys.readouterr().out
    [timings] = json.loads(stored)["rows"].values()
    assert list(timings) == ["darts-zoo", "Darts"]
    assert "| `seasonal-naive`, 20 series of a year |" in printed
    assert import_speed_module("__main__").main(argv) == 0
    assert ((tmp_path / "timings.json").read_text(), capsys.readouterr().out) == (stored, printed)


def test_every_model_has_a_row_and_no_two_rows_share_a_key(import_speed_module, tmp_path):
    config = import_speed_module("row").RunConfig("cpu", tmp_path, False, None)
    rows = [
        (row.group, row.description)
        for source in import_speed_module("__main__").SOURCES
        for row in source.build_rows(config)
    ]
    assert len(set(rows)) == len(rows)
    fitted = {work.split("`")[1] for group, work in rows if group in ("training", "regressions")}
    assert fitted == {spec.name for spec in zoo.models()}


@pytest.mark.parametrize(
    ("target", "zoo_timing", "expected"),
    [
        ({"target": 2}, {"seconds": 1}, ["fast", "3 s", "**3.0×**", "2×, met"]),
        ({"target": 4}, {"seconds": 1}, ["fast", "3 s", "**3.0×**", "4×, **missed**"]),
        ({"target": 2}, {"seconds": 1, "flawed": True}, ["fast", "3 s", "**3.0×**", "2×, **missed**"]),
        ({"max_seconds": 1}, {"seconds": 3.75}, ["fast", "3 s", "**0.80×**", "+1 s, met"]),
        ({"max_seconds": 1}, {"seconds": 5}, ["fast", "3 s", "**0.60×**", "+1 s, **missed**"]),
    ],
)
def test_a_target_is_compared_with_the_fastest_peer(import_speed_module, target, zoo_timing, expected):
    row = import_speed_module("row").Row("group", "work", None, [None, None], **target)
    timings = {"darts-zoo": [zoo_timing], "slow": [{"seconds": 50}], "fast": [{"seconds": 3}]}
    assert import_speed_module("table").format_cells(row, timings, 1)[2:6] == expected


def test_the_arithmetic_of_a_linear_map_is_counted(import_speed_module):
    pair = import_speed_module("pairs").Pair("linear", {}, lookback=200, horizon=100)
    model = import_speed_module("libraries").ZooRunner(pair, 1, "cpu").fit().model
    forward = 2 * 64 * 7 * 200 * 100
    assert import_speed_module("limits").count_flop(model, 64, training=False) == forward
    assert (
        import_speed_module("limits").count_flop(model, 64, training=True) == 2 * forward
    )  # the input needs no gradient
