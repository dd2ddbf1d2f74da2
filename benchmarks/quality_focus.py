"""The text that a quality preset keeps of a crawl that is steered by it, against breadth-first, at equal budget.

    python -m benchmarks.quality_focus FOLDER [--webs N] [--good SHARE]

FOLDER has WCXB's ground-truth.json.gz. docs/guides/focus.md describes the webs. Fetches are counted in the server's
log. The exit status is 1 if the focus keeps under twice the words of the better of breadth-first and no focus.
"""

import argparse
import gzip
import html
import json
import random
import sys
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import mean
from urllib.parse import urlsplit

from benchmarks.focus import walk_breadth_first
from tests.support.crawling import run_crawl
from warcmill.cli import demo
from warcmill.parse.main_text import main_text
from warcmill.parse.quality import broken_rule, measure

SITES, SITE_PAGES = 60, 10
SITE_PURITY = 0.75  # the share of a site's pages that keep to its kind, good or bad
INNER_LINKS, OUTER_LINKS = 4, 3
LOCALITY = 0.5  # the share of outer links that seek a page of their own page's kind; the rest go anywhere
TITLED_ANCHORS = 0.5  # the rest are an arrow
SEEDS, BUDGET = 5, SITES * SITE_PAGES // 5
TARGET = 2.0


@dataclass(eq=False)
class Page:
    path: str
    title: str
    text: str
    kept_words: int = 0  # none if the preset drops it
    host: str = ""
    links: list[tuple["Page", str]] = field(default_factory=list)

    def reply(self) -> demo.Reply:
        menu = "".join(
            f'<li><a href="http://{to.host}:{{port}}{to.path}">{html.escape(text)}</a>' for to, text in self.links
        )
        body = "".join(f"<p>{html.escape(line)}" for line in self.text.splitlines() if line.strip())
        return demo.html(f"<title>{html.escape(self.title)}</title><nav><ul>{menu}</ul></nav><article>{body}</article>")


def real_pages(folder: Path) -> list[Page]:
    """Each with its real text, title and path."""
    pages = []
    for truth in json.loads(gzip.decompress((folder / "ground-truth.json.gz").read_bytes())).values():
        path = "".join(c for c in urlsplit(truth["url"]).path if c.isascii() and (c.isalnum() or c in "/-_"))
        page = Page(path.rstrip("/"), truth["title"] or "", truth["main_content"] or "")
        signals = measure(main_text(page.reply().body).rstrip("\n"))
        pages.append(replace(page, kept_words=0 if broken_rule("fineweb", signals) else signals.words))
    return pages


def make_sites(pool: list[Page], good_share: float, rng: random.Random) -> list[list[Page]]:
    good = round(SITES * SITE_PAGES * good_share)
    chosen = rng.sample([page for page in pool if page.kept_words], good)
    bad = [page for page in pool if not page.kept_words]
    chosen += rng.sample(bad, min(len(bad), needed := SITES * SITE_PAGES - good))
    chosen += rng.choices(bad, k=max(0, needed - len(bad)))
    # In this order each site is of one kind. Then some pages change places.
    places = rng.sample(range(len(chosen)), round(len(chosen) * (1 - SITE_PURITY)))
    for place, page in zip(sorted(places), [chosen[place] for place in places], strict=True):
        chosen[place] = page
    names = rng.sample(range(1000, 10_000), SITES)
    pages = [
        replace(page, host=f"s{names[n // SITE_PAGES]}.test", path=f"{page.path}/p{n}") for n, page in enumerate(chosen)
    ]
    return [pages[start : start + SITE_PAGES] for start in range(0, len(pages), SITE_PAGES)]


def add_links(sites: list[list[Page]], rng: random.Random) -> None:
    pages = [page for site in sites for page in site]
    of_kind = {kind: [page for page in pages if bool(page.kept_words) == kind] for kind in (True, False)}
    for site in sites:
        for page in site:
            pools = (of_kind[bool(page.kept_words)] if rng.random() < LOCALITY else pages for _ in range(OUTER_LINKS))
            targets = [*rng.sample(site, INNER_LINKS), *map(rng.choice, pools)]
            rng.shuffle(targets)
            page.links = [(target, target.title if rng.random() < TITLED_ANCHORS else "»") for target in targets]


def crawl(sites: list[list[Page]], seeds: list[Page], choices: dict[str, str]) -> list[Page]:
    pages = {(page.host, page.path): page for site in sites for page in site}
    served = {site[0].host: demo.static_site({page.path: page.reply() for page in site}) for site in sites}
    limits = {"scope": "any", "contact": "https://example.com/bot", "max_pages": BUDGET}
    with demo.LoopbackWeb(served) as web, tempfile.TemporaryDirectory() as folder:
        run_crawl(folder, web, limits | choices, [web.url(page.host, page.path) for page in seeds])
    return [pages[visit.host, visit.target] for visit in web.log if (visit.host, visit.target) in pages]


def fetched_by_policy(pool: list[Page], good_share: float, seed: int) -> dict[str, list[Page]]:
    rng = random.Random(seed)
    sites = make_sites(pool, good_share, rng)
    add_links(sites, rng)
    seeds = [site[0] for site in sites[:: SITES // SEEDS]]  # evenly spaced, so no richer than the web
    rng.shuffle(seeds)
    return {
        "breadth-first": walk_breadth_first(seeds, BUDGET),
        "no focus": crawl(sites, seeds, {}),
        "quality": crawl(sites, seeds, {"focus.quality": "fineweb"}),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--webs", type=int, default=3, help="how many random webs to average")
    parser.add_argument("--good", type=float, default=0.2, help="the share of pages that pass the preset")
    arguments = parser.parse_args()
    pool = real_pages(arguments.folder)
    print(f"{sum(bool(page.kept_words) for page in pool)} of {len(pool)} real texts pass.", flush=True)
    webs = [fetched_by_policy(pool, arguments.good, seed) for seed in range(arguments.webs)]
    words = {name: [sum(page.kept_words for page in set(web[name])) for web in webs] for name in webs[0]}
    for name, kept in words.items():
        fetched = [page for web in webs for page in web[name]]
        share, gain = mean(bool(page.kept_words) for page in fetched), sum(kept) / sum(words["breadth-first"])
        print(
            f"{name:14} {len(fetched) / len(webs):4.0f} fetched, {share:5.1%} kept, "
            f"{mean(kept):,.0f} words ({min(kept):,} to {max(kept):,}), {gain:.1f}x"
        )
    return 0 if sum(words["quality"]) >= TARGET * max(sum(words["breadth-first"]), sum(words["no focus"])) else 1


if __name__ == "__main__":
    sys.exit(main())
