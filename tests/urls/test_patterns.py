import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.urls import UrlRules, resolve
from warcmill.urls.patterns import as_regex, pattern_of


@pytest.mark.parametrize(
    ("target", "pattern"),
    [
        ("/", "/"),
        ("/news/2026/a-long-title-here", "/news/*/*"),
        ("/repo/tree/src/net/client.py?id=5f3a", "/repo/tree/src/**?id"),
        ("/doku.php?id=start&do=edit", "/doku.php?do=edit&id"),
        ("/list?size=s&colour=red&colour=blue", "/*?colour&size"),
        ("/files/?C=N;O=D", "/files/?C&O"),
        ("/db/rows.json?1700000000", "/db/*.json?*"),
    ],
)
def test_patterns(target, pattern):
    assert pattern_of(f"http://a.test{target}") == pattern


_WORDS = st.sampled_from(["news", "2026", "a-b-c", "x.php", "y.json", "", "it's", "(1)", "do", "edit"])


@settings(derandomize=True, max_examples=300)
@given(st.lists(_WORDS, max_size=6), st.lists(st.tuples(_WORDS, _WORDS), max_size=3))
def test_the_rule_of_a_pattern_matches_its_urls_on_its_host_only(segments, pairs):
    url = resolve("http://a.test:81/" + "/".join(segments) + "?" * bool(pairs) + "&".join(map("=".join, pairs)))
    rule = as_regex("a.test", pattern_of(url))
    assert UrlRules(exclude=[rule]).check(url) == f"rules.exclude: {rule}"
    assert not re.search(rule, url.replace("a.test", "b.test"))


def test_the_rule_of_a_pattern_spares_the_plain_page():
    rule = as_regex("a.test", "/doku.php?do=edit&id")
    assert not any(re.search(rule, f"http://a.test/doku.php?id=a{more}") for more in ("", "&do=editor", "&undo=edit"))
