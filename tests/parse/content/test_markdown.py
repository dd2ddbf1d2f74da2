"""Every block of a page is written here, so that the model's choice plays no part."""

import html
import random

import pytest
from markdown_it import MarkdownIt

from warcmill.parse.content.markdown import MarkdownWriter
from warcmill.parse.content.places import footnotes_of
from warcmill.parse.content.reader import outline_of
from warcmill.parse.html.tree import parse_tree

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TEX = "<annotation encoding=application/x-tex>\\pi r^2</annotation>"


def written(markup, links=True):
    outline = outline_of(parse_tree(markup).root)
    writer = MarkdownWriter("http://a.test/dir/page", footnotes_of(outline.blocks, outline), links=links)
    return "\n\n".join(text for _, text in writer.pieces(outline.blocks))


def plain(markup):
    return "\n".join(block.text for block in outline_of(parse_tree(markup).root).blocks)


@pytest.mark.parametrize(
    ("markup", "markdown"),
    [
        ("<h2><b>Use</b><a class=headerlink href=#u>¶</a></h2>a<br>b<br><br>c", "## Use\n\na\\\nb\n\nc"),
        ("<b>bold <i>and</i> </b><del>gone</del> <code>a`b</code>", "**bold *and*** ~~gone~~ `` a`b ``"),
        ("<a href='../x y#part'>a <code>b</code></a>", "[a `b`](http://a.test/x%20y#part)"),
        ("<a href='javascript:go()'>a</a> <a href=#top>b</a>", "a b"),
        ("<ul><li>a<ol start=9><li>b<li>c<p>d</ol><li>e</ul>", "- a\n\n  9. b\n  10. c\n\n      d\n- e"),
        ("<blockquote><p>a<ul><li>b</ul><p>c</blockquote>", "> a\n> - b\n>\n> c"),
        ("<div class=highlight-python><pre>if a:\n\n  ```</pre></div>", "````python\nif a:\n\n  ```\n````"),
        ("<ol><li>a<pre><code class=language-sh>b\n c</code></pre></ol>", "1. a\n\n   ```sh\n   b\n    c\n   ```"),
        ("<pre><div><span class=lineno>1</span>a</div><div>b</div><button>Copy</button></pre>", "```\na\nb\n```"),
        (
            "<table><tr><th colspan=2>a<th>b|c<tr><td rowspan=2>d<td><td><p>e<p>f<tr><td>g<td>h</table>",
            "| a |  | b\\|c |\n| --- | --- | --- |\n| d |  | e<br>f |\n| d | g | h |",
        ),
        ("<table><tr><td><p>Menu<td><p>Text</table>", "Menu\n\nText"),
        ("2<sup>31</sup> H<sub>2</sub>O", "2<sup>31</sup> H<sub>2</sub>O"),
        ("<p>a<sup><a href=#n>7</a></sup><ol><li id=n><p>Note<p>More</ol>", "a[^1]\n\n[^1]: Note\n\n    More"),
        ("<p>a<sup><a href=#none>7</a></sup>", "a\\[7\\]"),
        ("<span class=math>\\(a_1 * b\\)</span><div class=math>\\[c\\]</div>", "$a_1 * b$\\\n$$c$$"),
    ],
)
def test_markdown(markup, markdown):
    assert written(markup) == markdown


def test_links_can_be_left_out():
    assert written("<a href=x>a</a>", links=False) == "a"


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("10<sup>9</sup>, x<sup>n + 1</sup>, 101<sub>2</sub>", "10^9, x^(n + 1), 101_2"),
        ("4<sup>th</sup> H<sub>2</sub>O Acme<sup>®</sup> $19<sup>99</sup>", "4th H2O Acme® $19.99"),
        ("in 1921<sup><a href=#n>3</a></sup> and", "in 1921[3] and"),
        ("Klein&shy;garten&#8203;anlage", "Kleingartenanlage"),
        ("<a href=a>Home</a><a href=b>News</a> <b>e</b>Bay", "Home News eBay"),
        ("<table><tr><td><a href=a>run()</a><td class=date>4 March<tr><td>b<td>c</table>", "run() 4 March\nb c"),
        (f"<span class=katex><math><semantics><mi>π</mi>{TEX}</semantics></math><span>πr2</span></span>", "$\\pi r^2$"),
        ("a <span style='display:none'><math alttext='{\\displaystyle h/d}'></math></span><img alt=h/d>", "a $h/d$"),
        ("<math><mfrac><mi>a</mi><msup><mi>b</mi><mn>2</mn></msup></mfrac></math>", "$\\frac{a}{b^{2}}$"),
        ("<span class=MathJax>x2</span><script type='math/tex; mode=display'>x^2</script>", "$$x^2$$"),
        ("<img class=latex alt='e^x'> <span class=math>Algebra</span>", "$e^x$ Algebra"),
        ("<p>a<div role=dialog aria-hidden=true>We and our partners</div>", "a"),
        ("<nav><a href=/>Home</a><main>An unclosed menu holds the text.", "Home\nAn unclosed menu holds the text."),
    ],
)
def test_plain_text_keeps_its_meaning(markup, text):
    assert plain(markup) == text


@pytest.mark.parametrize(
    "around", ["<p>{}", "<h2>{}", "<li><b>{}", "<a href=x>{}", "<table><tr><th>{}<tr><td>", "<p>{0}<br>{0}"]
)
def test_text_is_never_taken_for_markup(around):
    draw = random.Random(1)
    signs = [*"#>-+*_`~[]()!|\\=:&<.", "1", "a", " ", " ", "<b>", "&amp;", "<!--", "---", "1. "]
    for _ in range(300):
        markup = around.format(html.escape("".join(draw.choices(signs, k=draw.randint(1, 6)))))
        assert parse_tree(PARSER.render(written(markup))).root.text.split() == plain(markup).split(), markup


def test_spans_cannot_blow_a_table_up():
    markup = "<table><tr><th>a" + f"<tr><td colspan=100 rowspan=100>{'b' * 1000}" * 200
    assert len(written(markup)) < 20 * len(markup)


def test_code_in_a_cell_keeps_its_spaces():
    markdown = written("<table><tr><th>Result<tr><td><pre>   a |  b\n---+---</pre></table>")
    assert parse_tree(MarkdownIt().enable("table").render(markdown)).select_one("td pre").text == "   a |  b---+---"
