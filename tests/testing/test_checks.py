"""Each check catches a plugin that is broken in its way, and passes the sound one that it was made from."""

import os
import sys
from pathlib import Path

import pytest

import zoo
from zoo.testing import CHECKS, Subject, load_in_a_new_process

sys.path.append(str(Path(__file__).parent))  # saved models name their module, so it must be importable
from broken_plugins import BROKEN, SOUND

CHECKS_BY_NAME = {check.__name__: check for check in (*CHECKS, load_in_a_new_process)}


@pytest.fixture(autouse=True)
def export_python_path(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parent), prepend=os.pathsep)


def test_every_check_has_a_broken_plugin():
    assert {check for check, *_ in BROKEN} == set(CHECKS_BY_NAME)


@pytest.mark.parametrize("spec", SOUND, ids=lambda spec: spec.name)
def test_the_sound_plugins_pass(spec):
    subject = Subject(zoo.register(spec).name)
    assert sum(check(subject) for check in CHECKS) > 15


@pytest.mark.parametrize(("check", "message", "spec"), BROKEN, ids=[spec.name for *_, spec in BROKEN])
def test_a_check_catches_its_broken_plugin(check, message, spec):
    with pytest.raises(AssertionError, match=f"(?s){message}.*\nTo fix it: \\w+"):
        CHECKS_BY_NAME[check](Subject(zoo.register(spec).name))
