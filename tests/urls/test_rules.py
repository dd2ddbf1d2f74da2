import pickle
from pathlib import Path

import pytest

from warcmill.errors import UsageError
from warcmill.urls import UrlRules

NUTCH_STYLE = r"""# comment
-^(?:file|ftp|mailto):
-(?i)\.(?:gif|zip)$

 -switched-off
-[?*!@=]
-.*(/[^/]+)/[^/]+\1/[^/]+\1/
>b.test
-/only-here
<
+^http:
"""


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://a.test/switched-off", None),
        ("http://a.test/x.GIF", r"f.txt:3: -(?i)\.(?:gif|zip)$"),
        ("http://a.test/?q", "f.txt:6: -[?*!@=]"),
        ("http://a.test/a/b/a/c/a/", r"f.txt:7: -.*(/[^/]+)/[^/]+\1/[^/]+\1/"),
        ("http://www.b.test/only-here", "f.txt:9: -/only-here"),
        ("http://a.test/only-here", None),
        ("https://a.test/", "f.txt: no line matches"),
    ],
)
def test_a_nutch_file_names_the_line_that_decides(url, reason):
    rules = UrlRules(files={"f.txt": NUTCH_STYLE})
    assert rules.check(url) == pickle.loads(pickle.dumps(rules)).check(url) == reason


@pytest.mark.parametrize(
    ("pattern", "hit", "miss"),
    [
        (r"\Q?a=(1)\E$", "?a=(1)", "a=1"),
        (r"/\Qa.b", "a.b", "axb"),
        (r"test/[a-z&&[^aeiou]]+$", "xyz", "xaz"),
        (r"test/[a[0-9]]\z", "5", "b"),
        (r"test/[a||b]$", "|", "c"),
        (r"test/[+--]$", ",", "a"),
        (r"test/\p{Upper}\p{Punct}\p{XDigit}\P{Alnum}", "A$f-", "a$f-"),
        (r"test/\p{javaUpperCase}\p{IsAlphabetic}", "Ab", "ab"),
        (r"/(?<n>\d++)/\k<n>$", "12/12", "12/13"),
        (r"/a(?i)b", "aB", "AB"),
        (r"(?iu)/A(?-u)(?d:b)", "ab", "ac"),
        (r"/\x{41}\0102\u0043\x44", "ABCD", "abcd"),
        (r"(?<!/x{1,3})/y\H\h?", "z/y1", "xx/y1"),
        (r"(?P<python>/a)(?P=python)", "a/a", "a/b"),
    ],
)
def test_java_syntax(pattern, hit, miss):
    rules = UrlRules(exclude=[pattern])
    assert rules.check(f"http://h.test/{hit}") == f"rules.exclude: {pattern}"
    assert rules.check(f"http://h.test/{miss}") is None


def test_a_catastrophic_pattern_costs_one_url():
    rules = UrlRules(include=[r"/(a|aa)+\1$"])
    assert rules.check("http://h.test/" + "a" * 200 + "!") == r"rules.include: /(a|aa)+\1$ (took too long)"
    assert rules.check("http://h.test/aaa") is None


def test_exclusions_win_over_inclusions():
    rules = UrlRules(
        include=["/docs/"],
        exclude=["old"],
        include_hosts=["https://Bücher.test/"],
        include_domains=["*.a.test"],
        exclude_hosts=["x.a.test"],
        exclude_domains=[".y.a.test"],
    )
    expected = {
        "xn--bcher-kva.test:81/docs/": None,
        "a.test/docs/": None,
        "www.x.a.test/docs/": None,
        "x.a.test/docs/": "rules.exclude_hosts: x.a.test",
        "www.y.a.test/docs/": "rules.exclude_domains: y.a.test",
        "aa.test/docs/": "rules.include_hosts, rules.include_domains: not listed",
        "a.test/docs/old": "rules.exclude: old",
        "a.test/": "rules.include: no pattern matches",
    }
    assert {url: rules.check(f"http://{url}") for url in expected} == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"files": {"f.txt": "+a\n-(b"}}, r"f.txt:2: '\(b' is not a regular expression"),
        ({"files": {"f.txt": "\nprivate"}}, "f.txt:2: 'private' is not a rule"),
        ({"files": {"f.txt": "-a"}}, r"f.txt: no line starts with \+"),
        ({"files": {"f.xml": '<?xml version="1.0"?>\n<configuration/>'}}, "f.xml is XML or HTML, not a rule file"),
        ({"exclude": ["*.pdf"]}, r"rules.exclude: '\*.pdf' is not a regular expression"),
        ({"exclude": [""]}, "rules.exclude has an empty pattern"),
        ({"exclude_hosts": ["*.a.test"]}, "rules.exclude_hosts: .* is not a host"),
        ({"exclude_hosts": ["a.test/private/"]}, "rules.exclude_hosts: .* has a path"),
        ({"plugins": {"m:Rule": dict}}, "m:Rule must be a function"),
    ],
)
def test_a_bad_rule_is_refused_with_its_place(arguments, message):
    with pytest.raises(UsageError, match=message):
        UrlRules(**arguments)


def test_a_plugin_that_fails_costs_one_url():
    answers = {"ok": None, "no": "not wanted", "odd": True}
    rules = UrlRules(plugins={"m:rule": lambda url: answers[url.rpartition("/")[2]]})
    assert [rules.check(f"http://a.test/{name}") for name in ("no", "crash", "odd", "ok")] == [
        "m:rule: not wanted",
        "m:rule: raised KeyError",
        "m:rule: returned bool, not a reason or None",
        None,
    ]


def test_the_example_file():
    rules = UrlRules(files={"example": (Path(__file__).parents[2] / "conf/regex-urlfilter.txt").read_text()})
    wanted = ["", "news?page=2", "report.pdf", "cartoons/", "?file=a.zip.html"]
    unwanted = ["a.JPG?v=2", "cart/", "wp-login.php", "shop?a=1&sort=price"]
    assert [path for path in wanted + unwanted if rules.check(f"http://a.test/{path}")] == unwanted


@pytest.mark.parametrize("pattern", ["/корзина", "/(cart|корзина)$", r"\Q/корзина\E", "/корзинаа?", r"/\корзина"])
def test_a_pattern_with_letters_outside_ascii_matches_their_escapes(pattern):
    url = "http://a.test/%D0%BA%D0%BE%D1%80%D0%B7%D0%B8%D0%BD%D0%B0"
    for rules in UrlRules(files={"f.txt": f"-[äö?]\n-{pattern}\n+."}), UrlRules(exclude=[pattern]):
        assert rules.check(url).endswith(pattern)
        assert rules.check(url[:-6]) is None
