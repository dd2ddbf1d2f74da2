import html5lib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warcmill.server.replay_paths import into_archive

REWRITER = into_archive("http://a.test/dir/page", "2027", "utf-8")
HERE = "/web/2027/http://a.test"
PIECES = [
    *(f"<{slash}{tag}>" for slash in ("", "/") for tag in ("svg", "math", "mtext", "mglyph", "style", "form", "table")),
    *("<noscript>", "<template>", "<select>", "<textarea>", "<title>", "<foreignObject>", "<p>", "<!--", "-->"),
    *('<p title="</style><a href=//live.test>">', "<a href=//live.test>", "<link rel=preconnect href=//live.test>"),
    *("<base href=//live.test>", "<a xlink:href=//live.test>", "<iframe src=//live.test>", "\\3c /style>"),
]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<a href="../x?a=1&amp;b=2#top">', f'<a href="{HERE}/x?a=1&amp;b=2#top">'),
        ('<a href="/../../../api/status">', f'<a href="{HERE}/api/status">'),
        ('<a href="#top">', '<a href="#top">'),
        ('<a href=" javascript:go()">', "<a>"),
        ('<a href="data:text/html,x">', "<a>"),
        ('<base href="//b.test/c/"><img src=d>', '<img src="/web/2027/http://b.test/c/d">'),
        ('<img srcset="a,b.png 1x,/c.png 2x">', f'srcset="{HERE}/dir/a,b.png 1x, {HERE}/c.png 2x"'),
        ('<img src="data:image/gif,x">', '<img src="data:image/gif,x">'),
        ('<img src="">', '<img src="data:,">'),
        ("<p style='background:url(/i.png)'>", f"url(&quot;{HERE}/i.png&quot;)"),
        ("<style>a>b{background:url(/i.png)}</style>", f'<style>a>b{{background:url("{HERE}/i.png")}}</style>'),
        ('<link rel="STYLESHEET preconnect" href="/s.css">', f'href="{HERE}/s.css"'),
        ('<noscript><img src="/n.png"></noscript>', f'<img src="{HERE}/n.png">'),
    ],
)
def test_references_lead_into_the_archive(markup, expected):
    assert expected in REWRITER.page(markup)


def test_a_style_sheet_has_urls_in_three_forms():
    css = "@import 'a.css'; p{content:'b';background:image-set('c.png' 1x),URL( d.png )}"
    assert REWRITER.style_sheet(css) == (
        f'@import "{HERE}/dir/a.css"; p{{content:"b";'
        f'background:image-set("{HERE}/dir/c.png" 1x),url("{HERE}/dir/d.png")}}'
    )


def test_absurd_nesting_costs_only_the_style():
    assert "<p>kept" in REWRITER.page("<style>" + "(" * 5000 + "</style><p>kept")


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_another_parser_finds_no_way_out(markup):
    for element in html5lib.parse(REWRITER.page(markup)).iter():
        for name, value in element.attrib.items():
            assert not name.endswith(("href", "src")) or value.startswith("/web/2027/")


def test_a_large_page_keeps_its_markup():
    rows = "<tr><td><code>a</code></td><td><em>b</em></td></tr>" * 5000
    assert rows in REWRITER.page(f"<table>{rows}</table>")
