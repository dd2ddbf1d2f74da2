import pytest

from warcmill.fetch.parsing.page_parser import PageParser, ParserSettings, Response
from warcmill.urls import KeyRules

SITE = "http://a.test"

READER = PageParser(ParserSettings("warcmill", KeyRules(()), {}, 1))


def next_of(path, markup):
    links = READER.read(
        Response(SITE + path, SITE + path, "text/html", [], f"<a href=/>Home</a>{markup}".encode())
    ).links
    assert [url for url, kind in links.kinds.items() if kind == "next"] == [links.next_page] * bool(links.next_page)
    return links.next_page and links.next_page.removeprefix(SITE)


@pytest.mark.parametrize(
    ("path", "markup", "expected"),
    [
        ("/list", "<link rel=next href=?after=x>", "/list?after=x"),
        ("/list", "<a href=/other>Next</a><a rel='noopener NEXT' href=/b><img></a>", "/b"),
        ("/list", "<a href=/b>2</a><a href=/b>Next »</a>", "/b"),
        ("/list", "<a href=/b>weiter</a>", "/b"),
        ("/list", "<a href=/b>Page suivante ›</a>", "/b"),
        ("/list", "<a href=/b>← Older posts</a>", "/b"),
        ("/list", "<a href=/b>下一页</a>", "/b"),
        ("/list", "<a href=#>Next</a><a href=/b>Next</a>", "/b"),
        ("/list", "<a href=?page=3>3</a><a href=?page=2><img></a>", "/list?page=2"),
        ("/list?q=a", "<a href='?q=a&page=2'></a>", "/list?q=a&page=2"),
        ("/blog/", "<a href=page/2/></a>", "/blog/page/2/"),
        ("/list?page=9&q=a", "<a href='?page=8&q=a'>8</a><a href='?page=10&q=a'>10</a>", "/list?page=10&q=a"),
        ("/shop/page-2.html", "<a href=page-1.html>1</a><a href=page-3.html>3</a>", "/shop/page-3.html"),
        ("/", "<a href=/catalogue/page-2.html>2</a>", "/catalogue/page-2.html"),
        ("/list", "<a href=?start=900>»</a><a href=?start=20>›</a>", "/list?start=20"),
        ("/list?start=80", "<a href=?start=20>2</a><a href=?start=100>&gt;</a>", "/list?start=100"),
    ],
)
def test_a_next_page_is_found(path, markup, expected):
    assert next_of(path, markup) == expected


@pytest.mark.parametrize(
    ("path", "markup"),
    [
        ("/list", "<a href=/story>›</a><a href=/note-2>2</a><a href=/b>Next year's plans</a>"),
        ("/?p=41", "<a href=/?p=42>Another post</a>"),
        ("/list?page=9", "<a href=?page=2>2</a><a href=?page=8>›</a>"),
        ("/list", "<a href=http://b.test/>Next</a><a href=javascript:go()>Next</a>"),
        ("/list", "<a rel='next nofollow' href=/b>Next</a>"),
        ("/list", "<meta name=robots content=nofollow><link rel=next href=/b>"),
        ("/events/2024/05", "<a rel=next href=/events/2024/06>Next</a>"),
        ("/events/2024/05", "<link rel=next href=/events/2024/06>"),
    ],
)
def test_other_links_are_not_taken_for_it(path, markup):
    assert next_of(path, markup) is None
