import json
import random
from pathlib import Path

import pytest

from benchmarks import manuals
from benchmarks.labelled_pages import wcxb
from warcmill.parse.content import read_content, reader
from warcmill.parse.html.tree import parse_tree

ONE = "The harbour was quiet that morning, and the fishermen mended their nets while the tide went out."
TWO = "By noon the wind had turned, and the first of the boats was already past the lighthouse."
MENU = "<header><nav><a href=/>Home</a> <a href=/all>All pages</a></nav></header>"


def content(body, head=""):
    return read_content(parse_tree(f"<head>{head}</head>{MENU}<main>{body}</main>"), "http://a.test/page")


def json_ld(thing):
    return f"<script type=application/ld+json>{json.dumps(thing)}</script>"


def test_markdown_has_the_headline_and_sections_have_their_path():
    page = content(f"<h1>Port</h1><p>{ONE}<section id=noon><h2>Noon</h2><p>{TWO}<h3 id=b>Boats</h3><p>{ONE}</section>")
    assert page.text == f"{ONE}\nNoon\n{TWO}\nBoats\n{ONE}"
    assert page.markdown() == f"# Port\n\n{ONE}\n\n## Noon\n\n{TWO}\n\n### Boats\n\n{ONE}"
    assert page.sections(markdown=False) == [
        (("Port",), None, [ONE]),
        (("Port", "Noon"), "noon", ["Noon", TWO]),
        (("Port", "Noon", "Boats"), "b", ["Boats", ONE]),
    ]


def test_a_forums_replies_are_its_text():
    posts = f"{TWO} I have seen it too.", f"Thanks to you both. {ONE}"
    replies = "".join(
        f"<li class=comment><a class=author href=/u>ann</a><div class=message>{one}</div>" for one in posts
    )
    page = content(f"<h1>Tide</h1><div class=message>{ONE}</div><ul>{replies}</ul>", json_ld({"@type": "QAPage"}))
    assert all(post in page.text for post in posts)


@pytest.mark.parametrize(
    ("introduced", "text"),
    [
        ("<div class=code-toolbar><pre>moor --fast</pre><div class=toolbar></div></div>", "moor --fast"),
        ("<ul><li><a href=a>Ada</a><li><a href=b>Bea</a></ul>", "Ada\nBea"),
        ("<table><tr><td><a href=a>Ada</a><td>1<tr><td><a href=b>Bea</a><td>2</table>", "Ada 1\nBea 2"),
    ],
)
def test_what_a_paragraph_introduces_is_kept(introduced, text):
    assert text in content(f"<p>{ONE} These were out:</p>{introduced}<p>{TWO}").text


@pytest.mark.parametrize(
    ("head", "body"),
    [
        (json_ld({"@type": "NewsArticle", "author": [{"name": "A. Net"}], "datePublished": "2026-03-04T08:00Z"}), ""),
        (
            json_ld({"@graph": [{"@type": "Article", "author": {"@id": "#a"}}, {"@id": "#a", "name": "A. Net"}]}),
            "<time datetime=2026-03-04>March</time>",
        ),
        ("<meta name=author content='A. Net'><meta property=article:published_time content=2026-03-04>", ""),
        ("<link rel=canonical href=/2026/3/4/tide><meta name=date content=2026-13-45>", "<a rel=author>By A. Net</a>"),
    ],
)
def test_author_and_date(head, body):
    page = content(f"{body}<p>{ONE}", head)
    assert (page.author, page.date) == ("A. Net", "2026-03-04")


@pytest.mark.parametrize("head", ["", json_ld([1, {"@type": "Article", "author": {"name": 7}, "@graph": "x"}])])
def test_a_page_with_nothing_has_nothing(head):
    page = content("", head)
    assert (page.text, page.markdown(), page.author, page.date) == ("", "", None, None)


def test_page_types(shared_sets):
    pages = list(wcxb(shared_sets))[::30]
    right = [read_content(parse_tree(page.markup), page.url).page_type == page.type for page in pages]
    assert sum(right) > 0.8 * len(pages)


@pytest.mark.skipif(not Path("/usr/share/doc/postgresql-doc-15").is_dir(), reason="postgresql-doc-15 is not installed")
def test_a_manual_survives():
    shares = manuals.survival("PostgreSQL (DocBook)", manuals.ours, step=20)
    assert min(shares[kind] for kind in manuals.KINDS) > 0.95


def test_a_headline_alone_is_the_text():
    page = content("<h1>Closed today</h1>")
    assert (page.text, page.markdown()) == ("Closed today", "# Closed today")


@pytest.mark.parametrize("markup", ["<p>a", "a<br><br>", "<pre>a</pre>"])
def test_blocks_past_the_limit_are_not_read(markup, monkeypatch):
    monkeypatch.setattr(reader, "MAX_BLOCKS", 10)
    assert len(content(markup * 30).outline.blocks) == 10


def test_any_markup_gives_text_and_markdown():
    tags = "a href=#n|sup|sub|li id=n|ol start=3|pre|table|tr|th|td rowspan=0|h1|h2|math|mfrac|b|blockquote|span hidden"
    pieces = [*(f"<{tag}>" for tag in tags.split("|")), *(f"</{tag.split()[0]}>" for tag in tags.split("|"))]
    draw = random.Random(1)
    for _ in range(300):
        page = content("".join(draw.choices([*pieces, "<br>", "1", "a:", ONE, "<i>" * 210, "\x1b"], k=25)))
        assert (page.text + page.markdown()).replace("\n", "").isprintable()
