"""The console in real Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from memory_workers.operations.keys import create_key
from tests.support.web import furnish

USER = "张 三/<i>"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "This test needs `chromium` on the PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def sign_in(browser, system, memory):
    """Gives a signed-in page, and afterwards checks that nothing failed, popped up or came from elsewhere."""
    complaints, addresses = [], []

    def open_page(**options):
        page = browser.new_page(base_url=system.http_url, **{"locale": "en-GB", **options})
        page.on("console", lambda message: message.type in ("warning", "error") and complaints.append(message.text))
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto("/")
        page.locator("[name=key]").fill(create_key(system.backend, memory.tenant, "operator"))
        page.keyboard.press("Enter")
        expect(page.locator("figure svg")).to_have_count(3)
        return page

    yield open_page
    assert complaints == []
    assert all(address.startswith(f"{system.http_url}/") for address in addresses)


def press(place, name):
    place.get_by_text(name, exact=True).first.click()


def test_an_operator_corrects_forgets_restores_and_erases(sign_in, memory):
    memory.record(USER, "s", "user", "I live in Leeds.")
    memory.remember(USER, "<img src=x onerror=alert(1)>", slot="likes")
    assert memory.wait(120)
    page = sign_in()
    press(page, "Users")
    press(page, USER)
    expect(page.locator("article", has_text="<img src=x")).to_be_visible()

    leeds = page.locator("article", has_text="I live in Leeds")
    press(leeds, "Correct")
    leeds.get_by_label("The right value").fill("Bristol")
    press(leeds, "Save")
    expect(page.locator(".timeline li")).to_contain_text(["Bristol", "Leeds"])

    press(page.locator("article", has_text="Bristol"), "Forget")
    expect(page.get_by_role("status")).to_contain_text("Forgotten")
    expect(page.locator("main")).not_to_contain_text("Bristol")
    press(page, "Restore")
    expect(page.locator("article", has_text="Bristol")).to_be_visible()

    press(page, "Try a query")
    page.get_by_label("Query").fill("Where do I live?")
    press(page, "Recall")
    expect(page.get_by_label("Query")).to_have_value("Where do I live?")
    expect(page.locator("pre")).to_contain_text("Bristol")
    expect(page.locator("tr", has_text="Bristol").first.locator(".score")).to_contain_text(".")

    press(page, "Users")
    press(page, USER)
    page.get_by_label("Type the user id").fill(USER)
    press(page, "Erase")
    expect(page.locator("h1")).to_contain_text("Erased")
    assert memory.facts(USER, history=True) == []


def test_an_operator_settles_what_waits_for_a_person(sign_in, memory):
    ids, page = furnish(memory), sign_in()
    press(page.locator("header"), "Review")
    page.get_by_label("Quandong oil").check()
    press(page, "Accept ticked")
    expect(page.get_by_role("status")).to_have_text("Items settled: 1.")
    assert memory.explain(ids.pending).fact.state == "active"

    press(page.locator("header"), "Task runs")
    press(page, "Refund the Quandong")
    page.get_by_label("Its output").fill('{"refund": "R-1"}')
    press(page, "It happened")
    expect(page.get_by_role("status")).to_be_visible()
    assert memory.runs.get(ids.in_doubt).outputs["pay_back"] == {"refund": "R-1"}

    press(page.locator("header"), "Dead letters")
    page.get_by_label(str(ids.letter), exact=True).check()
    press(page, "Replay ticked")
    expect(page.get_by_role("status")).to_have_text("Jobs sent back to the inbox: 1.")
    press(page, "Sign out")
    expect(page.get_by_label("API key")).to_be_visible()


@pytest.mark.parametrize("width", [390, 1280])
def test_every_page_speaks_chinese_and_fits_the_window(sign_in, memory, width):
    ids, page = furnish(memory), sign_in(locale="zh-CN", viewport={"width": width, "height": 800})
    paths = ["users", "user?user=u", "playground", "review", "review?kind=thumbs_down", "runs", "dead-letters"]
    for path in ["/", f"/console/run?run={ids.in_doubt}", *(f"/console/{path}" for path in paths)]:
        page.goto(path)
        expect(page.locator("header")).to_contain_text("总览")
        assert page.locator("html").evaluate("html => html.scrollWidth") <= width, path
    press(page, "English")
    expect(page.locator("h1")).to_have_text("Dead letters")
