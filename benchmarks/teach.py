"""Teaches price and SKU on one page of a site, and scores them on the site's other pages, beside autoscraper.

python -m benchmarks.teach FOLDER    (product-extraction-benchmark, as for benchmarks.products)

Every page that has both values takes its turn as the example. Where the truth has no value, only none is right.
The learner was written against the sites that benchmarks.products studies.
docs/guides/teach.md says what it saw of the rest.
"""

import argparse
import gzip
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from benchmarks.products import is_held_out, is_right
from benchmarks.report import TOOLS, say
from warcmill.errors import UsageError
from warcmill.items.extract import items_of
from warcmill.items.rules import apply_rules, combined, parse_rules, write_rules
from warcmill.items.rules.dom import Dom, text_of
from warcmill.items.rules.field_types import Raw, read
from warcmill.items.teach import Example, Value, learn

FIELDS = "price", "sku"
_AUTOSCRAPER = TOOLS / "peers/autoscraper"
# With beautifulsoup4 4.15, it cannot find again even the example that it learnt from.
_AUTOSCRAPER_PACKAGES = "autoscraper==1.1.14", "beautifulsoup4==4.12.3"


class Page(NamedTuple):
    url: str
    html: str
    truth: dict[str, Any]


class Lesson(NamedTuple):
    example: Page
    others: list[Page]


Answers = list[dict[str, str | None]]  # one for each of a lesson's other pages


def lessons(folder: Path) -> Iterator[Lesson]:
    sites: dict[str, list[Page]] = {}
    for name, truth in json.loads((folder / "ground-truth.json").read_bytes()).items():
        html = gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()).decode(errors="replace")
        sites.setdefault(urlsplit(truth["url"]).netloc, []).append(Page(truth["url"], html, truth))
    for pages in sites.values():
        for page in pages:
            if len(pages) > 1 and all(map(page.truth.get, FIELDS)):
                yield Lesson(page, [other for other in pages if other is not page])


def as_typed(page: Page) -> dict[str, str]:
    """Of several right SKUs, a person would type one that the page shows."""
    shown = text_of(Dom(page.html, page.url).root)
    return {"price": page.truth["price"][0].strip(), "sku": max(page.truth["sku"], key=lambda sku: sku in shown)}


def by_warcmill(lesson: Lesson) -> Answers:
    """A value that `teach` refuses is wrong on every page."""
    url, html, _ = lesson.example
    values = [Value(*typed) for typed in as_typed(lesson.example).items()]
    for given in values, values[:1], values[1:]:
        try:
            rules = parse_rules(write_rules([learn([Example(url, html, given)])]), "the taught rule")
        except UsageError:
            continue
        return [next(iter(apply_rules(rules, page.html, page.url).items), {}) for page in lesson.others]
    return [{} for _ in lesson.others]


def with_gaps_filled(lesson: Lesson, answers: Answers) -> Answers:
    """As `extract` and `inspect` give it: what the rule does not find comes from the automatic items."""
    pairs = zip(lesson.others, answers, strict=True)
    items = (combined([answer] if answer else [], _automatic_products(*page[:2])) for page, answer in pairs)
    return [next(iter(own), {}) for own in items]


@cache
def _automatic_products(url: str, html: str) -> list[dict[str, Any]]:
    return [item for item in items_of(html, url) if item["type"] == "product"]


def by_autoscraper(given: list[Lesson]) -> dict[str, list[Answers]]:
    """It needs whole texts, so it also gets the example's shortest that shows each value. We read its prices for it."""
    if not (_AUTOSCRAPER / "installed").exists():
        say("Installing autoscraper")
        subprocess.run([sys.executable, "-m", "venv", _AUTOSCRAPER], check=True)
        subprocess.run([_AUTOSCRAPER / "bin/pip", "install", "-q", *_AUTOSCRAPER_PACKAGES], check=True)
        (_AUTOSCRAPER / "installed").touch()
    asked = [
        {"url": page.url, "html": page.html, "wanted": _spellings(page), "others": [other[:2] for other in others]}
        for page, others in given
    ]
    command = [_AUTOSCRAPER / "bin/python", Path(__file__).parent / "peers/autoscraper_run.py"]
    results = json.loads(
        subprocess.run(command, input=json.dumps(asked), text=True, check=True, stdout=subprocess.PIPE).stdout
    )
    return {
        f"autoscraper, {way}": [[_first_values(page[way]) for page in lesson] for lesson in results]
        for way in ("exact", "similar")
    }


def _spellings(page: Page) -> dict[str, list[str]]:
    price, sku = as_typed(page).values()
    texts = [text_of(element) for element in Dom(page.html, page.url).root.iter() if len(element) < 3]
    shown = [
        text
        for text in texts
        if len(text) < 25 and (found := read("price", Raw(text), "")) and is_right("price", found, page.truth)
    ]
    with_sign = [text for text in shown if not text.isdigit()]
    return {"price": [price, *sorted(with_sign, key=len)[:1]], "sku": [sku]}


def _first_values(result: dict[str, list[str]]) -> dict[str, str | None]:
    prices = (read("price", Raw(text), "") for text in result.get("price", []))
    return {"price": next(filter(None, prices), None), "sku": next(iter(result.get("sku", [])), None)}


def verdicts(lesson: Lesson, answers: Answers, field: str) -> list[bool]:
    return [
        is_right(field, value, page.truth) if (value := answer.get(field)) else not page.truth.get(field)
        for page, answer in zip(lesson.others, answers, strict=True)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--alone", action="store_true", help="Leave autoscraper out.")
    arguments = parser.parse_args()
    given, before = list(lessons(arguments.folder)), time.process_time()
    learners = {"warcmill": list(map(by_warcmill, given))}
    print(f"{len(given)} lessons, {(time.process_time() - before) / len(given):.2f} CPU s each with their other pages")
    learners["warcmill, gaps filled"] = list(map(with_gaps_filled, given, learners["warcmill"]))
    for learner, answers in (learners | ({} if arguments.alone else by_autoscraper(given))).items():
        for part, held in ("studied", [False]), ("held out", [True]), ("all", [False, True]):
            own = [pair for pair in zip(given, answers, strict=True) if is_held_out(pair[0].example.url) in held]
            right = {field: [one for pair in own for one in verdicts(*pair, field)] for field in FIELDS}
            right["both"] = list(map(min, *right.values()))
            scores = "  ".join(f"{name} {sum(each) / len(each):.3f}" for name, each in right.items())
            print(f"{learner:21} {part:9} {len(right['both']):3} pages  {scores}")


if __name__ == "__main__":
    main()
