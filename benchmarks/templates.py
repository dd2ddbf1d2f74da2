"""Scores rules proposed with no labels, and the telling of redesigns, on manuals and shops.

python -m benchmarks.templates [--products FOLDER]

The manuals are Debian's postgresql-doc-15, python3.11-doc and debian-handbook. The truth about their pages is taken
by selectors that were written for each manual and that the proposer never sees.
"""

import argparse
import gzip
import json
import random
from collections import Counter, defaultdict
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import turbohtml
from publicsuffixlist import PublicSuffixList

from benchmarks.products import is_right
from warcmill.errors import UsageError
from warcmill.items.extract.page.skeleton import is_redesign, skeleton_of
from warcmill.items.proposal import propose
from warcmill.items.rules.applying import items_by
from warcmill.items.rules.dom import MAX_TEXT, Dom
from warcmill.items.rules.model import Rule

LEARNT = 5
DRAWS = 5
_MAX_SCORED = 100  # pages in each draw

Source = tuple[str, str]


class Manual(NamedTuple):
    folder: Path
    title: str
    body: str


MANUALS = {
    "postgresql": Manual(
        Path("/usr/share/doc/postgresql-doc-15/html"), "title", "body > div:not(.navheader):not(.navfooter)"
    ),
    "python": Manual(Path("/usr/share/doc/python3.11/html/library"), "h1", "div.body"),
    "handbook": Manual(Path("/usr/share/doc/debian-handbook/html/en-US"), "title", "body > div:not(#banner)"),
}


def pages_of(manual: Manual) -> list[Source]:
    return [(f"https://docs.example/{path.name}", path.read_text()) for path in sorted(manual.folder.glob("*.html"))]


def score_manual(manual: Manual, draws: int = DRAWS, most: int = _MAX_SCORED) -> Counter[str]:
    """A body is right if it has the true one's text and nothing else, spaces aside."""
    pages, tally = pages_of(manual), Counter[str]()
    for seed in range(draws):
        drawn = random.Random(seed).sample(pages, min(len(pages), LEARNT + most))
        rules = propose(drawn[:LEARNT])
        for url, html in drawn[LEARNT:]:
            item, page = _first_item(rules, url, html), turbohtml.parse(html)
            page.remove("script, style, svg")
            tally["pages"] += 1
            for field, selector in ("title", manual.title), ("body", manual.body):
                truth, given = _letters(getattr(page.select_one(selector), "text", "")), _letters(item.get(field))
                is_cut = len(item.get(field) or "") >= MAX_TEXT - 1
                tally[field] += bool(given) and given == (truth[: len(given)] if is_cut else truth)
    return tally


def score_shops(shops: dict[str, list[tuple[Source, dict[str, Any]]]]) -> Counter[str]:
    """Each page in turn is scored by a rule from its site's other pages, which takes a site with three."""
    tally = Counter[str]()
    for pages in (each for each in shops.values() if len(each) >= 3):
        for page, truth in pages:
            try:
                item = _first_item(propose([other for other, _ in pages if other is not page][:3]), *page)
            except UsageError:
                item = {}
            for field in filter(truth.get, ("price", "sku")):
                tally[f"with a {field}"] += 1
                tally[field] += bool(item.get(field)) and is_right(field, item[field], truth)
    return tally


def score_skeletons(sites: dict[str, list[Source]]) -> None:
    skeletons = {site: [skeleton_of(html) for _, html in pages[:40]] for site, pages in sites.items()}
    within: dict[str, list[bool]] = defaultdict(list)
    for site, own in skeletons.items():
        within[site if site in MANUALS else "shops"] += (is_redesign(a, b) for a, b in combinations(own, 2))
    across = [is_redesign(a, b) for ones, others in combinations(skeletons.values(), 2) for a in ones for b in others]
    for name, verdicts in {**within, "two sites": across}.items():
        print(f"{name:11} {sum(verdicts):,} of {len(verdicts):,} pairs of pages differ as by a redesign")


def _first_item(rules: list[Rule], url: str, html: str) -> dict[str, Any]:
    return next(iter(items_by(rules[0], Dom(html, url))), {})


def _letters(text: str | None) -> str:
    return "".join((text or "").replace("¶", "").split())


def _shops(folder: Path) -> dict[str, list[tuple[Source, dict[str, Any]]]]:
    shops = defaultdict(list)
    for name, truth in json.loads((folder / "ground-truth.json").read_bytes()).items():
        html = gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()).decode(errors="replace")
        shops[urlsplit(truth["url"]).hostname].append(((truth["url"], html), truth))
    return shops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--products", type=Path, help="the folder of benchmarks.products")
    folder = parser.parse_args().products
    sites: dict[str, list[Source]] = defaultdict(list)
    for name, manual in MANUALS.items():
        if manual.folder.is_dir():
            print(f"{name:11}", dict(score_manual(manual)))
            sites[name] = random.Random(0).sample(pages_of(manual), 40)
    if folder:
        shops, suffixes = _shops(folder), PublicSuffixList()
        print(f"{'shops':11}", dict(score_shops(shops)))
        for host, pages in shops.items():  # One shop's sites in several countries share a template.
            sites[(suffixes.privatesuffix(host) or host).split(".")[0]] += (page for page, _ in pages)
    score_skeletons(sites)


if __name__ == "__main__":
    main()
