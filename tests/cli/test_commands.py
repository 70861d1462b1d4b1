import json
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import zoo


def test_listing_imports_nothing_heavy(run_zoo):
    listing = run_zoo("models", PYTHONPROFILEIMPORTTIME="1")
    assert re.findall(r"^ (\S+)  ", listing.stdout, re.M)[1:] == [spec.name for spec in zoo.models()]
    imported = {line.split("|")[-1].strip() for line in listing.stderr.splitlines()}
    assert "pluggy" in imported
    assert not imported & {"torch", "darts", "numpy", "pandas"}


def test_a_wrappers_options_include_its_backbones(run_zoo):
    options = run_zoo("models", "scaleformer").stdout
    assert re.search(r"variant +fourier +wavelet .*One of: fourier, wavelet", options)
    assert "backbone" in options


def test_bench_on_the_embedded_data_prints_a_table_and_no_library_logs(run_zoo, tmp_path):
    process = run_zoo(
        "bench", "--models", "hybrid,patchtst", "--seeds", 2, "--set", "epochs=1", "--set", "epoch_batches=3"
    )
    assert process.returncode == 0, process.stderr
    for model in ("hybrid", "patchtst", "naive"):
        assert re.search(rf"^{model} +24 +104 +\d\.\d{{4}} ± \d\.\d{{4}}", process.stdout, re.M)
    assert all(line.startswith(("co2", "Results", "Open")) for line in process.stderr.splitlines() if line)
    assert [path.name for path in tmp_path.iterdir()] == ["zoo-results"]


def test_sample_inspect_forecast_and_predict_work_in_sequence(run_zoo, tmp_path):
    assert run_zoo("sample", "sales.csv", "--products", 5, "--days", 150).returncode == 0
    read_flags = ("--time", "transaction_date", "--id", "storeNo,product_no", "--value", "quantity", "--top", 4)
    summary = json.loads(run_zoo("inspect", "sales.csv", *read_flags, "--json").stdout)
    assert (summary["series"], summary["frequency"], summary["total"]) == (4, "D", zoo.sample(5, 150)["quantity"].sum())
    process = run_zoo(
        "forecast", "sales.csv", *read_flags, "--horizon", 7, "--model", "tft,xgboost", "--set", "epochs=1"
    )
    assert process.returncode == 0, process.stderr
    assert "Total demand from 2023-05-31 to 2023-06-06" in process.stdout
    assert all(
        line.startswith(("sales:", "backtest", "forecast.csv", "Open")) for line in process.stderr.splitlines() if line
    )
    assert run_zoo("predict", "zoo-forecast/model", "sales.csv").returncode == 0
    assert (tmp_path / "zoo-prediction/totals.csv").read_text() == (tmp_path / "zoo-forecast/totals.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("models [bold]x", "Unknown model '[bold]x'"),
        ("forecast absent.csv", "absent.csv does not exist"),
        ("predict . absent.csv", "not a saved model"),
        ("bench --models naive --set layers", "MODEL.OPTION=VALUE"),
        ("bench --models naive --device cuda", "Choose from: auto, cpu"),
        ("bench --models naive --config absent.toml", "absent.toml cannot be read"),
        ("bench --models naive --data ili", "put national_illness.csv in . (ZOO_DATA_DIR)"),
    ],
)
def test_bad_input_exits_with_2_and_one_line(run_zoo, tmp_path, arguments, message):
    process = run_zoo(*arguments.split(), CUDA_VISIBLE_DEVICES="", HF_HUB_OFFLINE="1", HF_HOME="hub", ZOO_DATA_DIR=".")
    assert (process.returncode, process.stdout, process.stderr.count("\n")) == (2, "", 1)
    assert message in process.stderr
    assert not (tmp_path / "zoo-results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("bench --models nosuch --freq W", "Unknown model"),
        ("bench --models naive --data co2,absent.csv", "absent.csv does not exist"),
        ("bench --models naive --out file.csv/results", "not a writable directory"),
        ("forecast file.csv --device tpu", "Unknown device"),
        ("forecast file.csv --holidays xx", "Unknown country 'XX'"),
        ("inspect file.csv --timezone Berlin", "such as Europe/Berlin"),
        ("inspect file.csv --top 0", "top=0"),
        ("predict . file.csv", "not a saved model"),
        ("tune --model patchtst --storage file.db", "sqlite:///FILE"),
        ("report .", "holds no results"),
        ("report . --figures gif", "png or svg"),
        ("sample file.csv", "would be replaced"),
        ("plugin new 1st", "cannot be named"),
    ],
)
def test_bad_arguments_are_rejected_before_anything_heavy_is_imported(run_zoo, tmp_path, arguments, message):
    (tmp_path / "file.csv").touch()
    process = run_zoo(*arguments.split(), PYTHONPROFILEIMPORTTIME="1")
    assert process.returncode == 2
    assert message in process.stderr
    assert not {line.split("|")[-1].strip() for line in process.stderr.splitlines()} & {"torch", "darts", "pandas"}


def test_a_named_dataset_is_downloaded_once(run_zoo, public_data):
    content, requests = (public_data / "national_illness.csv").read_bytes(), []
    dataset_path = "/datasets/thuml/Time-Series-Library/resolve/main/illness/national_illness.csv"

    class FakeHubHandler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            if self.path != dataset_path:  # the client also queries API endpoints
                self.send_error(404)
                return
            self.send_response(200)
            for header in {"ETag": '"1"', "X-Repo-Commit": "0" * 40, "Content-Length": str(len(content))}.items():
                self.send_header(*header)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            if self.path == dataset_path:
                self.wfile.write(content)

    with HTTPServer(("127.0.0.1", 0), FakeHubHandler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HOME": "hub", "HF_HUB_OFFLINE": "0"}
        environment |= {"HF_HUB_ETAG_TIMEOUT": "10", "HF_HUB_DOWNLOAD_TIMEOUT": "10"}  # do not inherit the user's
        for expects_download in (True, False):
            requests.clear()
            process = run_zoo("bench", "--models", "naive", "--data", "ili", ZOO_DATA_DIR="", **environment)
            assert "6.2133" in process.stdout, process.stderr
            assert (dataset_path in requests) == expects_download
        server.shutdown()
