"""Fits a classifier to example pages, and measures it on pages that it has not seen. Needs scikit-learn."""

import math
import random
from collections import Counter
from collections.abc import Iterable
from importlib.util import find_spec
from typing import NamedTuple

from warcmill.errors import UsageError
from warcmill.parse.scoring.classifier import Classifier
from warcmill.records import ON_TOPIC

FOLDS = 5
MIN_EXAMPLES = FOLDS  # of each kind, so that every fold holds one out
_MAX_WORDS = 5000
_MAX_WORD_LENGTH = 40
_FIT = 10.0  # scikit-learn's C, the inverse of the regularisation
# Blank pages count as off topic, with this share of the weight, so that a page unlike any example is off topic too.
_BLANK_WEIGHT = 0.1

Words = frozenset[str]


class Training(NamedTuple):
    """A fitted classifier, with its cross-validated precision and recall."""

    classifier: Classifier
    on: int  # distinct examples
    off: int
    precision: float
    recall: float


def require_scikit_learn() -> None:
    """Raises UsageError unless scikit-learn is installed."""
    if find_spec("sklearn") is None:
        raise UsageError("Training needs scikit-learn. Install it with: pip install scikit-learn")


def train(on_pages: Iterable[set[str]], off_pages: Iterable[set[str]]) -> Training:
    """Fits a classifier to all the pages, each given as its `page_words`, and cross-validates it."""
    on, off = _distinct(on_pages), _distinct(off_pages)
    # So that --off may name a folder that has the pages of --on within it.
    on_topic = set(on)
    off = [page for page in off if page not in on_topic]
    if min(len(on), len(off)) < MIN_EXAMPLES:
        raise UsageError(
            f"Too few examples: {len(on)} on topic and {len(off)} off topic, not counting copies and pages with no "
            f"words. Give at least {MIN_EXAMPLES} of each, a page to a file; 50 or more is better."
        )
    found = mistaken = 0
    for fold in range(FOLDS):
        classifier = _fit(_without(on, fold), _without(off, fold))
        found += sum(classifier.relevance(page) >= ON_TOPIC for page in on[fold::FOLDS])
        mistaken += sum(classifier.relevance(page) >= ON_TOPIC for page in off[fold::FOLDS])
    return Training(_fit(on, off), len(on), len(off), found / max(found + mistaken, 1), found / len(on))


def _distinct(pages: Iterable[set[str]]) -> list[Words]:
    """Copies go, because a page that is both learnt and held out would flatter the figures."""
    distinct = list(dict.fromkeys(frozenset(page) for page in pages if page))
    random.Random(0).shuffle(distinct)
    return distinct


def _without(pages: list[Words], fold: int) -> list[Words]:
    return [page for number, page in enumerate(pages) if number % FOLDS != fold]


def _fit(on: list[Words], off: list[Words]) -> Classifier:
    """Logistic regression over the words that are present, each scaled by its leaning."""
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.linear_model import LogisticRegression

    leanings = _leanings(on, off)
    if not leanings:
        raise UsageError("No word in the examples tells the two kinds apart. Give more pages, with more text.")
    vectoriser = DictVectorizer()
    rows = vectoriser.fit_transform(
        {word: leanings[word] / math.sqrt(len(page)) for word in leanings.keys() & page} for page in [*on, *off, set()]
    )
    # Both kinds weigh the same, however many examples each has.
    half = (len(on) + len(off)) / 2
    weights = [half / len(on)] * len(on) + [half / len(off)] * len(off) + [half * _BLANK_WEIGHT]
    fitted = LogisticRegression(C=_FIT, max_iter=1000).fit(rows, [1] * len(on) + [0] * (len(off) + 1), weights)
    coefficients = zip(vectoriser.feature_names_, fitted.coef_[0].tolist(), strict=True)
    return Classifier(
        round(float(fitted.intercept_[0]), 3),
        {word: round(coefficient * leanings[word], 3) for word, coefficient in coefficients},
        {word: round(leaning, 3) for word, leaning in leanings.items()},
    )


def _leanings(on: list[Words], off: list[Words]) -> dict[str, float]:
    """For the most telling words, the log of their rate on topic over their rate off it."""
    on_counts, off_counts = (Counter(word for page in pages for word in page) for pages in (on, off))
    smoothing = 0.5 / min(len(on), len(off))
    leanings, worth = {}, {}
    for word, count in (on_counts + off_counts).items():
        on_rate, off_rate = on_counts[word] / len(on), off_counts[word] / len(off)
        if count > 1 and on_rate != off_rate and len(word) <= _MAX_WORD_LENGTH:
            leanings[word] = math.log((on_rate + smoothing) / (off_rate + smoothing))
            worth[word] = leanings[word] * (on_rate - off_rate)
    return {word: leanings[word] for word in sorted(worth, key=lambda word: (-worth[word], word))[:_MAX_WORDS]}
