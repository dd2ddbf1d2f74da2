import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.parse.robots.rules import MAX_ROBOTS_BYTES, Access, Rule, parse_robots, policy_for_status


def for_anyone(lines):
    return parse_robots(b"User-agent: *\n" + (lines if isinstance(lines, bytes) else lines.encode()), "ourbot")


@pytest.mark.parametrize("name", ["OurBot", "ourbot/1.0", "ourbot2.1", "other, ourbot", "ourbot (+http://a.test)"])
def test_our_group_replaces_the_general_one(name):
    assert not for_anyone(f"Disallow: /\nUser-agent: {name}\nDisallow:").forbidding_rule("/")


@pytest.mark.parametrize("name", ["bot", "our", "ourbot-news", "yourbot", "*bot", ""])
def test_only_a_whole_token_names_us(name):
    assert not for_anyone(f"Disallow: /a\nUser-agent: {name}\nDisallow: /").forbidding_rule("/")


def test_groups_merge_and_other_records_do_not_end_them():
    text = b"Disallow: /0\nUser-agent: ourbot\nSitemap: /s\nCrawl-delay: 1\nUser-agent: x\nDisallow: /1\n"
    rules = parse_robots(text + b"User-agent: x\nDisallow: /2\n\nuser agent: OURBOT\n\nDisallow /3", "OurBot")
    assert [n for n in range(4) if rules.forbidding_rule(f"/{n}")] == [1, 3]


def test_the_longest_rule_decides_and_allow_wins_a_tie():
    rules = for_anyone("Disallow: /shop #x\r\nDisallow: /shop/a\rAllow: /shop/a\nDisallow: /*.txt\nDisallow: /\x1b[2J")
    assert rules.forbidding_rule("/shop/b") == Rule(2, "Disallow: /shop", False)
    assert rules.forbidding_rule("/shop/a") is None
    assert rules.forbidding_rule("/%1B[2J") == Rule(6, r"Disallow: /\x1b[2J", False)
    assert rules.forbidding_rule("/") is rules.forbidding_rule("/robots.txt") is None


@pytest.mark.parametrize(
    ("pattern", "forbidden", "allowed"),
    [
        (b"/*sort=", "/?sort=up", "/sort"),
        (b"/a*a$", "/aa", "/a"),
        (b"/caf\xc3\xa9", "/caf%c3%a9", "/caf%E9"),
        (b"/caf\xe9", "/caf%E9", "/caf%C3%A9"),
        (b"/%7ea", "/~a", "/a"),
        (b"/a b", "/a%20b", "/a"),
        (b"/a%2fb", "/a%2Fb", "/a/b"),
        (b"/a%2A", "/a*", "/ab"),
        (b"/a$b", "/a$b", "/a"),
        (b"/a%24", "/a$", "/a"),
        (b"/*?f[", "/?f%5B0%5D=1", "/?f=1"),
        (b"/*?q='", "/?q=%27", "/?q="),
        (b"/b?to=https://a", "/b?to=https%3A%2F%2Fa", "/b?to=https"),
        (b"/b?to=https%3a%2f%2fa", "/b?to=https://a", "/b?to=https"),
    ],
)
def test_patterns(pattern, forbidden, allowed):
    rules = for_anyone(b"Disallow: " + pattern)
    assert rules.forbidding_rule(forbidden) and not rules.forbidding_rule(allowed)


@settings(derandomize=True, database=None, deadline=None, max_examples=500)
@given(st.text("ab/*", max_size=7), st.booleans(), st.text("ab/", max_size=8))
def test_wildcards_agree_with_a_regular_expression(pattern, anchored, path):
    end = "$" * anchored
    is_match = re.match(pattern.replace("*", ".*") + end, path) is not None
    assert bool(for_anyone(f"Disallow: /{pattern}{end}").forbidding_rule(f"/{path}")) == is_match


def test_many_wildcards_do_not_blow_up():
    assert not for_anyone(f"Disallow: /{'*a' * 200}b\n" * 100).forbidding_rule("/" + "a" * 2000)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings(encoding):
    assert parse_robots("User-agent: *\r\nDisallow: /é".encode(encoding), "ourbot").forbidding_rule("/%C3%A9")


@pytest.mark.parametrize("cut_by_the_caller", [False, True])
def test_the_line_that_crosses_the_size_limit_is_dropped_whole(cut_by_the_caller):
    body = b"User-agent: *\nDisallow: /\n#".ljust(MAX_ROBOTS_BYTES - 9) + b"\nAllow: /public\nAllow: /late\n"
    rules = parse_robots(body[:MAX_ROBOTS_BYTES] if cut_by_the_caller else body, "ourbot")
    assert all(map(rules.forbidding_rule, ["/private", "/late"]))


@pytest.mark.parametrize(
    ("written", "seconds"),
    [("2.5", 2.5), ("2,5", 2.5), (".5", 0.5), ("10 seconds", 10), ("0", 0), ("1e999", 1e9), ("1\nCrawl-delay: 3", 3)]
    + [(junk, None) for junk in ["nan", "inf", "-1", "", "soon", "1_0"]],
)
def test_crawl_delay(written, seconds):
    assert for_anyone(f"Crawl-delay: {written}").crawl_delay == seconds


def test_another_crawlers_delay_is_not_ours():
    assert for_anyone("Crawl-delay: 1\n\nUser-agent: slow\nCrawl-delay: 3600").crawl_delay == 1


def test_sitemaps_belong_to_no_group():
    rules = parse_robots(b"Sitemap: /a # x\nUser-agent: x\nSITEMAP:http://b.test/b\nSitemap: /a\nSitemap:", "ourbot")
    assert rules.sitemaps == ["/a", "http://b.test/b"]


def test_content_signals():
    rules = for_anyone(
        "Content-Signal: Search=yes,ai-train = no\nContent-Signal: /blog/ ai-train=yes\nAllow: /\n"
        "User-agent: other\nContent-Signal: search=no\nUser-agent: ourbot\nDisallow: /x"
    )
    assert rules.content_signal("/") == "search=yes, ai-train=no"
    assert rules.content_signal("/blog/1") == "ai-train=yes"
    assert for_anyone("Content-Signal: <b>").content_signal("/") is None


@pytest.mark.parametrize(
    ("statuses", "access"),
    [([200, 204], Access.USE_RULES), ([301, 401, 403, 404], Access.ALLOW_ALL), ([0, 101, 429, 500, 999], Access.DEFER)],
)
def test_statuses(statuses, access):
    assert set(map(policy_for_status, statuses)) == {access}


def test_a_stray_nul_does_not_make_a_file_utf16():
    assert parse_robots(b"\0\nUser-agent: *\nDisallow: /", "ourbot").forbidding_rule("/a")
