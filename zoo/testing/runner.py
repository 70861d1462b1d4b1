"""Runs the conformance checks on one model, without pytest."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from zoo.adapters.factory import model_class
from zoo.testing import CHECKS, Subject, load_in_a_new_process


class CheckResult(NamedTuple):
    """The result of one check.

    Attributes:
        check_name: The name of the check function.
        status: "n/a" if the check does not apply to the model.
        reason: The failure message, or a reference to an earlier check that failed with the same cause.
    """

    check_name: str
    status: Literal["ok", "FAILED", "n/a"]
    reason: str = ""


def run_checks(name: str, options: dict[str, Any]) -> Iterator[CheckResult]:
    """Run every check on the registered model `name` with `options`, and yield each result as it completes."""
    model_class(name)  # raise once if the model cannot be imported, instead of failing every check
    subject = Subject(name, options)
    first_check_by_cause: dict[str, str] = {}
    for check in (*CHECKS, load_in_a_new_process):
        try:
            yield CheckResult(check.__name__, "ok" if check(subject) else "n/a")
        except AssertionError as failure:
            first_check = first_check_by_cause.setdefault(repr(failure.__cause__), check.__name__)
            yield CheckResult(
                check.__name__, "FAILED", str(failure) if first_check == check.__name__ else f"As in {first_check}."
            )
