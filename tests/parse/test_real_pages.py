import gzip
import hashlib
from pathlib import Path

import html5lib
import pytest

from warcmill.parse import parse_html

HANDBOOK = Path("/usr/share/doc/debian-handbook/html")
EDITIONS = """ar-MA:ara ca-ES:cat cs-CZ:ces da-DK:dan de-DE:deu el-GR:ell en-US:eng es-ES:spa fa-IR:fas fr-FR:fra
hr-HR:hrv id-ID:ind it-IT:ita ja-JP:jpn ko-KR:kor nb-NO:nor nl-NL:nld pl-PL:pol pt-BR:por ro-RO:ron ru-RU:rus
sv-SE:swe tr-TR:tur vi-VN:vie zh-CN:zho zh-TW:zho"""


@pytest.fixture(scope="module")
def articles(shared_sets):
    return [gzip.decompress(path.read_bytes()) for path in sorted(shared_sets.glob("article-pages/html/*.gz"))]


def hrefs(page):
    return sorted(href for href, _, _ in page.links)


def test_links_are_those_that_html5lib_finds(articles):
    for body in articles[::4]:
        tree = html5lib.parse(body.decode(errors="replace"), namespaceHTMLElements=False)
        expected = [a.get("href") for a in tree.findall(".//{*}a[@href]")]
        for tag, name in (("area", "href"), ("frame", "src"), ("iframe", "src")):
            expected += [element.get(name) for element in tree.iter(tag) if element.get(name)]
        expected += [link.get("href") for link in tree.findall(".//link[@hreflang][@rel='alternate']")]
        assert hrefs(parse_html(body, "text/html; charset=utf-8")) == sorted(expected)


def test_text_is_that_from_which_the_first_release_made_its_signatures(articles):
    text = "".join(parse_html(body, "text/html; charset=utf-8").text for body in articles)
    assert hashlib.sha1(text.encode()).hexdigest() == "3ec76ff7699bba842af2523870be06dbaa8840d6"


def test_text_is_common_crawls(shared_sets):
    warc, wet = (
        gzip.decompress((shared_sets / "commoncrawl-whirlwind" / f"whirlwind.{kind}.gz").read_bytes())
        for kind in ("warc", "warc.wet")
    )
    body = warc[warc.index(b"<!DOCTYPE") : warc.rindex(b"</html>")]
    assert parse_html(body, None).text.encode() == wet.split(b"\r\n\r\n")[-2]


@pytest.mark.skipif(not HANDBOOK.is_dir(), reason="the debian-handbook package is not installed")
def test_handbook_pages_are_in_their_editions_language_or_still_in_english():
    right = total = 0
    for edition, code in (pair.split(":") for pair in EDITIONS.split()):
        for path in sorted((HANDBOOK / edition).glob("*.html"))[::8]:
            total += 1
            right += any(
                language.code in (code, "eng") for language in parse_html(path.read_bytes(), None).languages[:1]
            )
    assert right > 0.98 * total
