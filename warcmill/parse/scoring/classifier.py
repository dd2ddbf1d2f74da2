"""Focus by a linear classifier over the words of a page. Its file is plain JSON, so loading one runs no code."""

import json
import math
from collections.abc import Set
from dataclasses import dataclass
from typing import Any

from warcmill.errors import UsageError
from warcmill.languages import fold
from warcmill.parse.scoring.scorer import anchor_text, distinct_words, link_scores, probability, url_text

_FORMAT = "warcmill-topic-1"  # Changes whenever the way that a page becomes words does.
_STRETCHES, _STRETCH_LENGTH = 4, 1500
_MAX_EVIDENCE = 3.0
_MAX_WEIGHT = 1e6


def page_words(title: str, text: str) -> set[str]:
    """The distinct words of a page. A long one is sampled throughout, because its start is often all menus."""
    if len(text) > _STRETCHES * _STRETCH_LENGTH:
        step = len(text) // _STRETCHES
        text = " ".join(text[n * step : n * step + _STRETCH_LENGTH] for n in range(_STRETCHES))
    return distinct_words(f"{anchor_text(title)} {fold(text)}")


@dataclass(frozen=True)
class Classifier:
    """A Scorer that uses the word weights from `warcmill train`."""

    bias: float
    weights: dict[str, float]
    # The log of how much more often a word is on a page that is on topic. Weights are fitted to share the work among
    # a page's hundreds of words, so they understate the two or three of an anchor.
    leanings: dict[str, float]

    def page(self, url: str, title: str, text: str, language: str | None) -> float:
        return self.relevance(page_words(title, text))

    def relevance(self, words: Set[str]) -> float:
        return probability(self.bias + _weigh(words, self.weights)) if words else 0.0

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        evidence = [
            self._evidence(anchor_text(anchor)) + self._evidence(url_text(url).partition("/")[2]) / 2
            for url, anchor in zip(urls, anchors, strict=True)
        ]
        return link_scores(page_relevance, evidence)

    def _evidence(self, text: str) -> float:
        return _MAX_EVIDENCE * math.tanh(_weigh(distinct_words(text), self.leanings) / _MAX_EVIDENCE)

    def to_json(self) -> str:
        """The model's file, with the most telling words first for a person who looks inside."""
        ranked = sorted(self.weights, key=lambda word: (-self.weights[word], word))
        words = {word: [self.weights[word], self.leanings[word]] for word in ranked}
        return json.dumps({"format": _FORMAT, "bias": self.bias, "words": words}, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, text: str) -> "Classifier":
        try:
            model = json.loads(text)
            if model["format"] != _FORMAT:
                raise ValueError
            weights = {word: _number(weight) for word, (weight, _) in model["words"].items()}
            leanings = {word: _number(leaning) for word, (_, leaning) in model["words"].items()}
            return cls(_number(model["bias"]), weights, leanings)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UsageError(
                "The file in focus.model is not a topic model that this version can read. "
                "Make one with `warcmill train --on PATH --off PATH --out topic.json`."
            ) from None


def _weigh(words: Set[str], weights: dict[str, float]) -> float:
    # fsum, so that the order of a set, which differs between processes, cannot change a score.
    return math.fsum(filter(None, map(weights.get, words))) / math.sqrt(len(words) or 1)


def _number(value: Any) -> float:
    if not abs(value) < _MAX_WEIGHT:
        raise ValueError
    return float(value)
