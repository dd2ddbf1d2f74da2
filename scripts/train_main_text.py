"""Trains the model that finds main text, and cross-validates it by domain. It needs the extra `train`.

python -m scripts.train_main_text SETS    (a folder with wcxb/ and article-pages/)
"""

import argparse
import json
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mmh3
import numpy as np
from catboost import CatBoost, Pool

from benchmarks.labelled_pages import NEWS, LabelledPage, news, wcxb, words_of
from warcmill.parse.content import Content, model
from warcmill.parse.content.features import Numbers
from warcmill.parse.content.model import PAGE_TYPES, Model, Trees
from warcmill.parse.html.tree import parse_tree
from warcmill.urls import host_of, registered_domain

_DEPTH = 6
_FIRST = {"iterations": 100, "learning_rate": 0.2}
_SECOND = {"iterations": 250, "learning_rate": 0.07}
_TYPES = {"iterations": 200, "learning_rate": 0.12, "depth": 4, "loss_function": "MultiClass"}
_BLOCKS_SAMPLED = 90  # of a page, about
_GRAM = 3
# These types have few pages. The news set is also stricter than WCXB about captions and teasers.
_WEIGHTS = {NEWS: 6, "forum": 1.5, "product": 2, "collection": 1.5, "listing": 1.5}


@dataclass
class Example:
    page: LabelledPage
    content: Content
    labels: Numbers  # for each block, the share of its words that are main text
    weights: Numbers  # for each block, how much it matters to its page's F1. Zero if it is not in the sample.


def _group(page: LabelledPage, groups: int, salt: int) -> int:
    """All pages of a domain are in one."""
    domain = registered_domain(host_of(page.url)) if page.url else page.file.name
    return mmh3.hash(domain, salt) % groups


def example_of(page: LabelledPage) -> Example | None:
    content = Content(parse_tree(page.markup), page.url)
    blocks = [words_of(block.text.lower()) for block in content.outline.blocks]
    labels, sizes = _labels(blocks, page.text.lower()), np.array(list(map(len, blocks))) + 1.0
    if not blocks or labels @ sizes < len(words_of(page.text)) / 4 or not labels.any():
        return None  # The labelled text is not in the markup.
    weights = sizes / (labels @ sizes + 150)
    chances = np.minimum(1, _BLOCKS_SAMPLED * weights**0.7 / (weights**0.7).sum())
    is_drawn = np.random.default_rng(len(blocks)).random(len(blocks)) < chances
    return Example(
        page,
        content,
        labels,
        (is_drawn * np.minimum(weights, 0.25) / chances * _WEIGHTS.get(page.type, 1)).astype(np.float32),
    )


def _labels(blocks: list[list[str]], text: str) -> Numbers:
    """A few words may be in the main text by chance, so a short block must be one of its lines or fit its neighbour."""
    wanted = words_of(text)
    grams, joined = set(_grams(wanted)), f" {' '.join(wanted)} "
    lines = {" ".join(words_of(line)) for line in text.splitlines()}
    labels, same = np.zeros(len(blocks), np.float32), defaultdict(list)
    for number, words in enumerate(blocks):
        phrase = " ".join(words)
        before, after = blocks[number - 1][-1:], blocks[(number + 1) % len(blocks)][:1]
        if len(words) > _GRAM + 1:
            is_found = np.array([gram in grams for gram in _grams(words)], float)
            share = (np.convolve(is_found, np.ones(_GRAM)) > 0).mean()
            labels[number], fit = share if share > 0.45 else 0, 0
        elif words and f" {phrase} " in joined:
            fit = sum(f" {' '.join(more)} " in joined for more in (before + words, words + after))
            labels[number] = bool(fit) or phrase in lines
        if labels[number]:
            same[phrase].append((-fit, number))
    for phrase, places in same.items():
        for _, number in sorted(places)[max(1, joined.count(f" {phrase}")) :] if len(places) > 1 else ():
            labels[number] = 0
    return labels


def _grams(words: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(_GRAM)), strict=False))


def train(examples: Sequence[Example]) -> Model:
    """The second trees learn from first opinions of pages that the first trees have not seen, as they will in use."""
    own = [example.content.features.of_blocks for example in examples]
    opinions: dict[int, Numbers] = {}
    halves = []
    for half in range(2):
        seen = [number for number, example in enumerate(examples) if _group(example.page, 2, salt=1) == half]
        halves.append(trees := _fit_blocks([examples[n] for n in seen], [own[n] for n in seen], _FIRST))
        opinions |= {number: trees.chances(own[number]) for number in set(range(len(own))).difference(seen)}
    features = [example.content.features for example in examples]
    both = [np.vstack([one.of_blocks, one.of_first_opinion(opinions[n])]) for n, one in enumerate(features)]
    pages = np.array([one.of_main_text(opinions[number]) for number, one in enumerate(features)])
    types = [PAGE_TYPES.index("article" if one.page.type == NEWS else one.page.type) for one in examples]
    return Model(_mean_of(*halves), _fit_blocks(examples, both, _SECOND), _fit(Pool(pages, types), _TYPES))


def _mean_of(one: Trees, other: Trees) -> Trees:
    features, borders = np.hstack([one.features, other.features]), np.hstack([one.borders, other.borders])
    return Trees(features, borders, np.vstack([one.leaves, other.leaves]) / 2)


def _fit_blocks(examples: Sequence[Example], values: Sequence[Numbers], options: dict[str, Any]) -> Trees:
    rows = np.hstack([own[:, example.weights > 0] for example, own in zip(examples, values, strict=True)]).T
    labels = np.concatenate([example.labels[example.weights > 0] for example in examples])
    weights = np.concatenate([example.weights[example.weights > 0] for example in examples])
    pool = Pool(rows, labels, weight=weights / weights.mean())
    return _fit(pool, {"depth": _DEPTH, "loss_function": "CrossEntropy", "l2_leaf_reg": 100} | options)


def _fit(pool: Pool, options: dict[str, Any]) -> Trees:
    quick = {"rsm": 0.2, "border_count": 31, "leaf_estimation_iterations": 1, "bootstrap_type": "No", "thread_count": 1}
    fitted = CatBoost(quick | {"random_seed": 1, "verbose": False, "allow_writing_files": False} | options).fit(pool)
    with tempfile.NamedTemporaryFile() as file:
        fitted.save_model(file.name, format="json")
        trees, depth = json.loads(Path(file.name).read_text())["oblivious_trees"], options["depth"]
    features, borders = np.zeros((depth, len(trees)), np.int16), np.full((depth, len(trees)), np.inf, np.float32)
    leaves = np.zeros((len(trees), 1 << depth, len(trees[0]["leaf_values"]) >> len(trees[0]["splits"])), np.float32)
    for number, tree in enumerate(trees):
        for level, split in enumerate(tree["splits"]):
            features[level, number], borders[level, number] = split["float_feature_index"], split["border"]
        leaves[number].flat[: len(tree["leaf_values"])] = np.array(tree["leaf_values"], np.float16)
    return Trees(features, borders, leaves)


def cross_validate(pages: Sequence[LabelledPage], examples: Sequence[Example], folds: int) -> None:
    """Prints the scores of models on domains that they have not seen. A page that gives no example counts too."""
    models = [train([one for one in examples if _group(one.page, folds, salt=0) != fold]) for fold in range(folds)]
    scores, right = defaultdict(list), Counter[str]()
    for page in pages:
        fold = _group(page, folds, salt=0)
        content = Content(parse_tree(page.markup), page.url, models[fold])
        for name in (page.type,) if page.type == NEWS else (page.type, "WCXB"):
            scores[name].append((*page.overlap(content.text), page.f1(content.text)))
            right[name] += content.page_type == page.type.replace(NEWS, "article")
    print("| pages | number | precision | recall | F1 | right type |\n| --- | ---: | ---: | ---: | ---: | ---: |")
    for name in "WCXB", *PAGE_TYPES, NEWS:
        precision, recall, f1 = np.mean(scores[name], axis=0)
        f1 = statistics.harmonic_mean([precision, recall]) if name == NEWS else f1
        count = len(scores[name])
        print(f"| {name} | {count} | {precision:.3f} | {recall:.3f} | {f1:.3f} | {right[name] / count:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--folds", type=int, help="cross-validate in so many folds, and write no model")
    args = parser.parse_args()
    pages = [*wcxb(args.sets), *news(args.sets)]
    examples = list(filter(None, map(example_of, pages)))
    if args.folds:
        cross_validate(pages, examples, args.folds)
    else:
        np.savez_compressed(Path(model.__file__).with_name(model.FILE), allow_pickle=False, **train(examples).arrays())


if __name__ == "__main__":
    main()
