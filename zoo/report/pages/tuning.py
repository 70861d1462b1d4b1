"""The page of a study."""

from pathlib import Path
from typing import Any

import pandas as pd

from zoo.errors import InputError
from zoo.report import charts
from zoo.report.figure import BLUE, GREEN, LIGHT_GREY, ORANGE, Figure
from zoo.report.files import read_table
from zoo.report.formatting import format_count, format_percent
from zoo.report.page import Page, Section, Table, Tile
from zoo.report.pages.common import build_data_section, build_settings_section

_ROLE_COLOURS = {"trial": LIGHT_GREY, "default": ORANGE, "winner": BLUE}
_STATE_COLOURS = {"complete": BLUE, "pruned": LIGHT_GREY, "fail": ORANGE}
_OPTION_TITLES = {"layers": "Depth", "lookback": "Look-back"}


def build_tuning_page(directory: Path, manifest: dict[str, Any]) -> Page:
    """Build the page of the study in `directory`, whose run.json is `manifest`."""
    if "winner" not in manifest:
        raise InputError(f"The study in {directory} has not finished. The same zoo tune command resumes it.")
    trials, finalists, effects = (
        read_table(directory / f"{name}.csv") for name in ("trials", "finalists", "importance")
    )
    metric, searched = f"validation {manifest['metric'].upper().replace('_', ' ')}", manifest["searched"]
    trials["name"] = "trial " + trials["number"].astype(str)
    trials["group"] = trials["number"].map({0: "default", manifest["winner"]: "winner"}).fillna("trial")
    completed = trials.dropna(subset="value").sort_values("group", key=lambda group: group != "trial", kind="stable")
    state_counts = trials["state"].str.lower().value_counts()
    failures = trials["error"].dropna().value_counts().head(5)
    sections = [
        _build_result_section(trials.set_index("number"), finalists, manifest),
        Section(
            "The search",
            warnings=[f"{format_count(count, 'trial')} failed: {reason}" for reason, count in failures.items()],
            figures=[
                _build_history_figure(completed, metric),
                _build_pareto_figure(completed, metric),
                _build_pruning_figure(trials),
                *_build_importance_figures(effects),
            ],
        ),
        Section(
            "Options",
            figures=[
                *_build_patch_figures(completed, searched),
                *(_build_option_figure(completed, name, metric) for name in searched),
            ],
        ),
        *(build_data_section("Data", summary) for summary in manifest["data"].values()),
        build_settings_section(manifest),
    ]
    state_summary = ", ".join(f"{count} {state}" for state, count in state_counts.items())
    subtitle = f"{format_count(len(trials), 'trial')} ({state_summary}), by {metric}."
    return Page(
        "Tuning",
        f"{manifest['model']} on {', '.join(manifest['data'])}, horizon {manifest['horizon']}",
        subtitle,
        sections,
    )


def _build_result_section(trials: pd.DataFrame, finalists: pd.DataFrame, manifest: dict[str, Any]) -> Section:
    def format_value(value: Any) -> str:
        return "–" if pd.isna(value) else f"{value:.5g}" if isinstance(value, float) else str(value)

    winner, scores = manifest["winner"], finalists.set_index("number")
    tiles = [Tile(f"Trial {winner}" if winner else "The default", "won; its options are in best.toml")]
    for split in ("validation", "test") if winner and 0 in scores.index else ():
        if scores.at[0, split] > 0 and pd.notna(gain := 1 - scores.at[winner, split] / scores.at[0, split]):
            value = f"{100 * abs(gain):.1f} % {'less' if gain >= 0 else 'more'}"
            tiles.append(Tile(value, f"{split} error than the default", "good" if gain > 0 else "bad"))
    rows = [
        [
            f"trial {row.number}",
            "" if pd.isna(row.role) else row.role,
            format_value(row.validation) + f" ± {row.validation_std:.2g}" * pd.notna(row.validation_std),
            str(row.seeds),
            format_value(row.test),
        ]
        for row in finalists.itertuples()
    ]
    table = Table(
        ["finalist", "role", "validation", "seeds", "test"], rows, ("role",), list(scores.index).index(winner)
    )
    options = trials.loc[list(dict.fromkeys([winner, 0])), manifest["searched"]].astype(object)
    option_rows = [[name, *map(format_value, values)] for name, values in options.items()]
    note = "The winner is chosen on validation, which flatters it. The test error took no part in the choice."
    tables = [table, Table(["option", *["winner", "default"][: len(options)]], option_rows)]
    return Section("Result", tiles=tiles, tables=tables, notes=[note])


def _select_points(trials: pd.DataFrame, x_column: str, y_column: str = "value") -> pd.DataFrame:
    values = {"x": trials[x_column], "y": trials[y_column], "name": trials["name"], "group": trials["group"]}
    return pd.DataFrame(values).dropna()


def _build_history_figure(completed: pd.DataFrame, metric: str) -> Figure:
    rows = _select_points(completed, "number")
    best = rows.sort_values("x").assign(y=lambda rows: rows["y"].cummin())
    chart = charts.add_line(
        charts.build_scatter_chart(rows, "trial", metric, _ROLE_COLOURS), best, interpolate="step-after", color=GREEN
    )
    return Figure("history", "History", "Each complete trial. The line is the best so far.", chart)


def _build_pareto_figure(completed: pd.DataFrame, metric: str) -> Figure:
    chart = charts.build_scatter_chart(_select_points(completed, "seconds"), "seconds", metric, _ROLE_COLOURS)
    chart = charts.add_line(
        chart, _select_points(completed[completed["pareto"]], "seconds"), interpolate="step-after", color=GREEN
    )
    return Figure("pareto", "Pareto front", "The line joins the trials that no quicker one beats.", chart)


def _build_pruning_figure(trials: pd.DataFrame) -> Figure:
    rows = _select_points(trials.assign(group=trials["state"].str.lower()), "number", "seconds")
    pruned = trials["state"] == "PRUNED"
    time_fraction = trials["seconds"][pruned].sum() / (trials["seconds"].sum() or 1)
    caption = (
        f"Stopped early as unpromising: {format_count(pruned.sum(), 'trial')}, "
        f"which took {format_percent(time_fraction)} of the time."
    )
    return Figure(
        "pruned", "Pruned trials", caption, charts.build_scatter_chart(rows, "trial", "seconds", _STATE_COLOURS)
    )


def _build_importance_figures(effects: pd.DataFrame) -> list[Figure]:
    rows = effects.dropna(subset="importance").sort_values("importance", ascending=False)
    if rows.empty:
        return []
    colours = {"above seed noise": BLUE, "within seed noise": LIGHT_GREY, "noise unknown": ORANGE}
    group = (rows["effect"] > rows["seed_noise"]).map({True: "above seed noise", False: "within seed noise"})
    group = group.mask(rows["seed_noise"].isna(), "noise unknown")
    chart = charts.build_bar_chart(
        pd.DataFrame({"name": rows["option"], "value": rows["importance"], "group": group}),
        "importance",
        colours,
        ".0%",
    )
    caption = "Each option's share in the differences between trials. Grey ones move the error less than a seed does."
    return [Figure("importance", "Which options matter", caption, chart)]


def _build_patch_figures(completed: pd.DataFrame, searched: list[str]) -> list[Figure]:
    if not {"patch_len", "stride"} <= set(searched):
        return []
    rows = _select_points(completed, "patch_len", "stride").assign(shade=completed["value"].astype(float))
    chart = charts.build_scatter_chart(rows.sort_values("shade", ascending=False), "patch length", "stride")
    return [Figure("patch-stride", "Patch length against stride", "Darker is a lower error.", chart)]


def _build_option_figure(completed: pd.DataFrame, option: str, metric: str) -> Figure:
    chart = charts.build_scatter_chart(_select_points(completed, option), option, metric, _ROLE_COLOURS)
    name = "".join(character if character.isalnum() else "-" for character in option)
    return Figure(
        f"option-{name}",
        _OPTION_TITLES.get(option, option),
        f"Each complete trial by its {option}; the others vary too.",
        chart,
    )
