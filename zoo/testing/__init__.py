"""The conformance suite: what every registered model must do, as far as its capabilities go.

In pytest, parametrise over `CHECKS` and call `check(Subject("my-model"))`. A failure says how to fix it.
A check returns false if it does not apply to the model, which is a reason to skip.
"""

from zoo.testing import capabilities, interface, isolation, space, storage
from zoo.testing.rules import Check
from zoo.testing.storage import load_in_a_new_process
from zoo.testing.subject import HORIZON, LENGTH, LOOKBACK, Subject, waves

__all__ = ["CHECKS", "HORIZON", "LENGTH", "LOOKBACK", "Check", "Subject", "load_in_a_new_process", "waves"]

CHECKS: list[Check] = [*interface.CHECKS, *isolation.CHECKS, *capabilities.CHECKS, *space.CHECKS, *storage.CHECKS]
