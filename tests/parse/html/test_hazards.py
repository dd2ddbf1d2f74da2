"""The time and memory that these pages take are measured by benchmarks/pathological.py."""

import pytest

from warcmill.parse import parse_html
from warcmill.parse.html.flatten import MAX_ANCHORS, flatten
from warcmill.parse.html.hazards import is_hazardous


def numbered(template, count):
    return "".join(template.format(number) for number in range(count))


def hazardous(markup):
    return is_hazardous(markup.encode().lower(), markup.count("<"))


HAZARDS = {
    **{tag: f"<{tag}>" * 200_000 for tag in ("div", "b", "a", "table", "select", "svg", "template", "pre")},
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


@pytest.mark.parametrize("name", HAZARDS)
def test_a_hazardous_page_keeps_its_text_and_links(name):
    markup = f"<title>Top</title>{HAZARDS[name]}<p>The end<p><a href=/last rel=nofollow>more</a>"
    assert hazardous(markup)
    page = parse_html(markup.encode(), "text/html")
    assert page.links == [("/last", "more", True)]
    assert page.text.startswith("Top\n")
    assert page.text.endswith("The end\nmore\n")


@pytest.mark.parametrize(
    "markup",
    [
        "<table>" + numbered("<tr class=r><td><b id={}>cell</b></td></tr>\n", 2000),
        "<p><font size=2>sloppy" * 3000,
        f"<img src='data:image/png;base64,{'A' * 500_000}'>",
        f"<svg><path d='{'M 1 2 ' * 50_000}'/></svg>",
    ],
    ids=["table", "fonts", "image", "drawing"],
)
def test_a_merely_large_page_is_left_alone(markup):
    assert not hazardous(markup)


@pytest.mark.parametrize(
    "markup",
    [
        "a <<b>i>x < y <3",
        "<p title='a>b'>c<!-- <a href=no> --><script>'<a href=no>'</script><textarea><a href=no></textarea>d",
        "<html lang=fr><base href=/b/><meta name=robots content=none><link rel=canonical href=/c><title>a<b</title>",
        "<noscript><meta http-equiv=refresh content='0;url=/no'></noscript><p>x",
        "x<pre> a\n  <a href=y>b</a></pre>c  d",
        "<A HREF = 'one' TITLE=t>1<a href=two/>2</a>3",
        "text<a href='cut off",
    ],
)
def test_flattening_changes_nothing(markup):
    assert parse_html(flatten(markup.encode()), None) == parse_html(markup.encode(), None)


def test_links_past_the_limit_keep_their_text():
    page = parse_html(b"<a href=x>y</a>" * (2 * MAX_ANCHORS), None)
    assert MAX_ANCHORS <= len(page.links) < 1.2 * MAX_ANCHORS
    assert page.text == "y" * 2 * MAX_ANCHORS + "\n"
