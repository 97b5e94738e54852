"""The report, in a real browser."""

import shutil
from contextlib import contextmanager

import pytest
from helpers import run_cli
from playwright.sync_api import expect, sync_playwright

import kavosh
from kavosh.synthetic.quest import Quest, write_baskets

HOSTILE = [
    "<img src=x onerror=window.hacked=1>",
    "</script><script>window.hacked=1</script>",
    "<!--",
    'O\'Neil "x" &amp;',
]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("install Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def opened(browser, path):
    """The page must raise no error, and ask for nothing but itself."""
    page, complaints = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", complaints.append)
    page.on(
        "request",
        lambda request: request.url.startswith(("data:", "blob:", path.as_uri())) or complaints.append(request.url),
    )
    page.goto(path.as_uri())
    page.wait_for_selector("table.dataTable tbody td")
    yield page
    assert complaints == []


def column(page, number):
    return page.locator(f"table.dataTable tbody tr td:nth-child({number})").all_inner_texts()


def test_sort_search_filter_and_plain_words(browser, tmp_path):
    write_baskets(Quest(baskets=5000, items=100, patterns=20), tmp_path / "a.csv")
    rules = kavosh.mine_rules(tmp_path / "a.csv", min_count=20)
    rules.write(tmp_path / "rules.parquet")
    assert run_cli("report", tmp_path / "rules.parquet", "-o", tmp_path / "report.html").returncode == 0
    with opened(browser, tmp_path / "report.html") as page:
        expect(
            page.get_by_text(f"{len(rules):,} rules from 5,000 baskets. This page shows the best 1,000")
        ).to_be_visible()
        expect(page.locator("g.mark-symbol.role-mark").first.locator("path")).to_have_count(1000)

        before = page.locator("svg text", has_text="Of the").text_content()
        page.locator("g.mark-symbol.role-mark").first.locator("path").last.click(force=True)
        expect(page.locator("svg text", has_text="Of the")).not_to_have_text(before)

        page.locator("summary").first.click()
        expect(page.locator("details p").first).to_contain_text("times the rate among all baskets")
        page.locator("table.dataTable th", has_text="Lift").first.locator(".dt-column-order").click()
        expect(page.locator("table.dataTable th.dt-ordering-asc").first).to_contain_text("Lift")
        assert column(page, 6) == sorted(column(page, 6), key=float)

        page.get_by_role("button", name="Add a filter").click()
        page.locator("select.dtsb-data").select_option(label="Confidence, %")
        page.locator("select.dtsb-condition").select_option(">")
        page.locator("input.dtsb-value").press_sequentially("90")
        expect(page.locator(".dt-info")).to_contain_text("filtered")
        page.wait_for_function(
            "parseFloat(document.querySelector('table.dataTable tbody td:nth-child(5)').innerText) > 90"
        )
        page.locator("input[type=search]").fill("no such product")
        expect(page.get_by_text("No matching records")).to_be_visible()


@pytest.mark.parametrize("mine", [kavosh.mine_rules, kavosh.mine_itemsets])
def test_hostile_names_stay_text_and_no_basket_id_appears(browser, tmp_path, mine):
    log = [(f"secret-{order}", item) for order in range(3) for item in HOSTILE[order : order + 2]]
    mine(log, layout="log").write(tmp_path / "report.html")
    assert "secret-" not in (tmp_path / "report.html").read_text()
    with opened(browser, tmp_path / "report.html") as page:
        page.locator("svg .role-mark path").first.hover(force=True)
        assert set(HOSTILE) <= {text.strip() for text in column(page, 1)}
        assert page.evaluate("window.hacked") is None


def test_a_report_of_no_rules(tmp_path):
    kavosh.mine_rules([["a"]]).write(tmp_path / "report.html")
    assert "Nothing was found" in (tmp_path / "report.html").read_text()
