import select
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest

from tests.support.browser import chromium
from tests.support.commands import wait_until
from tests.support.crawling import run_crawl
from tests.support.serving import HOSTILE_PATH, TOKEN, serving
from tests.support.taught_shop import PRODUCTS, detail, site
from warcmill.cli.demo import LoopbackWeb, html, links, static_site
from warcmill.crawldb.pausing import is_paused
from warcmill.errors import UsageError
from warcmill.items import saved_rules
from warcmill.items.rules import apply_rules
from warcmill.server.previews import Previews


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("taught")
    with LoopbackWeb({"shop.test": site()}) as web:
        stored = run_crawl(folder, web, {"requisites": True}, [web.url("shop.test")])
    with serving(folder) as client:
        yield SimpleNamespace(client=client, stored=stored, url=web.url("shop.test").rstrip("/"))


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


class Panel:
    def __init__(self, browser, client, url):
        self.browser = browser
        browser.get(f"{client.url}/url?{urlencode({'url': url})}")
        self.find("#teach-here").click()
        wait_until(lambda: browser.find_elements("css selector", "#teach[data-watched]"), "the page to load", 30)

    def find(self, selector):
        return self.browser.find_element("css selector", selector)

    def point_at(self, selector):
        self.browser.switch_to.frame(self.find("iframe"))
        self.find(selector).click()
        self.browser.switch_to.default_content()
        return self.learnt()

    def retype(self, selector, text):
        self.find(selector).clear()
        self.find(selector).send_keys(text)

    def learnt(self):
        wait_until(lambda: not self.browser.find_elements("css selector", "#learnt[aria-busy]"), "a preview", 30)
        return self.find("#learnt").text

    def press(self, button, outcome):
        self.find(button).click()
        wait_until(lambda: outcome in self.find("#outcome").text, outcome, 60)


def left_out(shop):
    return {url.removeprefix(shop.url) for url, row in shop.stored.urls().items() if row["excluded_by"]}


def test_teaching_fields_and_links_by_clicking(browser, shop):
    store, panel = shop.stored.store, Panel(browser, shop.client, shop.url + PRODUCTS[1].path)
    for selector in "h1", "p.v span", "section > p:nth-of-type(2)":
        panel.point_at(selector)
    panel.retype(".pick:last-child [name=field]", "sku")
    panel.retype(".pick:last-child [name=text]", "KT/78")
    assert "The nearest text is 'Shelf mark: KT/77" in panel.learnt()
    panel.retype(".pick:last-child [name=text]", "KT/77")
    assert "Burr Grinder 120.00 3003" in panel.learnt()
    panel.press("#save", "The token is missing or wrong")
    assert saved_rules.saved(store) == []
    panel.find("#token").send_keys(TOKEN)
    panel.press("#save", "Saved in")
    (item,) = apply_rules(saved_rules.saved(store), detail(PRODUCTS[4]), shop.url + PRODUCTS[4].path).items
    assert (item["name"], item["price"], item["sku"]) == ("Milk Jug", "12.00", "MJ-5")

    panel = Panel(browser, shop.client, f"{shop.url}/category/coffee")
    panel.point_at("h3 a")
    assert "4 items" in panel.point_at("p.v span")
    panel.find("[data-mode=links]").click()
    panel.point_at("h3 a")
    panel.point_at("#more")
    panel.press("#save", "Known URLs left out: 3.")
    assert left_out(shop) == {"/about", "/cart", "/category/coffee?sort=price"}
    panel.press("#follow-all", "Let in again: 3.")
    assert (left_out(shop), is_paused(store)) == (set(), False)


def test_the_page_that_is_taught_on_runs_nothing_and_reaches_nothing(browser, hostile):
    url = hostile.url("shop.test", "/escape")
    panel = Panel(browser, hostile.client, url)
    for selector in "#send", "#out":
        panel.point_at(selector)
    assert browser.execute_script("return document.querySelector('iframe').contentDocument.title") == "Escape"
    assert "out" in Panel(browser, hostile.client, url).point_at("#out")
    assert "<script>" in Panel(browser, hostile.client, hostile.url("shop.test", HOSTILE_PATH)).point_at("p")
    assert browser.execute_script("return [window.attacked, document.querySelector('aside img')]") == [None, None]

    # On its own, with no frame around it, and with a script that runs as if the sandbox had let it.
    browser.get(f"{hostile.client.url}/teach/page?{urlencode({'url': url})}")
    attempt = "fetch('/api/status').then(() => 'reached', () => 'stopped').then(arguments[0])"
    assert (browser.title, browser.execute_async_script(attempt)) == ("Escape", "stopped")
    assert not is_paused(hostile.store)
    assert select.select([hostile.live], [], [], 0)[0] == [], "something connected to the live web"


@pytest.mark.parametrize(
    "lesson",
    [{}, {"values": []}, {"values": [1]}, {"values": [{"field": "a", "element": 10**9}]}, {"links": [0]}, {"links": 1}],
)
def test_a_wrong_lesson_is_refused(shop, lesson):
    assert shop.client.steer("/api/teach", {"url": f"{shop.url}/about", **lesson}).status_code == 400


def test_only_archived_pages_are_taught_on(shop):
    for path in "/nowhere", "/site.css":
        assert shop.client.get(f"/teach?url={shop.url}{path}").status_code == 404
    assert "not a JSON object" in shop.client.get(f"/teach?url={shop.url}/about&lesson=[").text


def test_a_preview_that_runs_out_of_time_is_refused_and_the_next_is_served(monkeypatch):
    monkeypatch.setattr("warcmill.server.previews._SECONDS", 0.1)
    previews = Previews()
    with pytest.raises(UsageError, match="ran out of time"):
        previews.run(sum, range(10**12))
    assert previews.run(dict, [("marked", [])]) == {"marked": []}


def test_a_paragraph_is_learnt_by_its_place_and_the_lesson_outlasts_opening_another_page(browser, tmp_path):
    openings = "Not everyone is pleased: some", "Many", "Few", "Most"
    pages = {
        f"/story/{n}": html(f"<title>{n}</title><main><p>{words} would rather see the money spent on road {n}.<p>More.")
        for n, words in enumerate(openings)
    }
    pages["/story/9"] = html("<title>9</title><div class=lead>An old template has its own lead.</div>")
    with LoopbackWeb({"news.test": static_site(pages | {"/": links(*pages)})}) as web:
        stored = run_crawl(tmp_path, web)
    with serving(tmp_path) as client:
        panel = Panel(browser, client, web.url("news.test", "/story/0"))
        assert "1 of 4 other pages give no item" in panel.point_at("p")
        panel.find(".notice [data-open]").click()
        wait_until(lambda: "/story/9" in browser.current_url.replace("%2F", "/").partition("&")[0], "the next page", 30)
        wait_until(lambda: "Also taught on" in panel.learnt(), "the earlier lesson", 30)
        assert "give no item" not in panel.point_at(".lead")
        browser.refresh()
        wait_until(lambda: "An old template" in panel.learnt(), "the lesson after a reload", 30)
        panel.find("#token").send_keys(TOKEN)
        panel.press("#save", "Saved in")
    rules = saved_rules.saved(stored.store)
    assert all(
        apply_rules(rules, reply.body.decode(), web.url("news.test", path)).items for path, reply in pages.items()
    )
