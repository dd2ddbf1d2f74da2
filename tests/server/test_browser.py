import re
import select
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from tests.support.browser import chromium
from tests.support.commands import EndlessWeb, wait_until
from tests.support.crawling import open_driver
from tests.support.serving import HOSTILE_PATH, HOSTILE_TITLE, SCRIPT, TOKEN, serving
from tests.support.webs import asked
from warcmill.crawldb.pausing import is_paused
from warcmill.jobs.crawl import crawl_loop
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


def test_control_keeps_what_is_typed_and_speaks_plainly(browser, copy):
    def press(button, outcome):
        element(browser, button).click()
        wait_until(lambda: outcome in element(browser, "#outcome").text, outcome, 60)
        return "good" in element(browser, "#outcome").get_attribute("class")

    with serving(copy) as client:
        browser.get(f"{client.url}/control#token=stale")
        press("#pause", "Open the Control link")
        element(browser, "[name=urls]").send_keys("half.typed")
        browser.get(f"{client.url}/control#token={TOKEN}")  # which loads no page
        element(browser, "textarea[name=hosts]").send_keys("port")
        assert not press("#add-optouts", "port covers no host")
        element(browser, "textarea[name=hosts]").send_keys("port.test")
        element(browser, "[name=note]").send_keys("Asked by mail")
        assert press("#add-optouts", "Opted out: port.test.")
        assert element(browser, "[name=urls]").get_property("value") == "half.typed"
        assert re.search(r"port\.test 20\d\d-.* Asked by mail", element(browser, "#optouts").text)
        assert "Asked by mail" not in client.get("/control").text + client.get("/api/optouts/notes").text
    press("#pause", "Is warcmill serve still running?")


def test_a_running_crawl_is_seen_and_steered(browser, tmp_path):
    def steer(button, outcome, field=None, words=""):
        if field:
            element(browser, field).send_keys(words)
        element(browser, button).click()
        wait_until(lambda: outcome in element(browser, "#outcome").text, outcome, 60)

    def pages_shown():
        return int(browser.execute_script("return document.querySelector('.tile strong').textContent").replace(",", ""))

    def falls_silent(*hosts):
        wait_until(lambda: time.time() - max(v.start for v in web.log if v.host in hosts) > 1.5, "silence", 90)

    with EndlessWeb(3) as web:
        choices = {"delay": 0.1, "fetch.checkpoint": 1, "fetch.time_limit": 4, "fetch.lease": 3, "traps.learn": False}
        driver = open_driver(tmp_path, web, choices | {"generate.partitions": 1, "max_time": 240})
        driver.crawl.save_settings()
        with ThreadPoolExecutor() as pool, serving(tmp_path) as client:
            crawling = pool.submit(crawl_loop, driver, web.seeds[:2])
            try:
                wait_until(lambda: web.log, "a request")
                browser.get(client.url)
                first = pages_shown()
                wait_until(lambda: pages_shown() > first, "the figures to move", 60)
                assert "warcmill_running 1" in client.get("/metrics").text

                browser.get(f"{client.url}/control#token={TOKEN}")
                steer("#pause", "Paused.")
                falls_silent(*web.sites)
                steer("#add-optouts", "Opted out", "textarea[name=hosts]", "site0.test")
                steer("#add-seeds", "New: 1.", "[name=urls]", web.seeds[2])
                steer("#resume", "Resumed.")
                wait_until(lambda: len(asked(web, "site2.test")) > 3, "the new seed", 90)
                falls_silent("site0.test")
                browser.get(client.url)
            finally:
                driver.watcher.stop.set()
            assert crawling.result()["ending"] == "stopped"
    wait_until(lambda: element(browser, "#offline").is_displayed(), "the notice of a dead server", 30)
    assert element(browser, "#offline").location["y"] < element(browser, "main").location["y"]


def test_urls_can_be_read_on_a_phone(browser, hostile):
    size = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    try:
        for path in "/urls", "/broken-links", "/host?host=shop.test", "/archive?url=*.shop.test":
            browser.get(hostile.client.url + path)
            assert element(browser, "td:has(.url)").size["width"] > 200, path
            assert browser.execute_script("return document.documentElement.scrollWidth") == 390, path
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
