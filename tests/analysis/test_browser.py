import os
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import sync_playwright

from islands.analysis.report import write_report
from tests.analysis.factories import failed, search, traceback

pytestmark = pytest.mark.browser

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "</pre><script>document.title = 'ran'</script><img src=missing.png> $x^$ 学習率"


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """The report of a run that is full of awkward text, and all that the page asked for or complained of."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("ISLANDS_REQUIRE_BROWSER") else pytest.skip)("chromium is not on PATH")
    result = search(50)
    records = [*result.records[:-1], result.records[-1]._replace(outcome=failed(traceback(f"OSError: {MARKUP}")))]
    params = [{MARKUP: MARKUP, "w" * 300: "v" * 300, "rate": point["rate"]} for point in result.params]
    result = replace(result, records=records, params=params, names=list(params[0]))
    path = write_report(result, tmp_path_factory.mktemp("report") / "report.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page, requests, complaints = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(path.as_uri())
        yield page, requests, complaints
        browser.close()


def test_every_plot_shows_and_no_request_leaves_the_page(opened):
    page, requests, complaints = opened
    shown = page.eval_on_selector_all("img", "images => images.filter(i => i.naturalWidth > 0).map(i => i.alt)")
    assert shown == ["Convergence", "Importance", "Parameters", "Workers", "Islands and arities", "Migration"]
    assert [url for url in requests if not url.startswith("data:")] == [page.url.partition("#")[0]]
    assert complaints == []


def test_users_text_stays_text_and_a_traceback_opens(opened):
    page, _, _ = opened
    assert page.locator("script").count() == 0
    assert MARKUP in page.inner_text("#summary")
    page.click("nav >> text=Failures")
    group = page.locator("details", has_text="OSError")
    assert not group.locator("pre").is_visible()
    group.locator("summary").click()
    assert group.locator("pre").inner_text().endswith(MARKUP)


@pytest.mark.parametrize("width", [400, 1280])
def test_long_text_does_not_widen_the_page(opened, width):
    page, _, _ = opened
    page.set_viewport_size({"width": width, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= width
