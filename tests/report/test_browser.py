import shutil
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import zoo
from zoo.report.files import read_table


@pytest.fixture(scope="module")
def open_report(require_resource):
    """Opens a directory's report, and asserts on exit that it caused no console message, dialog or request."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    require_resource(chromium, "Chromium on the PATH")

    @contextmanager
    def open_report(directory, width=1280):
        page = browser.new_page(viewport={"width": width, "height": 800})
        problems, report_path = [], directory / "report.html"
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda event_data: problems.append(str(event_data)))
        page.on("request", lambda request: request.url == report_path.as_uri() or problems.append(request.url))
        page.goto(report_path.as_uri())
        page.wait_for_selector("body[data-rendered]", timeout=120_000)
        yield page
        page.close()
        assert problems == []

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield open_report
        browser.close()


@pytest.mark.parametrize("kind", ["forecast", "bench", "demand", "tuning"])
def test_every_figure_is_rendered_and_fits_a_phone_viewport(kind, open_report, request):
    directory = request.getfixturevalue(f"{kind}_directory")
    with open_report(directory, width=375) as page:
        rendered_ids = page.eval_on_selector_all("figure:has(.role-mark > *)", "nodes => nodes.map(node => node.id)")
        assert rendered_ids == list(zoo.figures(directory))
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_search_finds_a_product_and_shows_its_own_forecast(open_report, forecast_directory):
    forecast = read_table(forecast_directory / "forecast.csv").query("id == 'Aspirin 500'")
    total = read_table(forecast_directory / "totals.csv").set_index("id").at["Aspirin 500", "forecast"]
    with open_report(forecast_directory) as page:
        expect(page.locator("#list button")).to_have_count(8)
        page.fill("#search", "500 aspi")
        expect(page.locator("#list button")).to_have_count(1)
        expect(page.locator("#series-detail h4")).to_have_text("Aspirin 500")
        expect(page.locator("#series-detail p")).to_contain_text(f"Expect {total:.3g} in all,")
        rows = page.eval_on_selector_all(
            "#series-chart .mark-rule.role-mark line", "nodes => nodes.map(node => node.__data__.datum)"
        )
        assert [row["label"] for row in rows[-7:]] == forecast["time"].tolist()
        assert [row["high"] for row in rows[-7:]] == pytest.approx(forecast["q0.9"].tolist())
        page.fill("#search", "no such thing")
        expect(page.locator("#match-count")).to_contain_text("0 of 8")
        expect(page.locator("#series-detail")).to_be_hidden()


def test_user_text_is_not_interpreted_as_markup(open_report, forecast_directory, special_names):
    with open_report(forecast_directory) as page:
        assert set(special_names) < set(page.locator("#section-1 td:first-child").all_text_contents())
        assert {"<script>", "constructor"} < set(page.locator("#expected svg text").all_text_contents())
        for name in special_names:
            page.locator("#list button").filter(has=page.get_by_text(name, exact=True)).click()
            expect(page.locator("#series-detail h4")).to_have_text(name)
        for bar in page.locator("#expected .mark-rect.role-mark path").all():
            bar.hover(force=True)
        expect(page.locator("#vg-tooltip-element")).to_be_visible()
        assert "<b>shelf" in page.locator("#variables-static svg text").all_text_contents()
        assert page.locator("img, b").count() == 0


def test_five_thousand_products_give_a_small_page_whose_search_finds_the_last(open_report, tmp_path):
    counts = np.random.default_rng(0).poisson(np.linspace(20, 1, 5000), (250, 5000))
    frame = pd.DataFrame(counts, pd.date_range("2024", periods=250, name="day"), [f"p{index}" for index in range(5000)])
    zoo.forecast(frame, kind="demand", model="seasonal-naive", horizon=31, out=tmp_path)
    assert (tmp_path / "report.html").stat().st_size < 15e6
    with open_report(tmp_path) as page:
        page.fill("#search", "p4999")
        expect(page.locator("#match-count")).to_contain_text("1 of 5,000")
        expect(page.locator("#series-detail p")).to_contain_text(
            f"Expect {counts[-7:, -1][np.arange(31) % 7].sum()} in all,"
        )


def test_long_names_and_large_numbers_are_not_clipped(open_report, frame, demand_directory, tmp_path):
    names = [f"Paracetamol 1000 mg film-coated tablets, box of {count}" for count in (8, 16)]
    zoo.forecast(1e6 * frame.set_axis(names, axis=1), model="naive", horizon=7, out=tmp_path)
    for directory in (tmp_path, demand_directory):
        with open_report(directory) as page:
            find_clipped_cells = "nodes => nodes.filter(n => n.scrollWidth > n.clientWidth + 1).map(n => n.textContent)"
            assert page.eval_on_selector_all(".table, td", find_clipped_cells) == []


def test_the_list_and_the_table_format_a_number_identically(open_report, frame, tmp_path):
    zoo.forecast(frame + 123_456_789, kind="measurement", model="naive", horizon=7, out=tmp_path)
    with open_report(tmp_path) as page:
        _, value, range_text, *_ = page.locator("#section-1 tbody tr").first.locator("td").all_text_contents()
        assert len({*range_text.split(" to ")}) == 2
        expect(page.locator("#series-detail p")).to_contain_text(
            f"Expect {value} on average, with a range of {range_text}."
        )
