import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.errors import UsageError
from warcmill.urls import KeyRules, Normaliser, UrlRules
from warcmill.urls.regexes import Pattern, PatternList
from warcmill.urls.rules import Filters


@pytest.mark.parametrize(
    ("glob", "matches", "misses"),
    [
        ("/docs/*", "https://a.test:81/docs/a/b?x=1", "https://a.test/old/docs/a"),
        ("docs/*", "https://a.test/docs/a", "https://docs.test/a"),
        ("*.pdf", "https://a.test/a/b.pdf?download=1", "https://a.test/b.pdf.html"),
        ("**/print/**", "https://a.test/a/print/b", "https://a.test/printer/b"),
        ("*?sort=*", "https://a.test/a?sort=up", "https://a.test/resort=up"),
        ("A.test/blog/*", "http://a.test:81/blog/1", "http://b.test/a.test/blog/1"),
        ("*.a.test/*", "https://www.a.test/x", "https://b.test/x.a.test/y"),
        ("https://a.test", "https://a.test/x", "http://a.test/x"),
        ("/café/*", "https://a.test/caf%C3%A9/1", "https://a.test/cafe/1"),
    ],
)
def test_globs(glob, matches, misses):
    rules = UrlRules(exclude_urls=[glob])
    assert (rules.check(matches), rules.check(misses)) == (f"rules.exclude_urls: {glob}", None)


@pytest.mark.parametrize("glob", ["", r"\.pdf$", "^/docs"])
def test_a_regular_expression_is_refused_as_a_glob(glob):
    with pytest.raises(UsageError, match="not a glob"):
        UrlRules(include_urls=[glob])


@pytest.mark.parametrize(("glob", "right"), [(".pdf", "*.pdf"), ("index.php?do=*", "*/index.php?do=*")])
def test_a_file_name_is_not_taken_for_a_host(glob, right):
    with pytest.raises(UsageError) as caught:
        UrlRules(exclude_urls=[glob])
    assert f"Write {right!r}" in str(caught.value)


def test_globs_spare_requisites_and_the_ways_to_what_is_included():
    check = UrlRules(include_urls=["/docs/*"], exclude_urls=["*.png", "*.xml"]).check
    assert check("http://a.test/") and check("http://a.test/docs/a.png") and check("http://a.test/a.xml", "sitemap")
    assert not any(
        [
            check("http://a.test/", depth=0),
            check("http://a.test/a.png", "requisite"),
            check("http://a.test/m", "sitemap"),
        ]
    )


def test_a_sites_rules_hold_for_it_and_its_subdomains_and_a_login_is_not_logged_out():
    check = UrlRules(sites={"a.test": Filters(exclude=["/x"], has_login=True)}).check
    assert check("http://www.a.test/x") == 'sites."a.test".exclude: /x'
    assert all(check(f"http://a.test{path}") for path in ("/logout", "/doku.php?do=logout&t=1", "/users/sign_out"))
    assert not any(
        map(check, ("http://b.test/x", "http://b.test/logout", "http://a.test/catalogout", "http://a.test/blog"))
    )


def test_rewrites():
    rewrites = [(r"/print/(\d+)", "/story/$1"), ("^http://m\\.", "https://www."), (r"/amp$", r"/?utm_source=x")]
    normalise = Normaliser(rewrites=rewrites, sites={"b.test": KeyRules(["sid"], [("/old/", "/")])}).normalise
    assert normalise("http://m.a.test/print/7/amp") == "https://www.a.test/story/7/"
    assert normalise("http://x.b.test/old/old/a?sid=1&p=2") == "http://x.b.test/a?p=2"
    assert normalise("http://a.test/old/a?sid=1") == "http://a.test/old/a?sid=1"


@pytest.mark.parametrize("pair", [("$", "x"), ("^http", "mailto")])
def test_a_rewrite_that_never_rests_or_gives_no_url_changes_nothing(pair):
    assert Normaliser(rewrites=[pair]).normalise("http://a.test/") == "http://a.test/"


@pytest.mark.parametrize("pair", [("(", ""), ("a", "$1")])
def test_a_bad_rewrite_is_named(pair):
    with pytest.raises(UsageError, match="rewrite"):
        Normaliser(rewrites=[pair])


_PIECES = [
    "page",
    "/list",
    "s",
    "?",
    "*",
    "+",
    "{0,2}",
    "|",
    "(",
    ")",
    "(?i)",
    "(?!",
    "[",
    "]",
    r"\.",
    ".",
    r"\d",
    "PAGE",
]
_PIECES += [r"\x2F", r"\Qa|b\E", "^", "$", "http"]


@settings(derandomize=True, max_examples=300)
@given(
    st.lists(st.lists(st.sampled_from(_PIECES), min_size=1, max_size=5).map("".join), min_size=1, max_size=4),
    st.lists(st.sampled_from(["page", "pag", "/list", "/lis", "s", ".", "7", "PAGE", "/", "a|b"]), max_size=4),
)
def test_a_long_list_decides_as_its_patterns_do_one_by_one(sources, words):
    patterns = []
    for source in [*sources, *(f"/never{number}" for number in range(8))]:
        try:
            patterns.append(Pattern(source, "rule", accepts=False))
        except UsageError:
            continue
    url = "http://a.test/" + "".join(words)
    assert PatternList(patterns, None)(url) == next((one.reason for one in patterns if one.search(url)), None)


def test_of_five_thousand_rules_a_url_meets_only_a_few():
    patterns = [Pattern(rf"^https?://(www\.)?site{n}x\.test/tag/", "rule", accepts=False) for n in range(5000)]
    tried = []
    for pattern in patterns:
        pattern.search = lambda url, search=pattern.search, **_: tried.append(url) or search(url)
    rules = PatternList(patterns, None)
    assert (rules("http://site4711x.test/tag/a"), rules("http://other.test/tag/a")) == (patterns[4711].reason, None)
    assert len(tried) < 20
