import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch

import zoo
from zoo.registry import registry
from zoo.report import export
from zoo.report.page import Page, Table

EXPECTED_FIGURES = {
    "forecast": "expected loss actual-forecast-1 totals mae-rmse coverage metric-mae metric-rmse metric-r2 "
    "metric-total-mae variables-static variables-encoder variables-decoder attention importance-inputs "
    "importance-lookback",
    "bench": "against-best against-baseline metric-mse metric-mae time lead hybrid-typical hybrid-worst hybrid-scales "
    "hybrid-loss",
    "demand": "against-best metric-total-r2 metric-wql lead linear-regression-worst linear-regression-totals "
    "linear-regression-mae-rmse",
    "tuning": "history pareto pruned patch-stride option-layers",
}


def get_chart_data(figure):
    return pd.DataFrame(figure.chart["data"]["values"])


@pytest.mark.parametrize("kind", EXPECTED_FIGURES)
def test_a_report_has_its_figures_and_is_rebuilt_identically(kind, request, copy_directory):
    directory = copy_directory(request.getfixturevalue(f"{kind}_directory"))
    assert set(EXPECTED_FIGURES[kind].split()) <= set(zoo.figures(directory))
    original_html = (directory / "report.html").read_bytes()
    (directory / "report.html").unlink()
    assert zoo.write_report(directory).read_bytes() == original_html


@pytest.mark.parametrize(("kind", "metric"), [("bench", "mse"), ("demand", "mae")])
def test_the_figures_agree_with_the_results(kind, metric, request):
    directory = request.getfixturevalue(f"{kind}_directory")
    means, figures = pd.read_csv(directory / "results.csv").groupby("model")[metric].mean(), zoo.figures(directory)
    assert get_chart_data(figures["lead"]).groupby("group")["y"].mean().to_dict() == pytest.approx(
        means.to_dict(), rel=1e-2
    )
    differences = (means - means.min()).drop(means.idxmin())
    assert get_chart_data(figures["against-best"]).set_index("name")["value"].to_dict() == pytest.approx(
        differences.to_dict()
    )


def test_figures_are_saved_as_images(demand_directory, copy_directory, tmp_path):
    directory = copy_directory(demand_directory)
    zoo.write_report(directory, "svg")
    assert {path.stem for path in (directory / "figures").glob("*.svg")} == set(zoo.figures(directory))
    assert "<script>" in ElementTree.parse(directory / "figures/linear-regression-totals.svg").getroot().itertext()
    zoo.figures(directory)["lead"].save(tmp_path / "lead.PNG")
    assert (tmp_path / "lead.PNG").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(zoo.InputError, match="png or svg"):
        zoo.figures(directory)["lead"].save(tmp_path / "lead.bmp")


def test_the_table_is_exported(bench_directory):
    mse = pd.read_csv(bench_directory / "results.csv").query("model == 'hybrid'")["mse"]
    assert f"| hybrid | {mse.mean():.4f} ± {mse.std():.4f} |" in (bench_directory / "results.md").read_text("utf-8")
    assert rf"hybrid & {mse.mean():.4f} $\pm$ {mse.std():.4f} &" in (bench_directory / "results.tex").read_text()


def test_exports_escape_users_text():
    tables = [("<i>", Table(["model"], [[r"a|b_\input{x}&%"]]), [])]
    assert r"### \<i\>" in export.format_markdown(tables)
    assert r"| a\|b\_\\input{x}\&% |" in export.format_markdown(tables)
    assert r"a\textbar{}b\_\textbackslash{}input\{x\}\&\% \\" in export.format_latex(tables)


def test_a_published_error_is_shown_with_its_caveat(public_data, tmp_path):
    zoo.bench("naive", "exchange", horizons=96, out=tmp_path)
    assert "0.081 [1]" in (page := (tmp_path / "report.html").read_text("utf-8"))
    assert "the last test batch was probably dropped" in page


def test_a_failure_while_rendering_keeps_the_results_and_removes_the_stale_report(frame, tmp_path, monkeypatch, caplog):
    def run_commands():
        zoo.bench("naive", frame, horizons=5, out=tmp_path / "bench")
        zoo.forecast(frame, model="naive", horizon=5, out=tmp_path / "forecast")

    run_commands()
    for path in tmp_path.glob("*/*.csv"):
        path.unlink()
    with monkeypatch.context() as patch:
        patch.setattr(Page, "render_html", lambda page: 1 / 0)
        run_commands()
    assert caplog.text.count("ZeroDivisionError") == 2
    assert sorted(path.name for path in tmp_path.glob("*/*.csv")) == ["forecast.csv", "results.csv", "totals.csv"]
    assert not list(tmp_path.glob("*/report.html"))
    assert all(zoo.write_report(directory).exists() for directory in tmp_path.iterdir())
    run_commands()  # the rebuilt reports carry the marker, so they may be replaced


def test_a_failure_while_explaining_omits_only_the_explanation(frame, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("zoo.forecasting.explanation.explanation.compute_permutation_importance", lambda *_: 1 / 0)
    zoo.forecast(frame, model="linear-regression", horizon=5, out=tmp_path)
    assert "will lack an explanation" in caplog.text
    assert {"coverage", "importance-inputs"} & set(zoo.figures(tmp_path)) == {"coverage"}


@pytest.mark.parametrize("name", ["report.html", "results.md", "figures/plot.png"])
def test_a_users_own_file_is_never_replaced(name, bench_directory, copy_directory):
    directory = copy_directory(bench_directory)
    (directory / name).parent.mkdir(exist_ok=True)
    (directory / name).write_text("mine")
    with pytest.raises(zoo.InputError, match="not written by zoo"):
        zoo.write_report(directory, "png")
    if "/" not in name:
        with pytest.raises(zoo.InputError, match="not written by zoo"):
            zoo.bench("naive", out=directory)
    assert (directory / name).read_text() == "mine"


def test_a_forecast_rejects_a_directory_with_a_users_report_before_it_trains(frame, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(zoo.InputError, match="not written by zoo"):
        zoo.forecast(frame, out=tmp_path, progress=pytest.fail)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_directories_of_the_first_release_give_a_partial_report(bench_directory, forecast_directory, copy_directory):
    directory = copy_directory(bench_directory)
    manifest = json.loads((directory / "run.json").read_text())
    for run in manifest["runs"]:
        del run["stored"]
    (directory / "run.json").write_text(json.dumps(manifest))
    assert list(zoo.figures(directory)) == ["metric-mse", "metric-mae", "time"]
    directory.rename(directory.with_name("bench"))
    directory = copy_directory(forecast_directory)
    (directory / "details.json").unlink()
    assert "There are no backtests" in zoo.write_report(directory).read_text("utf-8")


def test_a_directory_with_missing_or_inconsistent_results_is_rejected(forecast_directory, copy_directory, tmp_path):
    with pytest.raises(zoo.InputError, match="holds no results"):
        zoo.write_report(tmp_path / "absent")
    assert not (tmp_path / "absent").exists()
    directory = copy_directory(forecast_directory)
    pd.read_csv(directory / "totals.csv")[::-1].to_csv(directory / "totals.csv", index=False)
    with pytest.raises(zoo.InputError, match="altered or damaged"):
        zoo.write_report(directory)


def test_a_saved_model_reports_its_own_forecast_and_no_old_backtests(forecast_directory, sales, copy_directory):
    directory = copy_directory(forecast_directory)
    zoo.predict(directory / "model", sales, out=directory)
    assert list(zoo.figures(directory)) == ["expected"]


@pytest.mark.parametrize(
    ("row_count", "overrides"),
    [(12, {}), (60, {"quantiles": 0.5}), (200, {"horizon": 1}), (200, {"model": "naive,linear-regression"})],
)
@pytest.mark.parametrize("has_dates", [True, False])
def test_unusual_forecasts_get_a_complete_report(frame, row_count, overrides, has_dates, tmp_path, caplog):
    frame.iloc[-3, 0], frame["flat"] = np.nan, 0.0
    frame = (
        frame[-row_count:]
        if has_dates
        else frame[-row_count:].set_axis(pd.RangeIndex(row_count, name="step")).reset_index()
    )
    defaults = {
        "model": "linear-regression",
        "horizon": 7,
        "kind": "measurement",
        "time": "date" if has_dates else "step",
    }
    zoo.forecast(frame, **{**defaults, **overrides}, out=tmp_path)
    assert "report" not in " ".join(caplog.messages)
    assert all(b"<path" in figure.render("svg") for figure in zoo.figures(tmp_path).values())


def test_a_benchmark_with_gaps_and_a_failed_model_gets_a_complete_report(frame, tmp_path):
    class Broken(torch.nn.Module):
        def __init__(self, shape, options):
            raise RuntimeError("<no luck>")

    frame.iloc[170:180] = np.nan
    zoo.register(Broken)
    try:
        zoo.bench("broken,linear-regression", frame, horizons=[3, 5], out=tmp_path)
    finally:
        registry.cache_clear()
    assert "failed: RuntimeError: &lt;no luck&gt;" in (tmp_path / "report.html").read_text("utf-8")
    assert "| broken | failed |" in (tmp_path / "results.md").read_text("utf-8")
    assert {"1-data-3-against-best", "2-data-5-linear-regression-worst"} < set(zoo.figures(tmp_path))


def test_a_control_character_in_a_name_does_not_break_image_rendering(frame, tmp_path):
    zoo.forecast(frame.set_axis(["a\x01b", '&<"é中😀'], axis=1), model="naive", horizon=3, out=tmp_path)
    assert "a b" in ElementTree.fromstring(zoo.figures(tmp_path)["expected"].render("svg")).itertext()
