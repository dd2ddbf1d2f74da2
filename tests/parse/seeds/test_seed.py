import pytest

from warcmill.parse.seeds import Seed, parse_seed


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("HTTP://Bücher.test", "http://xn--bcher-kva.test/"),
        (" 'http://a.test/x?utm_source=1' # mine", "http://a.test/x?utm_source=1"),
        ("\u200b“http://a.test/it's”,", "http://a.test/it's"),
        ("<http://a.test/a,b;c#d>", "http://a.test/a,b;c"),
        ("http://a.test/my file.pdf", "http://a.test/my%20file.pdf"),
        ("http://a.test/?to=x,http://b.test", "http://a.test/?to=x,http://b.test"),
        ("http://intranet", "http://intranet/"),
        ("a.test:80/x", "http://a.test/x"),
    ],
)
def test_urls(text, url):
    assert parse_seed(text) == Seed(url)


@pytest.mark.parametrize(
    "text", ["a.test/", "www.a.test:8443/x?y", "localhost/", "web:8000/", "10.0.0.1/", "[::1]:81/"]
)
def test_a_bare_host_is_tried_with_https(text):
    assert parse_seed(text) == parse_seed(f"//{text}") == Seed(f"https://{text}", bare=True)


@pytest.mark.parametrize(
    ("texts", "reason"),
    [
        (["ftp://a.test/", "mailto:a@b.test", "htp://a.test", "C:\\seeds"], "not an http or https URL"),
        (["Total", "3.14", "42", "me@a.test", "n.a.", "/x", "two words.test", "http//a.test"], "not a URL or a host"),
        (["http://", "http://a..test", "http://a.test:99999", "a.test,b.test", "*.a.test"], "not a valid URL"),
        (["seeds.txt", "list.csv.gz"], "name of a file"),
        (
            ["http://a.test/x http://b.test/", "http://a.test/ Title", "http://a.test/x,http://b.test"],
            "more than a URL",
        ),
        (["http://a.test/x nutch.score=2", "http://a.test/x\ny"], "more than a URL"),
        (["http://a.test/\0"], "control character"),
    ],
)
def test_what_is_no_seed_gets_a_reason(texts, reason):
    for text in texts:
        assert reason in parse_seed(text).reason, text


def test_a_bad_seeds_text_is_short_and_safe_to_print():
    assert parse_seed("\x1b[2J" + "x" * 9999).text == r"\x1b[2J" + "x" * 196
