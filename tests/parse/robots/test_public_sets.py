"""Google's and crawler-commons' robots.txt cases."""

import base64
import json

import pytest

from warcmill.parse.robots import parse_robots

ALWAYS_ALLOWED = "2.2.2: /robots.txt is implicitly allowed"
ESCAPES = "2.2.2: non-ASCII octets are escaped, and unreserved ones unescaped, before comparing"
DIGITS = "2.2.1: a product token has no digits, so the verdict is for no valid crawler; we obey a group that names us"
# The STANDARD rows that we decide the other way, with the clause of RFC 9309.
REJECTED = {
    "correctness/non-ascii-paths/1/1": ESCAPES,
    "correctness/non-ascii-paths/2/1": ESCAPES,
    "correctness/non-ascii-paths/3/0": ESCAPES,
    "stress/327748/0/5": ALWAYS_ALLOWED,
    "stress/369883/0/5": ALWAYS_ALLOWED,
    "stress/369883/0/6": DIGITS,
    "stress/369883/0/7": DIGITS,
    "stress/369883/0/9": ALWAYS_ALLOWED,
    "stress/860237/0/9": ALWAYS_ALLOWED,
}


def agrees(case):
    target = "/" + case["url"].partition("//")[2].partition("/")[2]
    rules = parse_robots(base64.b64decode(case["robots_b64"]), case["agent"])
    return (rules.forbidding_rule(target) is None) == (case["expected"] == "ALLOWED")


def test_googles_standard_rows(shared_sets):
    cases = json.loads((shared_sets / "google-robotstxt/cases.json").read_text("utf-8"))
    assert {case["id"] for case in cases if case["type"] == "STANDARD" and not agrees(case)} == REJECTED.keys()


@pytest.fixture
def read(shared_sets):
    return lambda name, agent: parse_robots((shared_sets / "crawler-commons-robots" / name).read_bytes(), agent)


@pytest.mark.parametrize(
    ("name", "agent", "allowed", "forbidden"),
    [
        ("rfc9309-example-simple-robots.txt", "foobot", "/example/page.html", "/publications/"),
        ("rfc9309-example-simple-robots.txt", "bazbot", "/a.gif", "/example/page.html"),
        ("rfc9309-example-simple-robots.txt", "other", "/a.gifs", "/a.gif"),
        ("rfc9309-example-longest-match-robots.txt", "foobot", "/example/page/", "/example/page/disallowed.gif"),
        ("rfc9309-example-rule-group-merging.txt", "examplebot", "/", "/baz"),
        ("crawl-delay-group-merging.txt", "mybot", "/login/", "/private/"),
        ("directive-typos-robots.txt", "bot1", "/useragent/", "/desallow/"),
        ("format-errors-robots.txt", "bot1", "/no-colon-useragent/", "/no-colon/"),
        ("malformed-path.txt", "any", "/wiki/", "/wiki/Wikipedia_talk%3Mediation_Committee/"),
    ],
)
def test_crawler_commons_verdicts(read, name, agent, allowed, forbidden):
    rules = read(name, agent)
    assert rules.forbidding_rule(forbidden) and not rules.forbidding_rule(allowed)


def test_crawler_commons_extensions(read):
    delays = [read("crawl-delay-group-merging.txt", agent).crawl_delay for agent in ("mybot", "yourbot", "other")]
    assert delays == [10, None, 30]
    assert read("extensions-group-merging.txt", "mybot").content_signal("/") == "search=yes, ai-train=yes, ai-input=yes"
    assert read("sitemap-robots-dedup.txt", "any").sitemaps == ["http://example.org/sitemap.xml"]


@pytest.mark.parametrize("encoding", ["utf8", "utf16le", "utf16be"])
def test_crawler_commons_byte_order_marks(read, encoding):
    assert read(f"robots-with-{encoding}-bom.txt", "any").forbidding_rule("/profile")
