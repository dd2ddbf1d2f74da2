import select
from urllib.parse import urlencode

import pytest

from tests.support.browser import chromium
from tests.support.commands import wait_until
from tests.support.serving import HOSTILE_PATH, HOSTILE_TITLE, SCRIPT, TOKEN, serving
from warcmill.crawldb.pausing import is_paused
from warcmill.server.app import url_of


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def element(browser, selector):
    return browser.find_element("css selector", selector)


def replay(browser, hostile, path):
    browser.get(f"{hostile.client.url}/web/{hostile.url('shop.test', path)}")


def test_crawled_script_is_shown_as_text(browser, hostile):
    url = hostile.url("shop.test", HOSTILE_PATH)
    expected = {
        "/": ["shop.test"],
        "/urls": [url, HOSTILE_TITLE],
        f"/url?{urlencode({'url': url})}": [url, HOSTILE_TITLE],
        "/host?host=shop.test": [url, SCRIPT],
        "/broken-links": [SCRIPT],
        f"/urls?{urlencode({'q': HOSTILE_TITLE})}": ["Nothing matches"],
    }
    browser.get_log("browser")
    for path, texts in expected.items():
        browser.get(hostile.client.url + path)
        shown = element(browser, "main").text
        assert all(text in shown for text in texts), path
        assert browser.execute_script("return [window.attacked, document.querySelector('main script, main img')]") == [
            None,
            None,
        ]
    assert browser.get_log("browser") == []


def test_a_page_replays_as_it_looked(browser, hostile):
    replay(browser, hostile, "/old")
    assert browser.execute_script("return [...document.images].map(image => image.naturalWidth)") == [1, 1, 1, 7]
    assert element(browser, "h1").value_of_css_property("color") == "rgba(1, 2, 3, 1)"
    background = element(browser, "body").value_of_css_property("background-image").split('"')[1]
    assert hostile.client.get(background.removeprefix(hostile.client.url), allow_redirects=True).ok
    element(browser, "#home").click()
    wait_until(lambda: browser.title == "Shop", "the link to be followed", 30)


def test_an_archived_page_reaches_neither_the_api_nor_the_live_web(browser, hostile):
    live = url_of(hostile.live)
    browser.get(f"{hostile.client.url}/url?url={hostile.url('shop.test', '/escape')}")
    assert browser.current_url.startswith(f"{hostile.client.url}/url")
    for link in "#out", "#drawn text":
        replay(browser, hostile, "/escape")
        element(browser, "#send").click()
        assert (browser.title, browser.execute_script("return window.origin")) == ("Escape", "null")
        element(browser, link).click()
        wait_until(lambda: browser.title == "Not in the archive", "the link to be followed", 30)

    # The second defence alone: this script runs in the page with its policy, as if the sandbox had let it.
    replay(browser, hostile, "/escape")
    attempts = "Promise.allSettled(arguments[0].map(url => fetch(url, {mode: 'no-cors'}))).then(arguments[1])"
    results = browser.execute_async_script(attempts, [f"{hostile.client.url}/api/status", live])
    assert [result["status"] for result in results] == ["rejected", "rejected"]
    assert not is_paused(hostile.store)
    assert select.select([hostile.live], [], [], 0)[0] == [], "something connected to the live web"


def test_steering_by_page(browser, copy):
    def press(button, outcome):
        element(browser, button).click()
        wait_until(lambda: outcome in element(browser, "#outcome").text, outcome, 60)

    with serving(copy) as client:
        browser.get(f"{client.url}/control")
        press("#pause", "The token is missing or wrong")
        browser.get(f"{client.url}/archive")
        browser.get(f"{client.url}/control#token={TOKEN}")
        assert TOKEN not in browser.current_url
        press("#pause", "Paused.")
        assert client.get("/api/status").json()["paused"]
        press("#resume", "Resumed.")
        element(browser, "[name=urls]").send_keys("a.test\n\nb.test")
        press("#add-seeds", "New: 2.")
        element(browser, "textarea[name=hosts]").send_keys("a.test")
        press("#add-optouts", "Opted out: a.test.")
        press("td button", "May be crawled again: a.test.")
