"""The names of the columns that `Encoding.encode` makes."""

from typing import NamedTuple, Self

from zoo.forecasting.inputs.encoding import Encoding
from zoo.forecasting.inputs.transforms import TRAILING_PERIODS
from zoo.io.dataset import Dataset

DATE, RELATIVE_TIME = "date", "relative time"
_CALENDAR_LABELS = {"day": "day of month"}


class InputNames(NamedTuple):
    """A name for each column of a model's inputs, in the user's terms.

    Attributes:
        target: The values.
        derived: The first past covariates, which are made from the target.
        past: The other past covariates.
        future: The calendar fields, the holidays and the user's future covariates.
        static: The id, if it is a covariate, and the user's static columns.
    """

    target: str
    derived: list[str]
    past: list[str]
    future: list[str]
    static: list[str]

    @classmethod
    def from_encoding(cls, encoding: Encoding, dataset: Dataset) -> Self:
        """For the panel that `encoding` makes of `dataset`."""
        reading = dataset.reading
        target = reading.value[0] if len(reading.value) == 1 else "value"
        if not encoding.has_covariates:
            return cls(target, [], [], [], [])
        user_names = {target, *dataset.past_names, *dataset.future_names, *encoding.static_levels}
        calendar = [_CALENDAR_LABELS.get(name, name) for name in encoding.calendar_fields]
        calendar += ["holidays"] * bool(encoding.holidays)
        return cls(
            target,
            [f"{target}: mean of {TRAILING_PERIODS}", f"{target}: was observed"],
            list(dataset.past_names),
            [*(f"{name} (calendar)" if name in user_names else name for name in calendar), *dataset.future_names],
            [" + ".join(reading.id) or "series"] * encoding.has_id_covariate + list(encoding.static_levels),
        )
