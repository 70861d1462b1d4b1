"""A model has a search space, and works throughout it."""

from typing import Any

from zoo.errors import InputError
from zoo.space import Choice, Lookback, Range
from zoo.testing.rules import assert_continues, assert_true, declare_check
from zoo.testing.subject import HORIZON, LOOKBACK, Subject, waves

Values = dict[str, Any]


@declare_check(
    "have the options' space() map option names to a Range or Choice of valid values, or 'lookback' to Lookback()."
)
def has_a_valid_search_space(subject: Subject) -> None:
    space = subject.spec.options.widened(subject.options).space()
    assert_true(space, "the search space must not be empty")
    ends: dict[str, tuple[Any, ...]] = {}
    for name, dimension in space.items():
        assert_true(
            isinstance(dimension, Range | Choice | Lookback), f"{name} must be a Range or a Choice, not {dimension!r}"
        )
        assert_true(name == "lookback" or not isinstance(dimension, Lookback), f"{name} cannot be a Lookback")
        for option in filter(None, (name, dimension.at_most if isinstance(dimension, Range) else None)):
            assert_true(
                option == "lookback" or subject.has_option(option),
                f"the search space names {option!r}, which is no option",
            )
        if name != "lookback" and not isinstance(dimension, Lookback):
            ends[name] = dimension.values if isinstance(dimension, Choice) else (dimension.low, dimension.high)
            if isinstance(dimension, Range) and not dimension.is_integer:
                ends[name] = (
                    dimension.low,
                    dimension.low + (dimension.step or (dimension.high - dimension.low) / 3.7),
                    dimension.high,
                )

    # A study skips combinations that are refused, so a value need only go with some value of one other option.
    variants = subject, Subject(subject.name)
    for name, values in ends.items():
        partners = [{}, *({other: value} for other in ends for value in ends[other])]
        for value in values:
            usable = any(
                not _find_option_error(variant, {**partner, name: value})
                for partner in partners
                for variant in variants
            )
            assert_true(
                usable, f"the search space holds a value that is refused: {_find_option_error(subject, {name: value})}"
            )

    for end in (0, -1):
        corner, series = _choose_corner(subject, {name: values[end] for name, values in ends.items()}), waves()
        try:
            assert_continues(
                subject.replace_options(**corner).create_model().fit(series).predict(HORIZON), series, HORIZON
            )
        except Exception as error:
            raise AssertionError(f"the model must work at {corner}, but: {error!r}") from error


def _find_option_error(subject: Subject, values: Values, lookback: int | None = None) -> str | None:
    try:
        options = subject.build_options(**values)
        if lookback:
            options.check(lookback, HORIZON)
    except InputError as error:
        return str(error)
    return None


def _choose_corner(subject: Subject, requested: Values) -> Values:
    """As many of these values as go together. Those that would lengthen the training are left short."""
    corner: Values = {}
    for name in requested:
        if name not in subject.get_arguments() and not _find_option_error(
            subject, {**corner, name: requested[name]}, LOOKBACK
        ):
            corner[name] = requested[name]
    return corner


CHECKS = [has_a_valid_search_space]
