"""Scores main text beside trafilatura's, with the CPU time of each.

python -m benchmarks.main_text SETS    (a folder with wcxb/ and article-pages/)

The shipped model has seen these pages. `scripts.train_main_text --folds` scores it on domains that it has not.
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from benchmarks.labelled_pages import NEWS, LabelledPage, news, wcxb
from benchmarks.report import Row, add_common_options, publish
from warcmill.parse.main_text import main_text


def scores(pages: Iterable[LabelledPage], extractors: Mapping[str, Callable[[str], str | None]]) -> list[Row]:
    """A row for each type of page. The extractors take turns on each page."""
    found: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for page in pages:
        markup = page.markup
        for name, extract in extractors.items():
            before = time.process_time()
            text = extract(markup) or ""
            milliseconds, f1 = 1000 * (time.process_time() - before), page.f1(text)
            for kind in (NEWS,) if page.type == NEWS else ("WCXB", page.type):
                found[kind][f"{name} F1"].append(f1)
                found[kind][f"{name} CPU ms"].append(milliseconds)
    return [{"pages": kind} | {name: statistics.mean(own) for name, own in one.items()} for kind, one in found.items()]


def main() -> None:
    from trafilatura import extract

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--step", type=int, default=1, help="take only every so many pages")
    add_common_options(parser)
    args = parser.parse_args()
    pages = [*wcxb(args.sets), *news(args.sets)][:: args.step]
    publish(args, "Main text", scores(pages, {"warcmill": main_text, "trafilatura": extract}))


if __name__ == "__main__":
    main()
