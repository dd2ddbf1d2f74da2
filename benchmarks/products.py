"""Scores items_of on scrapinghub's product-extraction-benchmark. A wrong value costs both precision and recall.

python -m benchmarks.products FOLDER    (with ground-truth.json and html/<id>.html.gz)

The heuristics were written against the pages of two thirds of the sites. The others are held out: only score them.
"""

import argparse
import gzip
import json
import time
import zlib
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from publicsuffixlist import PublicSuffixList

from warcmill.items.extract import items_of

FIELDS = "price", "sku", "availability"
_SUFFIXES = PublicSuffixList()


class Answer(NamedTuple):
    truth: dict[str, Any]
    product: dict[str, Any]
    is_held_out: bool
    seconds: float


def answers(folder: Path) -> list[Answer]:
    given = []
    for name, truth in json.loads((folder / "ground-truth.json").read_bytes()).items():
        html = gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes()).decode(errors="replace")
        before = time.process_time()
        product = next((item for item in items_of(html, truth["url"]) if item["type"] == "product"), {})
        seconds = time.process_time() - before
        given.append(Answer(truth, product, is_held_out(truth["url"]), seconds))
    return given


def is_held_out(url: str) -> bool:
    """One shop's sites in several countries share a template, so they stay together."""
    shop = (_SUFFIXES.privatesuffix(urlsplit(url).hostname or "") or "").split(".")[0]
    return zlib.crc32(shop.encode()) % 3 == 0


def is_right(field: str, value: str, truth: dict[str, Any]) -> bool:
    convert = Decimal if field == "price" else str.strip
    return convert(value) in map(convert, truth.get(field, []))


def f1(field: str, given: Iterable[Answer]) -> float:
    right = found = wanted = 0
    for answer in given:
        wanted += bool(answer.truth.get(field))
        if value := answer.product.get(field):
            found += 1
            right += is_right(field, value, answer.truth)
    return 2 * right / max(found + wanted, 1)


def always_in_stock(given: Iterable[Answer]) -> float:
    return f1("availability", (answer._replace(product={"availability": "InStock"}) for answer in given))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    given = answers(parser.parse_args().folder)
    parts = {
        "studied": [answer for answer in given if not answer.is_held_out],
        "held out": [answer for answer in given if answer.is_held_out],
        "all": given,
    }
    for name, part in parts.items():
        scores = "  ".join(f"{field} {f1(field, part):.3f}" for field in FIELDS)
        cost = f"{1000 * sum(answer.seconds for answer in part) / len(part):.0f} CPU ms a page"
        print(f"{name:9} {len(part)} pages  F1: {scores}  (always InStock {always_in_stock(part):.3f})  {cost}")


if __name__ == "__main__":
    main()
