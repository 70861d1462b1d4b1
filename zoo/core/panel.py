"""`Panel`: the one form in which data travels from the reader to a model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from zoo.core.ragged import RaggedArray
from zoo.core.time_axis import TimeAxis
from zoo.errors import InputError


@dataclass(frozen=True, eq=False)
class Panel:
    """Many series with their covariates. Each has its own start and end, as period numbers of its time axis.

    Attributes:
        target: The values, with a column for each channel. An unknown value is NaN until it is imputed.
        observed: [rows, channels], like `target.values`: false where a value is unknown or was imputed.
        weights: Like `observed`: the user's sample weights, if there are any.
        past: Covariates that are known up to a forecast's origin. Without any, it has no columns.
        future: Covariates that are known in advance, and so may run on past the target.
        static: A row for each series. Its index holds the series' ids.
        axes: One time axis, unless Darts series of different frequencies or phases were given together.
        axis_indices: [series]: which of the `axes` each series is on.
    """

    target: RaggedArray
    observed: np.ndarray
    weights: np.ndarray | None
    past: RaggedArray
    future: RaggedArray
    static: pd.DataFrame
    axes: tuple[TimeAxis, ...]
    axis_indices: np.ndarray

    @classmethod
    def from_target(cls, target: RaggedArray, axis: TimeAxis, **fields: Any) -> Self:
        """A panel of `target` on one `axis`, in which NaN is unobserved. `fields` set any other attributes."""
        count = len(target.starts)
        defaults = {
            "observed": ~np.isnan(target.values),
            "weights": None,
            **dict.fromkeys(("past", "future"), RaggedArray.without_columns(count)),
            "static": pd.DataFrame(index=range(count)),
            "axes": (axis,),
            "axis_indices": np.zeros(count, int),
        }
        return cls(target, **{**defaults, **fields})

    def __len__(self) -> int:
        return len(self.target.starts)

    @property
    def ids(self) -> pd.Index:
        return self.static.index

    @property
    def starts(self) -> np.ndarray:
        return self.target.starts

    @property
    def ends(self) -> np.ndarray:
        return self.target.ends

    @property
    def channel_count(self) -> int:
        return self.target.width

    @property
    def axis(self) -> TimeAxis:
        """The axis of the first series, and nearly always of all."""
        return self.get_axis(0) if len(self) else self.axes[0]

    @cached_property
    def static_values(self) -> np.ndarray:
        """[series, columns]: the static columns as numbers, in the precision of the target."""
        try:
            return self.static.to_numpy(self.target.values.dtype, copy=True)
        except (TypeError, ValueError):
            raise InputError(
                "Static covariates must be numbers. Encode them, or pass use_static_covariates=False."
            ) from None

    def get_axis(self, series: int) -> TimeAxis:
        """The axis of the series at index `series`."""
        return self.axes[self.axis_indices[series]]

    def group_by_axis(self, series: np.ndarray) -> Iterator[tuple[TimeAxis, np.ndarray]]:
        """Each axis that is in use, with a mask of the `series` indices that are on it."""
        indices = self.axis_indices[series]
        return ((axis, mask) for index, axis in enumerate(self.axes) if (mask := indices == index).any())

    def select(self, series: np.ndarray | None = None, starts: Any = None, ends: Any = None) -> Self:
        """Some series and periods. Nothing of what is left out can be read through it.

        Args:
            series: Indices, which may repeat. None is all.
            starts: The first period to keep: one, or one for each selected series. None keeps each series' own.
            ends: The first period to drop, likewise. Future covariates are kept, as they are known in advance.
        """
        series = np.arange(len(self)) if series is None else series

        def select_rows(values: np.ndarray) -> np.ndarray:
            return self.target.replace_values(values).select(series, starts, ends).values

        return replace(
            self,
            target=self.target.select(series, starts, ends),
            observed=select_rows(self.observed),
            weights=None if self.weights is None else select_rows(self.weights),
            past=self.past.select(series, starts, ends),
            future=self.future.select(series, starts),
            static=self.static.iloc[series],
            axis_indices=self.axis_indices[series],
        )

    def drop_covariates(self, past: bool = True, future: bool = True, static: bool = True) -> Self:
        """Without the kinds of covariate for which `past`, `future` or `static` is true."""
        absent = RaggedArray.without_columns(len(self))
        return replace(
            self,
            past=absent if past else self.past,
            future=absent if future else self.future,
            static=self.static.iloc[:, :0] if static and self.static.shape[1] else self.static,
        )
