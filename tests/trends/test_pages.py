"""The pages in real Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from opinionstream.trends import texts
from opinionstream.trends.web import PAGES
from tests.trends.made import DAY, HOUR, MARCH, pair, several, surge
from tests.trends.sites import Site

MARKUP = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def shop():
    events = [
        *surge(MARCH),
        *several(35, "Quick [delivery+]", subject="Globex", rating=5, attributes={"country": "DE"}),
        *several(2, "Odd [hinge-]", subject="Globex", rating=1, time=MARCH - DAY),
        *pair("😀😀 Great [screen+] | I bought it in May", time=MARCH + 3 * HOUR, subject="Initech"),
        *pair(f"{MARKUP} [{MARKUP} delivery-]", subject=MARKUP, source=MARKUP, attributes={MARKUP: MARKUP}),
        *pair("", skipped="empty"),
        *pair("Undated", time=None),
    ]
    with Site(events) as site:
        yield site


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        page, problems = context.new_page(), []
        page.on("pageerror", problems.append)
        page.on("console", lambda line: "Content Security Policy" in line.text and problems.append(line.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1") or problems.append(request.url))
        yield page
        assert problems == []


@pytest.mark.parametrize(("width", "scheme"), [(1440, "light"), (360, "dark")])
def test_every_page_fits_the_screen_and_keeps_markup_as_text(page, shop, width, scheme):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    for path in PAGES:
        page.goto(shop.address + path[1:] + "?theme=delivery" * (path == "/theme"))
        expect(page.locator(".card").first).to_be_visible()
        expect(page.locator("#filters")).to_contain_text(MARKUP)
        expect(page.locator(".facts")).to_contain_text("1 skipped")
        expect(page.locator(".facts")).to_contain_text("1 without a time")
        expect(page.locator(".chart canvas")).to_have_count(3 if path in ("/", "/theme") else 0)
        assert page.locator("img").count() == 1  # the logo
        assert page.evaluate("document.documentElement.scrollWidth") <= width, path
    background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", background)[0]) < 100) == (scheme == "dark")


def test_the_overview_says_what_is_worst_whose_it_is_and_when_it_began(page, shop):
    page.goto(shop.address)
    expect(page.locator(".briefing .answer")).to_have_text(["delivery", "Acme", "4 Mar 2024"])
    expect(page.locator(".briefing")).to_contain_text("273 negative of 308 mentions")
    page.get_by_role("link", name="80 complaints").click()
    expect(page.get_by_role("heading", name="80 texts")).to_be_visible()
    page.get_by_role("button", name="Show more").click()
    expect(page.locator(".text")).to_have_count(60)


def test_a_filter_goes_into_the_address_and_follows_from_page_to_page(page, shop):
    page.goto(shop.address + "themes")
    page.locator("summary", has_text="Subject").click()
    page.get_by_role("checkbox", name="Globex").check()
    page.keyboard.press("Escape")
    expect(page).to_have_url(shop.address + "themes?subject=Globex")
    expect(page.locator("tbody th")).to_have_text(["delivery", "hinge"])
    expect(page.locator("tr", has_text="hinge").locator(".net")).to_have_class(re.compile("uncertain"))
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    assert len(download.value.path().read_text().splitlines()) == 3
    page.get_by_role("link", name="Texts", exact=True).click()
    expect(page.get_by_role("heading", name="37 texts")).to_be_visible()
    page.go_back()
    page.go_back()
    expect(page.locator("tbody th")).to_have_count(3)


def test_a_heat_map_cell_leads_to_its_texts_with_aspects_marked_and_facts_told_apart(page, shop):
    page.goto(shop.address + "comparison")
    page.locator("tr", has_text="screen").locator("a.heat").click()
    expect(page.locator(".text mark.positive")).to_have_text("screen")
    expect(page.locator(".text .opinion")).to_have_text("😀😀 Great screen")
    expect(page.locator(".text .fact")).to_have_text("I bought it in May")


def test_a_search_goes_on_through_the_slices_of_a_large_store(page, shop, monkeypatch):
    monkeypatch.setattr(texts, "SEARCH_SLICE", 2)
    page.goto(shop.address + "texts")
    page.get_by_role("searchbox").fill("ODD")
    page.keyboard.press("Enter")
    expect(page.locator(".text .hit")).to_have_text(["Odd", "Odd"])


def test_a_chart_can_be_read_and_opened_by_keyboard(page, shop):
    page.goto(shop.address + "?subject=Initech")
    expect(page.locator(".chart canvas")).to_have_count(3)
    chart = page.get_by_role("group", name="Volume over time")
    chart.press("End")
    expect(chart.locator(".tip")).to_contain_text("Positive1")
    chart.press("Enter")
    expect(page.get_by_role("heading", name="1 text", exact=True)).to_be_visible()


def test_pages_fill_in_as_records_arrive(page, site):
    page.goto(site.address)
    expect(page.get_by_text("No records here yet")).to_be_visible()
    site.add(pair("Bad [battery-]"))
    expect(page.locator(".briefing")).to_contain_text("battery")
    page.get_by_role("link", name="Live feed").click()
    expect(page.locator(".text")).to_have_count(1)
    site.add(pair("Late but newly arrived", time=MARCH - DAY))
    expect(page.locator(".text p").first).to_have_text("Late but newly arrived")


def test_a_bad_address_shows_which_parameter_is_wrong(page, shop):
    page.goto(shop.address + "themes?from=soon&to=later")
    expect(page.get_by_role("alert")).to_contain_text("from: must be a date")
