"""The options of every model that reads windows, with their covariates."""

from pydantic import PositiveInt

from zoo.errors import InputError
from zoo.options.types import Counts
from zoo.space import Lookback, Space
from zoo.spec import Options


class LookbackOptions(Options):
    """For a model that reads a window, whose length a study may then vary."""

    @classmethod
    def space(cls) -> Space:
        return {**super().space(), "lookback": Lookback()}


class CovariateOptions(Options):
    """For a model that accepts static, past and future covariates."""

    use_static_covariates: bool = True
    """Use a series' static covariates, if it has any."""
    future_categories: Counts = ()
    """For each future covariate, how many category codes it has, or 0 for a number. Unset, all are numbers."""
    static_categories: Counts = ()
    """The same for each static covariate. `zoo forecast` sets both."""

    def categories(self, future: int, static: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """Return the category counts of `future` future and `static` static covariates; 0 marks a number."""
        for name, counts, columns in (
            ("future_categories", self.future_categories, future),
            ("static_categories", self.static_categories, static),
        ):
            if len(counts) not in (0, columns):
                raise InputError(f"{name} has {len(counts)} entries, but the data has {columns} such columns.")
        return self.future_categories or (0,) * future, self.static_categories or (0,) * static


class TabularOptions(CovariateOptions, LookbackOptions):
    """For a regression on sampled windows."""

    windows: PositiveInt = 15_000
    """Fit on at most this many windows of single channels, drawn at random."""


class RegressorOptions(TabularOptions):
    """For a scikit-learn regressor, the options that a subclass adds are handed to its constructor."""

    rows: PositiveInt = 20_000
    """Fit on at most this many pairs of a window and a step ahead, drawn at random."""
