"""The time and memory that these pages take are measured by benchmarks/pathological.py."""

import pytest

from warcmill.parse import parse_html
from warcmill.parse.html.metadata import MAX_ANCHORS


def numbered(template, count):
    return "".join(template.format(number) for number in range(count))


PAGES = {
    **{tag: f"<{tag}>" * 20_000 for tag in ("div", "b", "a", "table", "select", "svg", "pre")},
    "links in objects": "<a name=x><object>" * 5000,
    "reopened": "<p>" + numbered("<B id={}>", 500) + "<p>x" * 1000,
    "closed too late": "<p>" + numbered("<font size={}>", 500) + "<p>x" * 1000 + "</font>" * 500,
    "closed by another": "<p>" + numbered("<b id={}></big>", 500) + "<p>x" * 1000,
    "long link": f"<p><a name='{'x' * 100_000}'>" + "<p>x" * 3000,
    "attributes": f"<p {numbered('a{}=1 ', 50_000)}>",
    "attributes holding brackets": "<p " + numbered('a{}=">" ', 50_000) + ">",
    "attributes of the body": numbered("<body a{0} b{0} c{0}>", 10_000),
    "text astray in a table": "<table>" + f"{'x' * 100}<tr class=x>" * 10_000,
    "text after the body": f"{'x' * 100}</body><!--a-->" * 7000,
}


@pytest.mark.parametrize("name", PAGES)
def test_the_page_keeps_its_text_and_links(name):
    markup = f"<title>Top</title>{PAGES[name]}<p>The end<p><a href=/last rel=nofollow>more</a>"
    page = parse_html(markup.encode(), "text/html")
    assert page.links == [("/last", "more", True)]
    assert page.text.startswith("Top\n")
    assert page.text.endswith("The end\nmore\n")


@pytest.mark.parametrize("tag", ["font", "div", "x-row"])
def test_a_tag_that_no_row_closes_changes_nothing(tag):
    row = "<a href=/{0}>row {0}</a><script>hidden()</script><br>"
    piled_up, plain = (parse_html(numbered(start + row, 700).encode(), None) for start in (f"<{tag}>", ""))
    assert (piled_up.links, piled_up.text) == (plain.links, plain.text)


def test_links_past_the_limit_keep_their_text():
    page = parse_html(b"<a href=x>y</a>" * (MAX_ANCHORS + 10), None)
    assert len(page.links) == MAX_ANCHORS
    assert page.text == "y" * (MAX_ANCHORS + 10) + "\n"
