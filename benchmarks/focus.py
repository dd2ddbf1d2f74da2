"""Harvest rate of focused crawls against breadth-first, at equal budget, on webs made of real text.

    python -m benchmarks.focus [--webs N] [--set KEY=VALUE]...

Needs Debian's python3.11-doc, postgresql-doc-15 and debian-handbook, and scikit-learn. docs/guides/focus.md has the
webs. A page is on topic by where its text came from, never by a scorer's verdict, and fetches are counted in the
server's log. The exit status is 1 if a focus is under four times the better of breadth-first and no focus.
"""

import argparse
import html
import random
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from tests.support.crawling import run_crawl
from warcmill.cli import demo
from warcmill.config import sources
from warcmill.parse import parse_html
from warcmill.parse.scoring.classifier import page_words
from warcmill.parse.scoring.training import train

DOCS = Path("/usr/share/doc")
HANDBOOK = DOCS / "debian-handbook/html"
OTHER_LANGUAGES = ("en-US", "ca-ES", "es-ES", "fr-FR", "id-ID", "it-IT", "nb-NO", "pt-BR", "ru-RU")
KEYWORDS = ["PostgreSQL", "SQL", "database", "query", "table"]

SITES, SITE_PAGES, PAGE_WORDS = 200, 25, 150
ON_TOPIC_PAGES = SITES * SITE_PAGES // 10
SITE_PURITY = 0.75  # the share of a site's pages that keep to its subject
INNER_LINKS, OUTER_LINKS = 6, 4
LOCALITY = 0.5  # the share of outer links that seek a page on their own page's subject; the rest go anywhere
ANCHOR_WORDS = 4
ANCHOR_ODDS = (0.5, 0.25, 0.25)  # words of the target, words of the linking page, an arrow
SEEDS, BUDGET = 10, 500
EXAMPLES = 100  # of each kind, to train on
TARGET = 4.0

Passage = list[str]
Subjects = dict[str, list[Passage]]  # The first is the topic.


@dataclass(eq=False)
class Page:
    host: str
    path: str
    subject: str
    words: Passage
    links: list[tuple["Page", str]] = field(default_factory=list)

    def reply(self) -> demo.Reply:
        items = (f'<li><a href="http://{to.host}:{{port}}{to.path}">{html.escape(text)}</a>' for to, text in self.links)
        title, body = (html.escape(" ".join(words)) for words in (self.words[:6], self.words[6:]))
        return demo.html(f"<!doctype html><title>{title}</title><p>{body}<ul>{''.join(items)}</ul>")


class Harvest(NamedTuple):
    fetched: int
    on_topic: int
    sites: int  # that gave a page on topic


def passages(files: list[Path], seen: set[str]) -> list[Passage]:
    """Running text only, and no paragraph twice. That also drops what a translation has left in English."""
    words: list[str] = []
    for file in files:
        for line in parse_html(file.read_bytes(), "text/html; charset=utf-8").text.splitlines():
            if len(line) >= 100 and line not in seen:
                seen.add(line)
                words += line.split()
    return [words[start : start + PAGE_WORDS] for start in range(0, len(words) - PAGE_WORDS, PAGE_WORDS)]


def pages_in(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.html")) or sys.exit(f"No pages in {folder}. See the top of benchmarks/focus.py.")


def topic_texts() -> tuple[Subjects, Subjects]:
    """For the web and for training. No document gives text to both."""
    folders = {"sql": DOCS / "postgresql-doc-15/html", "python": DOCS / "python3.11/html", "debian": HANDBOOK / "en-US"}
    web, examples, seen = {}, {}, set[str]()
    for subject, folder in folders.items():
        files = pages_in(folder)
        web[subject] = passages([file for number, file in enumerate(files) if number % 10], seen)
        examples[subject] = passages(files[::10], seen)
    return web, examples


def language_texts() -> Subjects:
    seen: set[str] = set()
    others = {name: passages(pages_in(HANDBOOK / name), seen) for name in OTHER_LANGUAGES}
    return {"de-DE": passages(pages_in(HANDBOOK / "de-DE"), seen)} | others


def trained_model(examples: Subjects, path: Path) -> str:
    on, *others = examples.values()
    kinds = (random.Random(0).sample(kind, EXAMPLES) for kind in (on, [text for pool in others for text in pool]))
    result = train(*([page_words("", " ".join(passage)) for passage in kind] for kind in kinds))
    print(f"Classifier, held out: precision {result.precision:.2f}, recall {result.recall:.2f}")
    path.write_text(result.classifier.to_json(), encoding="utf-8")
    return str(path)


def make_sites(subjects: Subjects, rng: random.Random) -> list[list[Page]]:
    topic, *others = subjects
    chosen = [(topic, words) for words in rng.sample(subjects[topic], ON_TOPIC_PAGES)]
    pool = [(subject, words) for subject in others for words in subjects[subject]]
    chosen += sorted(rng.sample(pool, SITES * SITE_PAGES - ON_TOPIC_PAGES), key=lambda text: text[0])
    # In this order each site has one subject. Then some pages change places.
    places = rng.sample(range(len(chosen)), round(len(chosen) * (1 - SITE_PURITY)))
    for place, text in zip(sorted(places), [chosen[place] for place in places], strict=True):
        chosen[place] = text
    sites = []
    for number, name in enumerate(rng.sample(range(1000, 10_000), SITES)):
        paths = ["/", *(f"/{page}" for page in rng.sample(range(100_000, 1_000_000), SITE_PAGES - 1))]
        texts = chosen[number * SITE_PAGES : (number + 1) * SITE_PAGES]
        sites.append([Page(f"s{name}.test", path, *text) for path, text in zip(paths, texts, strict=True)])
    return sites


def add_links(sites: list[list[Page]], rng: random.Random) -> None:
    pages = [page for site in sites for page in site]
    by_subject = defaultdict(list)
    for page in pages:
        by_subject[page.subject].append(page)
    for site in sites:
        for page in site:
            targets = [site[0], *rng.sample(site[1:], INNER_LINKS - 1)]
            pools = (by_subject[page.subject] if rng.random() < LOCALITY else pages for _ in range(OUTER_LINKS))
            targets += map(rng.choice, pools)
            rng.shuffle(targets)
            page.links = [(target, anchor(page, target, rng)) for target in targets]


def anchor(source: Page, target: Page, rng: random.Random) -> str:
    [words] = rng.choices([target.words, source.words, []], ANCHOR_ODDS)
    start = rng.randrange(PAGE_WORDS - ANCHOR_WORDS)
    return " ".join(words[start : start + ANCHOR_WORDS]) or "»"


def walk_breadth_first(seeds: list[Any], budget: int) -> list[Any]:
    """The strict order, from the graph. A crawl with no focus departs from it, by its scores and its host queues."""
    order, seen = list(seeds), set(seeds)
    for page in order:
        fresh = [target for target in dict.fromkeys(target for target, _ in page.links) if target not in seen]
        seen.update(fresh)
        order += fresh
    return order[:budget]


def crawl(sites: list[list[Page]], seeds: list[Page], choices: dict[str, Any]) -> list[Page]:
    pages = {(page.host, page.path): page for site in sites for page in site}
    served = {site[0].host: demo.static_site({page.path: page.reply() for page in site}) for site in sites}
    limits = {"scope": "any", "contact": "https://example.com/bot", "max_pages": BUDGET}
    with demo.LoopbackWeb(served) as web, tempfile.TemporaryDirectory() as folder:
        run_crawl(folder, web, limits | choices, [web.url(page.host) for page in seeds])
    return [pages[visit.host, visit.target] for visit in web.log if (visit.host, visit.target) in pages]


def harvests(subjects: Subjects, seed: int, policies: dict[str, dict[str, Any]]) -> dict[str, Harvest]:
    rng, topic = random.Random(seed), next(iter(subjects))
    sites = make_sites(subjects, rng)
    add_links(sites, rng)
    # Evenly spaced, so that the seeds are no richer than the web: one site in ten is about the topic.
    seeds = [site[0] for site in sites[:: SITES // SEEDS]]
    rng.shuffle(seeds)
    crawls = {name: crawl(sites, seeds, choices) for name, choices in policies.items()}
    results = {}
    for name, fetched in ({"breadth-first": walk_breadth_first(seeds, BUDGET)} | crawls).items():
        found = {page for page in fetched if page.subject == topic}
        results[name] = Harvest(len(fetched), len(found), len({page.host for page in found}))
    return results


def compare(subjects: Subjects, focuses: dict[str, dict[str, Any]], webs: int, extra: dict[str, Any]) -> bool:
    policies = {name: choices | extra for name, choices in {"no focus": {}, **focuses}.items()}
    results = [harvests(subjects, seed, policies) for seed in range(webs)]
    rates = {name: [web[name].on_topic / web[name].fetched for web in results] for name in results[0]}
    baseline = max(mean(rates["breadth-first"]), mean(rates["no focus"]))
    for name, rate in rates.items():
        fetched, _, sites = (mean(column) for column in zip(*(web[name] for web in results), strict=True))
        print(
            f"{next(iter(subjects)):6} {name:14} {fetched:4.0f} fetched, harvest {mean(rate):5.1%} "
            f"({min(rate):.1%} to {max(rate):.1%}), {mean(rate) / baseline:.1f}x, {sites:.0f} sites",
            flush=True,
        )
    return all(mean(rates[name]) >= TARGET * baseline for name in focuses)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--webs", type=int, default=3, help="how many random webs to average")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting for every crawl")
    arguments = parser.parse_args()
    extra = sources.from_assignments(arguments.set)
    texts, examples = topic_texts()
    with tempfile.TemporaryDirectory() as folder:
        model = trained_model(examples, Path(folder, "topic.json"))
        focuses: dict[str, Any] = {"keywords": {"focus.keywords": KEYWORDS}, "classifier": {"focus.model": model}}
        by_topic = compare(texts, focuses, arguments.webs, extra)
    by_language = compare(language_texts(), {"language": {"focus.languages": ["de"]}}, arguments.webs, extra)
    return 0 if by_topic and by_language else 1


if __name__ == "__main__":
    sys.exit(main())
