"""Scores `link` on reworded titles mixed with near misses, by pairs, and times it on many made-up items.

python -m benchmarks.matching [--items 100000] [--errors]

The titles are in tests/items/titles.txt. They carry no identifiers, so this measures the names alone.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from pathlib import Path

from warcmill.items.matching import link

TITLES = Path(__file__).parent.parent / "tests/items/titles.txt"

Labelled = list[tuple[int, str]]  # a product's number, and a title


def labelled_titles() -> dict[str, Labelled]:
    parts: dict[str, Labelled] = {}
    for number, line in enumerate(TITLES.read_text().splitlines()):
        if line.startswith("["):
            part = parts[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            part += [(number, title.strip()) for title in line.split(";;")]
    return parts


def groups_of(titles: Labelled) -> list[int]:
    return link([{"type": "product", "name": title} for _, title in titles])


def precision_and_recall(titles: Labelled, groups: Sequence[int]) -> tuple[float, float]:
    def pairs(labels: Iterable[Hashable]) -> int:
        return sum(size * (size - 1) // 2 for size in Counter(labels).values())

    products = [product for product, _ in titles]
    right = pairs(zip(products, groups, strict=True))
    return right / max(pairs(groups), 1), right / pairs(products)


def made_up_titles(count: int) -> Labelled:
    """Families of 12 models that differ in one word, each model in four shops."""
    chance = random.Random(0)

    def word() -> str:
        return "".join(chance.choice("bdfgklmnprtvz") + chance.choice("aeiou") for _ in range(4)).title()

    brands, titles = [word() for _ in range(50)], list[tuple[int, str]]()
    while len(titles) < count:
        brand, family, number = chance.choice(brands), word(), chance.randrange(100, 990)
        for step, variant, size in ((n, v, s) for n in (0, 1) for v in ("", "Pro", "Mini") for s in (256, 1000)):
            model, product = number + step, len(titles)
            titles += [
                (product, f"{brand} {family} X{model} {variant} {size}GB Laptop"),
                (product, f"{family} X-{model} {variant} ({size} GB) by {brand}"),
                (product, f"Buy {brand.upper()} Notebook {size} GB {family} X{model} {variant} | {word()}"),
                (product, f"{brand} {family} X {model} {variant}, {size}GB SSD, silver - free shipping"),
            ]
    return chance.sample(titles[:count], count)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=100_000, help="how many to make up")
    parser.add_argument("--errors", action="store_true", help="list the labelled pairs that are judged wrongly")
    options = parser.parse_args()
    for name, titles in (labelled_titles() | {"made up": made_up_titles(options.items)}).items():
        before = time.process_time()
        groups = groups_of(titles)
        seconds = time.process_time() - before
        precision, recall = precision_and_recall(titles, groups)
        print(f"{name:8} {len(titles):7,} titles  precision {precision:.3f}  recall {recall:.3f}  {seconds:.1f} CPU s")
        if options.errors and name != "made up":
            for ((product, title), group), ((rival, other), its) in combinations(zip(titles, groups, strict=True), 2):
                if (product == rival) != (group == its):
                    print("  missed:" if product == rival else "  LINKED:", title, ";;", other)


if __name__ == "__main__":
    main()
