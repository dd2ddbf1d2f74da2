"""Whether main text would gain if the lines that a site's other pages also have were dropped.

python -m benchmarks.site_template SETS    (a folder with wcxb/)
"""

import argparse
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from benchmarks.labelled_pages import LabelledPage, wcxb
from benchmarks.manuals import MANUALS
from benchmarks.report import Row, add_common_options, publish
from warcmill.parse.content import read_content
from warcmill.parse.html.tree import markup_of, parse_tree
from warcmill.urls import host_of

Site = list[tuple[LabelledPage, str]]  # each page with its markup


def scores(sites: list[Site]) -> Row:
    """A line is template if over half of the site's pages have it, anywhere."""
    alone, with_site = [], []
    for site in sites:
        contents = [read_content(parse_tree(markup), page.url) for page, markup in site]
        pages_with = Counter(text for one in contents for text in {block.text for block in one.outline.blocks})
        for (page, _), content in zip(site, contents, strict=True):
            alone.append(page.f1(content.text))
            lines = content.text.split("\n")
            with_site.append(page.f1("\n".join(line for line in lines if pages_with[line] <= len(site) / 2)))
    return {
        "pages": len(alone),
        "F1": f"{statistics.mean(alone):.4f}",
        "with the site": f"{statistics.mean(with_site):.4f}",
    }


def manual(name: str, step: int) -> Iterator[tuple[LabelledPage, str]]:
    pattern, content, generated = MANUALS[name]
    for file in sorted(Path("/usr/share/doc").glob(pattern))[::step]:
        element = parse_tree(markup := markup_of(file.read_bytes())).remove(generated).select_one(content)
        assert element
        yield LabelledPage(file, "", "documentation", element.to_text()), markup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--step", type=int, default=8, help="take only every so many pages of a manual")
    add_common_options(parser)
    args = parser.parse_args()
    by_host = defaultdict(list)
    for page in wcxb(args.sets):
        by_host[page.url and host_of(page.url)].append(page)
    sites = {name: [list(manual(name, args.step))] for name in MANUALS}
    sites["WCXB's hosts with several pages"] = [
        [(page, page.markup) for page in pages] for host, pages in by_host.items() if host and len(pages) > 1
    ]
    publish(args, "Dropping a site's template", [{"site": name} | scores(own) for name, own in sites.items()])


if __name__ == "__main__":
    main()
