"""Ranks the models of a benchmark on one dataset and horizon."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from zoo.report.formatting import format_metric, format_percent
from zoo.report.page import Table
from zoo.report.significance import Difference, estimate_difference

_LONG_HORIZON_METRICS = {"mse": "MSE", "mae": "MAE"}
_DEMAND_METRICS = {
    **{"mae": "MAE", "rmse": "RMSE", "r2": "R²", "mase": "MASE", "wql": "WQL", "coverage80": "80 % cover"},
    **{"total_mae": "total MAE", "total_rmse": "total RMSE", "total_r2": "total R²"},
    "total_coverage80": "total cover",
}


@dataclass(frozen=True)
class ModelRanking:
    """The runs of one dataset and horizon.

    Attributes:
        runs: Rows of results.csv, with each run's `details`.
        baselines: The names of the protocol's baseline models.
        number: The 1-based position among the report's rankings; None if it is the only one.
    """

    runs: pd.DataFrame
    baselines: list[str]
    number: int | None

    @property
    def title(self) -> str:
        return f"{self.runs['data'].iloc[0]} · horizon {self.runs['horizon'].iloc[0]}"

    def build_figure_name(self, *parts: str) -> str:
        """Join `parts` into a figure name that is unique in the report and safe as a file name."""
        prefix = [str(self.number), self.runs["data"].iloc[0][:40], str(self.runs["horizon"].iloc[0])]
        return re.sub(r"[^a-z0-9]+", "-", " ".join([*(prefix if self.number else []), *parts]).lower())

    @property
    def metrics(self) -> dict[str, str]:
        """Labels by metric column. Models are ranked by the first."""
        return _DEMAND_METRICS if "total_mae" in self.runs else _LONG_HORIZON_METRICS

    @property
    def primary_metric(self) -> str:
        return next(iter(self.metrics))

    @cached_property
    def runs_by_model(self) -> dict[str, pd.DataFrame]:
        """Each model's runs, best model first. A model with a failed seed is omitted, as its mean would be biased."""
        successful = [(name, runs) for name, runs in self.runs.groupby("model") if (runs["status"] == "ok").all()]
        return dict(sorted(successful, key=lambda pair: pair[1][self.primary_metric].mean()))

    @property
    def baseline(self) -> str | None:
        """The best baseline model, if any succeeded."""
        return next((name for name in self.runs_by_model if name in self.baselines), None)

    def get_mean(self, model: str, column: str | None = None) -> float:
        """Return the mean over seeds of `column` for `model`; by default, of the ranking metric."""
        return self.runs_by_model[model][column or self.primary_metric].mean()

    def get_detail_per_seed(self, model: str, key: str) -> list[Any]:
        """Return the detail `key` of each seed of `model`, or [] unless every seed has it."""
        values = [details.get(key) for details in self.runs_by_model[model]["details"]]
        return values if all(values) else []

    def compute_skill(self, model: str) -> float:
        """Compute the fraction of the baseline's error that `model` removes; NaN without a baseline."""
        baseline_error = self.get_mean(self.baseline) if self.baseline else 0
        return 1 - self.get_mean(model) / baseline_error if baseline_error else float("nan")

    def estimate_difference(self, model: str, reference: str) -> Difference | None:
        """Estimate the error of `model` minus that of `reference`; None if they are the same or lack window errors."""
        model_runs, reference_runs = (
            self.get_detail_per_seed(model, "by_window"),
            self.get_detail_per_seed(reference, "by_window"),
        )
        return (
            estimate_difference(model_runs, reference_runs)
            if model_runs and reference_runs and model != reference
            else None
        )

    @property
    def published_sources(self) -> list[str]:
        return list(self.runs.get("published_source", pd.Series()).dropna().unique())

    def build_table(self) -> Table:
        """Build the table of scores, with failed models last."""
        format_value = format_metric if self.metrics is _DEMAND_METRICS else "{:.4f}".format
        rows = []
        for model, runs in self.runs_by_model.items():
            row = {"model": model}
            for metric, label in self.metrics.items():
                show_deviation = len(runs) > 1 and metric in ("mse", "mae", "total_mae")
                row[label] = format_value(runs[metric].mean()) + (
                    f" ± {format_value(runs[metric].std())}" if show_deviation else ""
                )
            row["skill"] = format_percent(self.compute_skill(model))
            if self.published_sources:
                mse, source = runs[["published_mse", "published_source"]].iloc[0]
                row["published MSE"] = (
                    f"{mse:.3f} [{self.published_sources.index(source) + 1}]" if pd.notna(mse) else ""
                )
            row["look-back"] = str(runs["lookback"].iloc[0])
            row["seconds"] = f"{self.get_mean(model, 'fit_seconds') + self.get_mean(model, 'predict_seconds'):.1f}"
            rows.append(row)
        failed = [{"model": name, self.metrics[self.primary_metric]: "failed"} for name in self.runs["model"].unique()]
        table = pd.DataFrame(rows + [row for row in failed if row["model"] not in self.runs_by_model]).fillna("")
        return Table(list(table), table.to_numpy().tolist(), best_row=0 if rows else None)

    def build_notes(self) -> list[str]:
        """Build the footnotes of the table: units, seeds and the sources of published errors."""
        first_run, seed_count = self.runs.iloc[0], self.runs["seed"].nunique()
        units = (
            "the file's units" if self.metrics is _DEMAND_METRICS else f"scaled units, setting {first_run['setting']}"
        )
        spread = f"mean ± standard deviation of {seed_count} seeds" if seed_count > 1 else "one seed"
        skill = (
            f" Skill is the share of the {self.metrics[self.primary_metric]} of {self.baseline} that a model removes."
        )
        return [
            f"{first_run['split'].capitalize()} error in {units}, {spread}.{skill * bool(self.baseline)}",
            *(f"[{number}] {source}." for number, source in enumerate(self.published_sources, 1)),
        ]
