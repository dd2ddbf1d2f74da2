import pytest

from tests.support.crawling import run_crawl
from tests.support.library import GERMAN, article
from tests.support.prose import GOOD_TEXT
from warcmill.cli.demo import LoopbackWeb, static_site
from warcmill.parse.scoring import build_scorer
from warcmill.records import ON_TOPIC

PRICES = "\n".join(f"Kettle, model {number}, costs {number}9.90 (in stock: {number})" for number in range(30))


@pytest.fixture
def scorer():
    return build_scorer([], [], None, [], "fineweb")


def test_good_text_comes_before_another_language_and_that_before_bad_text(scorer):
    texts = (GOOD_TEXT, "eng"), (GERMAN, "deu"), (PRICES, "eng"), (PRICES, None)
    assert [scorer.page("http://a.test/", "", *text) for text in texts] == [1, ON_TOPIC, 0, 0]


def test_links_to_a_host_follow_what_it_has_yielded(scorer):
    scorer.page("http://good.test/", "", GOOD_TEXT, "eng")
    scorer.page("http://bad.test/", "", PRICES, "eng")
    good, unknown, bad = scorer.links(1, [f"http://{name}.test/1" for name in ("good", "new", "bad")], [""] * 3)
    assert good > unknown > bad


def test_links_that_look_like_articles_come_before_those_to_lists(scorer):
    links = {"/2026/tides": "", "/1": "Why the tide turns twice a day", "/2": "More", "/blog/tag/tides": ""}
    scores = scorer.links(1, [f"http://a.test{path}" for path in links], list(links.values()))
    assert scores == sorted(set(scores), reverse=True)


def test_a_crawl_judges_the_main_text_and_prefers_the_links_of_good_pages(tmp_path):
    def page(text):
        menu = "<nav>" + '<p><a href="/next">Home | Shop | 2026</a>' * 30 + "</nav>"
        return static_site({"/": article("Page", text.replace("\n", "<p>"), foot=menu)})

    with LoopbackWeb({"good.test": page(GOOD_TEXT), "bad.test": page(PRICES)}) as web:
        urls = run_crawl(tmp_path, web, {"focus.quality": "fineweb", "rounds": 1}).urls()
        good, bad = ((urls[web.url(host)], urls[web.url(host, "/next")]) for host in ("good.test", "bad.test"))
    assert (good[0]["topic"], bad[0]["topic"]) == (1, 0)
    assert good[1]["score"] > ON_TOPIC > bad[1]["score"]
