"""The zoo's exceptions."""

from collections.abc import Iterable
from difflib import get_close_matches


class ZooError(Exception):
    """The base class of the errors that the zoo raises."""


class InputError(ZooError, ValueError):
    """An argument or input file is invalid. The command line exits with status 2."""


class PluginError(ZooError):
    """A plugin is broken, or two plugins claim one name."""


class Unavailable(ZooError):
    """A resource that a model requires is unavailable, such as its pretrained weights."""


def unknown(kind: str, name: object, choices: Iterable[str]) -> InputError:
    """Build the error for an unknown name, with the closest match.

    Args:
        kind: What the name identifies, such as "model".
        name: The invalid value.
        choices: The valid values, which the message lists.
    """
    valid = list(choices)
    matches = get_close_matches(str(name).lower(), valid, n=1)
    suggestion = f" Did you mean {matches[0]!r}?" if matches else ""
    return InputError(f"Unknown {kind} {name!r}.{suggestion} Choose from: {', '.join(valid) or '(there are none)'}.")
