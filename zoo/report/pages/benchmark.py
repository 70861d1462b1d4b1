"""The page of a benchmark."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from zoo.io.output import read_json
from zoo.registry import models
from zoo.report import charts, export
from zoo.report.figure import DARK_GREY, LIGHT_GREY, PALETTE
from zoo.report.files import EXPORT_FILES, read_table
from zoo.report.formatting import format_count, format_percent
from zoo.report.page import Page, Section, Tile
from zoo.report.pages import comparison
from zoo.report.pages.common import build_data_section, build_loss_figures, build_series_figures, build_settings_section
from zoo.report.pages.members import build_members_section
from zoo.report.pages.ranking import ModelRanking
from zoo.storage.benchmark_runs import RUNS_DIRECTORY

_RUN_KEY = ["data", "model", "horizon", "seed"]
_DETAILED_MODEL_COUNT = 4


def build_benchmark_page(directory: Path, manifest: dict[str, Any]) -> Page:
    """Build the page of the benchmark in `directory`, whose run.json is `manifest`."""
    results, protocol = read_table(directory / "results.csv"), manifest["settings"]["protocol"]
    run_files = {tuple(run[key] for key in _RUN_KEY): Path(run.get("stored", "")).name for run in manifest["runs"]}
    results["details"] = [
        read_json(directory / RUNS_DIRECTORY / run_files.get(run_key, "")).get("outcome", {}).get("details", {})
        for run_key in results[_RUN_KEY].itertuples(index=False, name=None)
    ]
    items_path = directory / "items.csv"
    items = read_table(items_path) if items_path.exists() else pd.DataFrame(columns=_RUN_KEY)
    baselines = [spec.name for spec in models() if protocol in spec.baseline_of]
    ranks = results.groupby(["data", "horizon"])["mae"].rank().groupby(results["model"]).mean()
    # The palette repeats, so the best models come first and get distinct colours.
    non_baselines = [name for name in ranks.sort_values().index if name not in baselines]
    colours = dict(zip(non_baselines, cycle(PALETTE))) | dict(zip(baselines, cycle([LIGHT_GREY, DARK_GREY])))

    groups = [runs for _, runs in results.groupby(["data", "horizon"], sort=False)]
    rankings = [
        ModelRanking(runs, baselines, index if len(groups) > 1 else None) for index, runs in enumerate(groups, 1)
    ]
    sections = [_build_ranking_section(ranking, colours, items) for ranking in rankings]
    if missing_count := len(manifest["runs"]) - len(results):
        sections.insert(0, Section("Unfinished", warnings=[f"No result yet for {format_count(missing_count, 'run')}."]))
    data_section = Section(
        "Data", subsections=[build_data_section(name, summary) for name, summary in manifest["data"].items()]
    )
    tables = [(ranking.title, ranking.build_table(), ranking.build_notes()) for ranking in rankings]
    return Page(
        "Benchmark",
        ", ".join(manifest["data"]),
        f"{format_count(results['model'].nunique(), 'model')} under the {protocol} protocol, with "
        f"{format_count(len(manifest['seeds']), 'seed')}, on the {manifest['settings']['split']} split.",
        [*sections, data_section, build_settings_section(manifest)],
        dict(zip(EXPORT_FILES, (export.format_markdown(tables), export.format_latex(tables)), strict=True)),
    )


def _build_ranking_section(ranking: ModelRanking, colours: charts.Colours, items: pd.DataFrame) -> Section:
    failed = ranking.runs[ranking.runs["status"] != "ok"]
    failures = [
        f"{model}, seed{'s' * (len(seeds) > 1)} {', '.join(map(str, seeds))}, failed: {error}"
        for (model, error), seeds in failed.groupby(["model", "error"], sort=False, dropna=False)["seed"]
    ]
    section = Section(ranking.title, warnings=failures, tables=[ranking.build_table()], notes=ranking.build_notes())
    if not ranking.runs_by_model:
        return section
    section.tiles = _build_tiles(ranking)
    comparison_figures = [
        *comparison.build_difference_figures(ranking),
        *comparison.build_metric_figures(ranking, colours),
        *comparison.build_training_time_figures(ranking, colours),
        *comparison.build_lead_time_figures(ranking, colours),
    ]
    model_sections = [_build_model_section(ranking, model, items) for model in _select_detailed_models(ranking)]
    section.subsections = [
        Section("Side by side", figures=comparison_figures),
        *(subsection for subsection in model_sections if subsection.figures),
    ]
    for model, runs in ranking.runs_by_model.items():
        run = runs.iloc[0]
        title = f"What {model} chose" + f", seed {run['seed']}" * (len(runs) > 1)
        section.subsections += filter(None, [build_members_section(title, run["details"].get("members", []))])
    return section


def _build_tiles(ranking: ModelRanking) -> list[Tile]:
    best, *runners_up = ranking.runs_by_model
    tiles = [Tile(best, f"has the lowest {ranking.metrics[ranking.primary_metric]}, {ranking.get_mean(best):.4g}")]
    if best != ranking.baseline and np.isfinite(skill := ranking.compute_skill(best)):
        tiles.append(Tile(f"{format_percent(skill)} less", f"error than {ranking.baseline}", "good"))
    if runners_up and (difference := ranking.estimate_difference(runners_up[0], best)):
        label = f"its lead over {runners_up[0]}"
        if np.isnan(difference.low):
            tiles.append(Tile("Too little data", f"for {label}"))
        else:
            tiles.append(Tile("Clear" if difference.is_significant else "Too close to call", label))
    return tiles


def _select_detailed_models(ranking: ModelRanking) -> list[str]:
    """Select the best models, and every model that forecasts at several scales."""

    def has_scales(model: str) -> bool:
        return any(
            len(examples["typical"]["scales"]) > 1 for examples in ranking.get_detail_per_seed(model, "examples")
        )

    ranked_models = list(ranking.runs_by_model)
    candidates = [model for model in ranked_models if model not in ranking.baselines] or ranked_models
    return [model for index, model in enumerate(candidates) if index < _DETAILED_MODEL_COUNT or has_scales(model)]


def _build_model_section(ranking: ModelRanking, model: str, items: pd.DataFrame) -> Section:
    run = ranking.runs_by_model[model].iloc[0]
    figures = comparison.build_window_figures(ranking, model)
    figures += build_loss_figures(
        ranking.build_figure_name(model, "loss"), f"{model}: loss", run["details"].get("losses", {})
    )
    if len(run_items := items[(items[_RUN_KEY] == run[_RUN_KEY]).all(axis=1)]):
        means = {name: run_items[name] / run["windows"] for name in ("actual_total", "forecast_total")}
        figures += build_series_figures(
            ranking.build_figure_name(model) + "-", run_items.assign(**means), "series", f": {model}"
        )
    return Section(model + f", seed {run['seed']}" * (len(ranking.runs_by_model[model]) > 1), figures=figures)
