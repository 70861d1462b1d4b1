import zoo


def test_report_rebuilds_the_page_and_saves_the_figures(run_zoo, frame, tmp_path):
    zoo.bench("naive", frame, horizons=5, out=tmp_path / "run")
    (tmp_path / "run/report.html").unlink()
    process = run_zoo("report", "run", "--figures", "png")
    assert (process.returncode, process.stderr) == (0, "")
    assert (tmp_path / process.stdout.splitlines()[0]).read_text("utf-8").startswith("<!doctype html>")
    assert (tmp_path / "run/figures/metric-mse.png").exists()


def test_report_rejects_a_directory_without_results(run_zoo):
    process = run_zoo("report", ".")
    assert (process.returncode, "holds no results" in process.stderr) == (2, True)
