"""The stored results of a forecast, as arrays with a row per series."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from zoo.io.output import read_json
from zoo.report import charts
from zoo.report.files import DETAILS_FILE, read_table, unpack_array
from zoo.report.formatting import format_amount


@dataclass(frozen=True)
class ForecastResults:
    """The files in the output directory of a forecast.

    Attributes:
        manifest: run.json.
        details: details.json; empty if it is missing or belongs to another run.
        forecast: forecast.csv.
        totals: totals.csv.
    """

    manifest: dict[str, Any]
    details: dict[str, Any]
    forecast: pd.DataFrame
    totals: pd.DataFrame

    @classmethod
    def from_directory(cls, directory: Path, manifest: dict[str, Any]) -> Self:
        """Read the results in `directory`, whose run.json is `manifest`."""
        details = read_json(directory / DETAILS_FILE)
        details_match = details.get("of") == [manifest["data"]["fingerprint"], manifest["plan"]]
        forecast, totals = read_table(directory / "forecast.csv"), read_table(directory / "totals.csv")
        if not np.array_equal(forecast["id"][:: manifest["plan"]["horizon"]], totals["id"]):
            raise ValueError("forecast.csv and totals.csv do not have the same series in the same order")
        details_match = details_match and details["history"]["shape"][0] == len(totals)
        return cls(manifest, details if details_match else {}, forecast, totals)

    @property
    def is_demand(self) -> bool:
        return self.manifest["data"]["kind"] == "demand"

    @property
    def series_noun(self) -> str:
        return "product" if self.is_demand else "series"

    @property
    def aggregate_name(self) -> str:
        """The aggregate over a horizon: demand is summed, and a measurement is averaged."""
        return "total" if self.is_demand else "mean"

    def convert_total(self, total: Any) -> Any:
        """Convert `total`, a sum over the horizon, to the aggregate that `aggregate_name` names."""
        return total if self.is_demand else total / self.horizon

    @property
    def horizon(self) -> int:
        return self.manifest["plan"]["horizon"]

    @property
    def period_name(self) -> str:
        """The noun for one period, such as "day"."""
        units = {"D": "day", "B": "business day", "W": "week", "MS": "month", "ME": "month", "h": "hour"}
        return units.get(str(self.manifest["data"]["frequency"]).partition("-")[0], "period")

    @property
    def unit(self) -> str:
        """The label of the values: the value column's name, if there is only one."""
        columns = self.manifest["data"]["columns"]["value"]
        return columns[0] if len(columns) == 1 else "value"

    @cached_property
    def bound_columns(self) -> dict[str, str]:
        """The columns of the outermost quantiles under "low" and "high"; empty if there is only the median."""
        names = sorted(self.totals.filter(regex=r"^q\d"), key=lambda name: float(name[1:]))
        return {"low": names[0], "high": names[-1]} if len(names) > 1 else {}

    @property
    def nominal_coverage(self) -> float:
        """The probability between the outermost quantiles."""
        return float(self.bound_columns["high"][1:]) - float(self.bound_columns["low"][1:])

    @cached_property
    def series_table(self) -> pd.DataFrame:
        """A row per series, largest aggregate first, indexed by the series' row in the arrays."""
        numbers = {name: self.totals[column] for name, column in {"value": "forecast", **self.bound_columns}.items()}
        table = self.convert_total(pd.DataFrame(numbers).astype(float))
        backtest_columns = {
            name: unpack_array(values).astype(float) for name, values in self.backtest.get("items", {}).items()
        }
        backtest_columns |= {
            name: self.convert_total(values) for name, values in backtest_columns.items() if name.endswith("_total")
        }
        table = table.assign(id=self.totals["id"].fillna(""), method=self.totals["method"], **backtest_columns)
        return table.sort_values("value", ascending=False, kind="stable")

    def format_numbers(self, rows: pd.DataFrame) -> dict[str, list[str]]:
        """Format the numeric columns of `rows`, a subset of `series_table`."""
        widths = rows["high"] - rows["low"] if self.bound_columns else 0 * rows["value"]
        bounded = {name: list(map(format_amount, rows[name], widths)) for name in ("value", *self.bound_columns)}
        return bounded | {
            name: list(map(format_amount, rows[name])) for name in ("mae", "baseline_mae") if name in rows
        }

    @property
    def backtest(self) -> dict[str, Any]:
        """The stored backtest details; empty if there was no backtest."""
        return self.details.get("backtest", {})

    @property
    def baseline_label(self) -> str:
        """A plain description of the backtest's baseline, from its stored season length."""
        season = self.backtest["season"]
        if season == 1:
            return f"same as the last {self.period_name}"
        if self.period_name in ("week", "month"):
            return "same as last year"
        return "same as last week" if "day" in self.period_name else f"same as {season} {self.period_name}s before"

    @cached_property
    def times(self) -> list[str]:
        """The formatted times of the stored history, followed by those of the forecast."""
        return [*self.details.get("times", []), *self.forecast["time"][: self.horizon]]

    @cached_property
    def lines(self) -> dict[str, tuple[int, np.ndarray]]:
        """For each line of a fan chart, its start index in `times` and its values [series, periods]."""
        packed_lines = {"actual": self.details.get("history"), "backtest": self.backtest.get("forecasts")}
        origin = len(self.times) - self.horizon
        return {
            **{
                name: (origin - packed["shape"][1], unpack_array(packed))
                for name, packed in packed_lines.items()
                if packed
            },
            **{
                name: (origin, self.forecast[column].to_numpy(float).reshape(-1, self.horizon))
                for name, column in {"forecast": "forecast", **self.bound_columns}.items()
            },
        }

    def build_fan_chart(self, series_index: int, start: int = 0) -> charts.Chart:
        """Build the fan chart of the series at `series_index`, from the index `start` of `times` onward."""
        has_dates = self.manifest["data"]["frequency"] is not None
        times = pd.to_datetime(self.times, format="ISO8601").as_unit("ms").asi8 if has_dates else map(float, self.times)
        rows = pd.DataFrame({"time": list(times), "label": self.times})
        for name, (first_index, values) in self.lines.items():
            rows[name] = pd.Series(values[series_index], range(first_index, first_index + values.shape[1]), float)
        return charts.build_fan_chart(rows[start:], self.unit, has_dates)
