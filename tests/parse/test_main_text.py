import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.labelled_pages import news, wcxb
from benchmarks.main_text import scores
from warcmill.parse.content import read_content
from warcmill.parse.html.tree import parse_tree
from warcmill.parse.main_text import main_text

ONE = "The harbour was quiet that morning, and the fishermen mended their nets while the tide went out."
TWO = "By noon the wind had turned, and the first of the boats was already past the lighthouse."
DATED = "<meta property=article:published_time content=2026-03-04>"
MENU = "<ul>" + "<li><a href=/>Another part of the site</a>" * 20 + "</ul>"


@pytest.mark.parametrize(
    "page",
    [
        f"{MENU}<div><h1>Harbour</h1><div class=date>3 May</div><p>{ONE}<p>{TWO}</div>{MENU}",
        f"<div class=content-and-sidebar><div><p>{ONE}<p>{TWO}</div><aside>{ONE}</aside></div>",
        f"<article class='tag-social has-comments'><p>{ONE}<div class=shareBar>Tell a friend.</div><p>{TWO}</article>",
        f"{DATED}<main><p>{ONE}<p>{TWO}</main><div id=comments>{f'<p>I was there too! {ONE}' * 9}</div>",
        f"<table><tr><td>{MENU}<td>{ONE}<br><br>{TWO}</table>",
        f"<p>{ONE}<figure><figcaption>{TWO}</figure><p hidden>{ONE}<script>go()</script><p>{TWO}",
        f"{MENU * 300}<div><p>{ONE}<p>{TWO}",
        f"{'<div>' * 3000}<p>{ONE}<p>{TWO}",
    ],
    ids=["menus", "misleading name", "sharing", "comments", "table", "captions", "long menu", "deep"],
)
def test_the_article_alone_is_kept(page):
    assert main_text(page) == f"{ONE}\n{TWO}"


def test_code_lists_and_tables_stay():
    page = f"<p>{ONE}<h2>Use</h2><pre>if a:\n    <span class=comment># b</span></pre><ul><li>Nets</ul><table><tr><td>1<td>2</table><p>{TWO}"  # noqa: E501
    assert main_text(page) == f"{ONE}\nUse\nif a:\n    # b\nNets\n1 2\n{TWO}"


def test_bytes_are_decoded_as_a_browser_would():
    text = "港はその朝とても静かで、漁師たちは潮が引く間に網を繕っていた。"
    assert main_text(f"{MENU}<p>{text}".encode("shift_jis"), content_type="text/html; charset=shift_jis") == text


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.lists(st.sampled_from(["<p>", "<pre>", "</div>", "<a href>", "<td>", "<nav>", "<frameset>", "\x1b", "\0", ONE]))
)
def test_any_markup_gives_plain_text(pieces):
    assert main_text("".join(pieces)).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("pages", "step", "thorough", "least"), [(news, 2, False, 0.95), (news, 8, True, 0.93), (wcxb, 20, False, 0.85)]
)
def test_real_pages(shared_sets, pages, step, thorough, least):
    rows = scores(list(pages(shared_sets))[::step], {"our": lambda markup: main_text(markup, thorough)})
    assert rows[0]["our F1"] >= least


def test_a_large_page_loses_its_menu_too():
    code = "<pre>" + "<span>x</span>" * 20_000 + "</pre>"
    page = f"<nav><h3>Table of contents</h3>{MENU}</nav><main><p>{ONE}</p>{code}<p>{TWO}</main>"
    assert main_text(page) == f"{ONE}\n{'x' * 20_000}\n{TWO}"


def test_a_box_that_is_named_as_a_menu_is_skipped_unless_it_has_text():
    page = f'<div class="menu"><a href="/">Home</a></div><div class="menu-open"><p>{ONE}<p>{TWO}</div>'
    assert [block.text for block in read_content(parse_tree(page), "").outline.blocks] == [ONE, TWO]
