"""What a forecast's report costs: to make, to make again, and to open in Chromium."""

import shutil
import time
from functools import partial
from unittest.mock import patch

from .row import ZOO, Entry, Row, Timing, time_call


def time_first_report(product_count, config):
    """All that `zoo.forecast` does for the report: backtests, explanation and page."""
    import zoo
    from zoo.forecasting import tables

    durations = []

    def time_publishing(*arguments, publish=tables.publish_report):
        durations.append(time_call(partial(publish, *arguments), 0.0))

    transactions, out = (
        zoo.sample(config.select_size(product_count, 3), volume=0.15),
        config.scratch_directory / f"report-{product_count}",
    )
    columns = {"time": "transaction_date", "id": "product_no", "value": "quantity"}
    with patch.object(tables, "publish_report", time_publishing):
        total_seconds = time_call(partial(zoo.forecast, transactions, **columns, model="lightgbm", out=out), 0.0)
    return Timing(durations[0], f"{durations[0] / total_seconds:.0%} of the forecast")


def _get_forecast_directory(product_count, config):
    if not (directory := config.scratch_directory / f"report-{product_count}").exists():
        time_first_report(product_count, config)
    return directory


def time_report_rebuild(product_count, config):
    import zoo

    return Timing(time_call(partial(zoo.write_report, _get_forecast_directory(product_count, config))))


def time_page_load(product_count, config):
    from playwright.sync_api import sync_playwright

    page = _get_forecast_directory(product_count, config) / "report.html"
    with sync_playwright() as playwright:
        browser_page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start_time = time.perf_counter()
        browser_page.goto(page.as_uri())
        browser_page.wait_for_selector("body[data-rendered]")
        return Timing(time.perf_counter() - start_time, f"{page.stat().st_size / 1e6:.1f} MB")


def build_rows(config):
    for product_count in (20, 5000):
        for description, run in {
            "made with a `lightgbm` forecast": time_first_report,
            "made again": time_report_rebuild,
            "drawn": time_page_load,
        }.items():
            yield Row("reports", f"{product_count:,} products, {description}", Entry(ZOO, partial(run, product_count)))
