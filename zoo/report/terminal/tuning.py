"""The terminal summary of a study."""

import math
from typing import Any

import pandas as pd
from rich.console import Group

from zoo.report.formatting import format_metric
from zoo.report.terminal.tables import build_number_table


def build_study_summary(metric: str, trials: pd.DataFrame, finalists: pd.DataFrame, importance: pd.DataFrame) -> Group:
    """Build a table that compares the winner with the default, and notes on the seed noise.

    Args:
        metric: The name of the minimised metric.
        trials: The rows of trials.csv.
        finalists: The rows of finalists.csv.
        importance: The rows of importance.csv.
    """
    state_counts = trials["state"].str.lower().replace({"fail": "failed"}).value_counts()
    seed_noise, seed_count, metric_label = importance["seed_noise"].iloc[0], finalists["seeds"].iloc[0], metric.upper()
    compared = finalists[finalists["role"] != "finalist"]
    table = build_number_table("", [*(f"{row.role} (trial {row.number})" for row in compared.itertuples()), "effect"])
    table.add_row(
        f"validation {metric_label}",
        *(_format_mean_and_deviation(row.validation, row.validation_std) for row in compared.itertuples()),
    )
    if compared["test"].notna().any():
        table.add_row(f"test {metric_label}", *map(format_metric, compared["test"]))
    table.add_row("seconds", *(f"{seconds:.1f}" for seconds in trials["seconds"][compared["number"]]), end_section=True)
    for row in importance.itertuples():
        table.add_row(
            row.option, *map(_format_option_value, trials[row.option][compared["number"]]), _format_effect(row.effect)
        )
    notes = [f"{len(trials)} trials: {', '.join(f'{count} {state}' for state, count in state_counts.items())}."]
    if math.isfinite(seed_noise):
        notes.append(
            f"An effect is the spread of the {metric_label} as one option varies; "
            f"seeds alone give {_format_effect(seed_noise)}."
        )
        if len(compared) > 1 and not compared["validation"].diff().iloc[1] > 2 * seed_noise * math.sqrt(2 / seed_count):
            notes.append("The winner's lead over the default is within that noise.")
    return Group(table, "", *notes)


def _format_mean_and_deviation(mean: float, deviation: float) -> str:
    return format_metric(mean) if math.isnan(deviation) else f"{format_metric(mean)} ± {format_metric(deviation)}"


def _format_effect(value: float) -> str:
    return "–" if math.isnan(value) else f"{value:.2g}" if value < 0.01 else format_metric(value)


def _format_option_value(value: Any) -> str:
    return "none" if pd.isna(value) else f"{value:.4g}" if isinstance(value, float) else str(value)
