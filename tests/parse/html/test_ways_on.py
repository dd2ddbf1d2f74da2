"""Ways on from a page that are no plain link, and labels that a page's bytes contradict."""

import pytest

from warcmill.fetch.parsing.page_parser import PageParser, ParserSettings, Response
from warcmill.parse.charset import decode
from warcmill.urls import KeyRules

PARSER = PageParser(ParserSettings("warcmill", KeyRules(), {}, 1, requisites=True))
RUSSIAN, FRENCH = "Читальный зал открыт по будням с девяти утра", "Le marché déménage près de l'église dès février"


def links(body, headers=(), mime="text/html"):
    found = PARSER.read(Response("http://a.test/", "http://a.test/", mime, list(headers), body.encode())).links
    return {url.removeprefix("http://a.test"): found.kinds.get(url, "link") for url in found.anchors}


@pytest.mark.parametrize("mime", ["text/html", "text/plain", "application/octet-stream"])
def test_a_refresh_header_comes_before_the_meta_tag(mime):
    meta = '<meta http-equiv="refresh" content="0; url=/meta">'
    assert links(meta, [("refresh", "5; URL='/next'")], mime) == {"/next": "refresh"}
    assert links("", [("Refresh", "30")], mime) == {}


@pytest.mark.parametrize(
    "body",
    [
        '<script>window.location = "/next"</script>',
        "<script>top.location.replace('\\/next');</script><p>One moment",
        """<script>setTimeout("document.location.href='/next'", 10)</script>""",
        """<body onload="location.assign('/next')">""",
    ],
)
def test_a_scripts_jump(body):
    assert links(body) == {"/next": "refresh"}


def test_a_choice_of_jumps_gives_links_and_other_scripts_nothing():
    assert links("<script>if (de) location='/de'; else location='/en'</script>") == {"/de": "link", "/en": "link"}
    assert links("<script>location = '/p/' + id; var location = 'Paris'; geolocation = 'on'</script>") == {}
    assert links(f"<script>location = '/out'</script><p>{'A long text. ' * 50}") == {}


def test_translations():
    head = '<link rel="alternate" hreflang="cy" href="/cy/"><link rel="alternate" media="print" href="/p">'
    assert links(head) == {"/cy/": "link"}


def test_lazy_images():
    images = """
        <img src="data:," data-lazy-src="/1.png" data-lazy-srcset="/2.png 2x, /3.png 3x"><img data-original="4.png">
        <picture><source data-srcset="/5.webp"></picture><div data-bg="/6.png"></div>
        <p data-background-image="url(/7.png)">
        <img data-lazy="true" data-original-title="a/b"><div data-src="/fragment.html"></div>
    """
    assert links(images) == dict.fromkeys(
        ["/1.png", "/2.png", "/3.png", "/4.png", "/5.webp", "/6.png", "/7.png"], "requisite"
    )


@pytest.mark.parametrize(
    ("header", "label", "codec", "words"),
    [
        ("utf-8", "windows-1251", "cp1251", RUSSIAN),
        ("utf-8", None, "cp1251", RUSSIAN),
        ("utf-8", "utf-8", "cp1252", FRENCH),
        ("iso-8859-1", "utf-8", "utf-8", "Café"),
        ("iso-8859-1", None, "utf-8", FRENCH),
        ("iso-8859-1", "koi8-r", "koi8-r", RUSSIAN),
        ("iso-8859-1", "shift_jis", "shift_jis", "図書館は平日の九時から開いています"),
        ("utf-16", None, "ascii", "Open on weekdays"),
        # Here the header is right.
        ("windows-1251", "iso-8859-1", "cp1251", RUSSIAN),
        ("iso-8859-1", "utf-8", "cp1252", FRENCH),
        ("iso-8859-1", "windows-1251", "cp1252", FRENCH),
        ("utf-8", "windows-1251", "utf-8", RUSSIAN),
    ],
)
def test_a_label_that_the_bytes_contradict_yields(header, label, codec, words):
    body = (f"<meta charset={label}>" * bool(label) + f"<p>{words}").encode(codec)
    assert words in decode(body, f"text/html; charset={header}").text


def test_a_stray_byte_or_a_cut_contradicts_nothing():
    body = f"<meta charset=windows-1251><p>{RUSSIAN}".encode()
    assert {decode(one, "text/html; charset=utf-8").charset for one in (body[:-1], body + b"\xa9 2026")} == {"UTF-8"}
