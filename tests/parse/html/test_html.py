import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.archive import derive
from warcmill.parse import parse_html


def parse(markup):
    return parse_html(markup.encode(), "text/html; charset=utf-8")


def hrefs(page):
    return [href for href, _, _ in page.links]


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("", ""),
        ("<p>one<title> A\n title</title>", "A title\none\n"),
        ("un<b>believ</b>able", "unbelievable\n"),
        ("a<div>b<p>c</p>d</div>e<br>f", "a\nb\nc\nd\ne\nf\n"),
        ("a<table><tr><td>b<td>c<tr><td>d</table>e", "a\nb c\nd\ne\n"),
        ("a<img src=x>b<label>c</label>d", "a b c d\n"),
        (" a \t\n b&nbsp;&nbsp;c\x1b[0m\x9bd ", "a b c [0m d\n"),
        ("<p>a\0b", "ab\n"),
        ("x<pre>\n  a  b\n\n\t<i>c</i><br>d\n</pre>y  z", "x\n  a  b\n\n\tc\nd\ny z\n"),
        ("<pre>a<pre> b</pre></pre><pre>c</pre>", "a\n b\nc\n"),
        ("<pre>a\x1bb\x9bc</pre>", "a b c\n"),
        ("a<pre></pre>b", "a\nb\n"),
        ("a<script>b</script><style>c</style><template>d</template><iframe><p>e</iframe><!--f-->g", "ag\n"),
        ("<svg><title>Cart</title><text>shown</text></svg>", "shown\n"),
    ],
)
def test_text(markup, text):
    assert parse(markup).text == text


def test_long_text_is_collapsed_like_short_text():
    assert parse("<p>a  b </p> " * 100_000).text == "a b\n" * 100_000
    assert parse("a  " * 400_000).text == "a " * 399_999 + "a\n"


@pytest.mark.parametrize(
    "markup",
    [
        '<p>a\0b</p><a href="/x">t</a>',
        '<?xml version="1.0" encoding="utf-8"?><html><a href="/x">t</a>',
        "<div>" * 300 + '<a href="/x">t</a>',
        '<html></html><a href="/x">t</a>',
        '<!--<a href="/no">--><script>"<a href=/no>"</script><textarea><a href=/no></textarea><A HREF=/x>t',
        '<a name="top"></a><noscript><a href="/x">t</a></noscript>',
    ],
    ids=range(6),
)
def test_any_markup_gives_its_link(markup):
    assert parse(markup).links == [("/x", "t", False)]


def test_links_are_as_written_but_for_entities():
    page = parse('<a href=" /s?a=1&amp;b&#61;2&copy=3\n">x</a><a href>y</a>')
    assert hrefs(page) == [" /s?a=1&b=2&copy=3\n", ""]


def test_anchor_text_is_one_short_clean_line():
    page = parse(f"<a href=1><div>a</div><div>b\x1b<script>no</script></div></a><a href=2>{' ' * 9000}{'x' * 200}</a>")
    assert page.links == [("1", "a b", False), ("2", "x" * 128, False)]


def test_nofollow_is_a_word_in_any_case():
    page = parse('<a rel="ugc\tNoFollow" href=a></a><a rel=nofollowers href=b></a><area rel=nofollow href=c>')
    assert {href: nofollow for href, _, nofollow in page.links} == {"a": True, "b": False, "c": True}


def test_frames_are_followed_and_images_are_not():
    assert hrefs(parse("<iframe src=a></iframe><img src=b><form action=c>")) == ["a"]
    assert hrefs(parse("<frameset><frame src=a><frame src=b></frameset>")) == ["a", "b"]


def test_the_first_real_base_counts():
    page = parse("<script>'<base href=/no/>'</script><base target=_top><p><base href=/yes/><base href=/late/>")
    assert page.base == page.html_metadata["Head"]["Base"] == "/yes/"


def test_the_title_is_not_an_icons():
    assert parse("<title>Garden tools</title><body><svg><title>Cart</title></svg>").title == "Garden tools"
    assert parse("<body><svg><g><title>Cart</title></g></svg>").title == ""


@pytest.mark.parametrize(
    ("content", "target"),
    [("0; URL='x.html'y", "x.html"), ("5,url = /a?b;c", "/a?b;c"), (" 1.5 /a", "/a"), ("30", None), ("url=/a", None)],
)
def test_refresh(content, target):
    assert parse(f'<meta http-equiv="REFRESH" content="{content}">').refresh == target


def test_a_refresh_for_browsers_without_scripts_is_passed_over():
    page = parse('<noscript><meta http-equiv=refresh content="0;url=/nojs"></noscript><p>The story')
    assert (page.refresh, page.text) == (None, "The story\n")


def test_head():
    page = parse(
        f"""<html lang=de><title>{"t" * 200}</title><meta charset=utf-8><meta name=lonely>
        <meta name=ROBOTS content=None><meta property=og:type content=article>
        <link rel=Canonical href=/c><link rel=alternate type=application/rss+xml href=/feed>
        <script src=/s.js type=module></script>"""
    )
    assert (page.canonical, page.feeds) == ("/c", ["/feed"])
    assert page.metas == [("robots", "None"), ("og:type", "article")]
    assert page.html_metadata == {
        "Head": {
            "Title": "t" * 128,
            "Metas": [
                {"name": "HTML@/lang", "content": "de"},
                {"name": "ROBOTS", "content": "None"},
                {"property": "og:type", "content": "article"},
            ],
            "Link": [
                {"path": "LINK@/href", "url": "/c", "rel": "Canonical"},
                {"path": "LINK@/href", "url": "/feed", "rel": "alternate", "type": "application/rss+xml"},
            ],
            "Scripts": [{"path": "SCRIPT@/src", "url": "/s.js", "type": "module"}],
        }
    }


@pytest.mark.parametrize(
    ("markup", "link"),
    [
        ("<a hreflang=de href=u class=c>t</a>", {"path": "A@/href", "url": "u", "text": "t", "hreflang": "de"}),
        (
            "<img src='data:image/png;base64,AAAA' alt=a>",
            {"path": "IMG@/src", "url": "data:image/png;base64", "alt": "a"},
        ),
        ("<form action=u method=post>", {"path": "FORM@/action", "url": "u", "method": "post"}),
        ("<video poster=u>", {"path": "VIDEO@/poster", "url": "u"}),
        ("<button formaction=u>", {"path": "BUTTON@/formaction", "url": "u"}),
        ("<object data=u>", {"path": "OBJECT@/data", "url": "u"}),
        ("<blockquote cite=u>", {"path": "BLOCKQUOTE@/cite", "url": "u"}),
        ("<menuitem icon=u>", {"path": "MENUITEM@/icon", "url": "u"}),
        ("<table BACKGROUND = u>", {"path": "TABLE@/background", "url": "u"}),
        ("<x-card data-href=u data-uri>", {"path": "X-CARD@/data-href", "url": "u"}),
        ("<div onclick=\"window.location.href='u'\">", {"path": "DIV@/onclick", "url": "u"}),
        ("<style>a{b:url( 'u' )}</style>", {"path": "STYLE/#text", "href": "u"}),
        ("<style>@import 'u';</style>", {"path": "STYLE/#text", "href": "u"}),
    ],
)
def test_wat_links(markup, link):
    assert parse_html(markup.encode(), None).html_metadata == {"Links": [link]}


NAMES = "a b p pre svg math table td select title style script template frameset noscript meta base plaintext html"
PIECES = [
    *(form.format(name) for name in NAMES.split() for form in ("<{}>", "</{}>", "<{} href=x content=y name=z ")),
    *"<>\"'=/& \0\x1eé",
    *("&#0;", "&#xd800;", "<!--", "-->", "<![CDATA[", "url(", "charset=utf-16", "word"),
]
MARKUP = st.lists(st.sampled_from([piece.encode() for piece in PIECES]) | st.binary(max_size=4), max_size=40)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(MARKUP.map(b"".join), st.none() | st.text())
def test_any_bytes_make_a_page_that_can_be_archived(body, content_type):
    page = parse_html(body, content_type)
    assert derive(page.charset, page.languages, page.text, page.html_metadata).text.decode() == page.text
    assert not {chr(code) for code in (*range(9), *range(11, 32), *range(127, 160))} & set(page.text + page.title)
    assert all(len(text) <= 128 for _, text, _ in page.links)
