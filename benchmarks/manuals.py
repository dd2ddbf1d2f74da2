"""How much of three manuals' code, tables and headings survives in Markdown, read back by markdown-it."""

import argparse
import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import turbohtml
from markdown_it import MarkdownIt
from turbohtml import Element

from benchmarks.report import Row, add_common_options, publish
from warcmill.parse.content import read_content
from warcmill.parse.html.tree import markup_of, parse_tree, root_of

# By generator: the pages, their content element, and what in it is only the generator's own.
MANUALS = {
    "Python (Sphinx)": ("python3.??/html/library/*.html", "div.body", ".headerlink"),
    "PostgreSQL (DocBook)": ("postgresql-doc-*/html/*.html", "body", ".navheader, .navfooter"),
    "Git (AsciiDoc)": ("git-doc/*.html", "body", "#footer"),
}
KINDS = "code blocks", "table cells", "headings"
_URL = "https://manual.test/page.html"
_PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])

Parts = dict[str, Counter[object]]


def parts_of(root: Element) -> Parts:
    """Code by its lines, a cell by its words, row and column, and a heading by its words."""
    for line_break in root.select("br"):
        line_break.text = "\n"
    code = (
        tuple(filter(None, map(str.rstrip, pre.text.replace("\xa0", " ").splitlines()))) for pre in root.select("pre")
    )
    headings = map(_letters, root.select("h1, h2, h3, h4, h5, h6"))
    tables = (table for table in root.select("table") if table.select_one("th") or _is_grid(table))
    cells = Counter[object](cell for table in tables for cell in _cells(table))
    return dict(zip(KINDS, (Counter(filter(None, code)), cells, Counter(filter(None, headings))), strict=True))


def _is_grid(table: Element) -> bool:
    """Without a header, one row or one column is a note in a frame, or a list."""
    return len(table.select("tr:has(td + td)")) > 1


def _cells(table: Element) -> list[tuple[int, int, str]]:
    found, taken = [], set()
    for row, cells in enumerate(filter(None, (one.select("td, th") for one in table.select("tr")))):
        column = 0
        for cell in cells:
            while (row, column) in taken:
                column += 1
            height, width = (int(cell.attr(name) or 1) for name in ("rowspan", "colspan"))
            taken |= {(row + down, column + across) for down in range(height) for across in range(width)}
            found.append((row, column, _letters(cell)))
    return [cell for cell in found if cell[2]]


def _letters(element: Element) -> str:
    return re.sub(r"\W", "", element.text)


def survival(manual: str, to_markdown: Callable[[str], str], step: int) -> Row:
    pattern, content, generated = MANUALS[manual]
    wanted, kept = Counter[str](), Counter[str]()
    for file in sorted(Path("/usr/share/doc").glob(pattern))[::step]:
        markup = markup_of(file.read_bytes())
        element = parse_tree(markup).remove(generated).select_one(content)
        assert element
        truth, found = parts_of(element), parts_of(root_of(turbohtml.parse(_PARSER.render(to_markdown(markup)))))
        for kind in KINDS:
            wanted[kind] += truth[kind].total()
            kept[kind] += (truth[kind] & found[kind]).total()
    return {kind: kept[kind] / wanted[kind] for kind in KINDS if wanted[kind]} | {
        "of": " / ".join(f"{wanted[k]:,}" for k in KINDS)
    }


def ours(markup: str) -> str:
    return read_content(parse_tree(markup), _URL).markdown()


def trafilatura(markup: str) -> str:
    from trafilatura import extract

    return extract(markup, _URL, output_format="markdown", include_links=True, include_formatting=True) or ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--step", type=int, default=1, help="take only every so many pages")
    add_common_options(parser)
    args = parser.parse_args()
    extractors = {"warcmill": ours, "trafilatura": trafilatura}
    rows = [
        {"manual": manual, "by": name} | survival(manual, extractor, args.step)
        for manual in MANUALS
        for name, extractor in extractors.items()
    ]
    publish(args, "The share that survives in Markdown", rows)


if __name__ == "__main__":
    main()
