"""Scores a page's relevance and each of its links, for a focused crawl."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from warcmill.errors import UsageError
from warcmill.parse.quality import Preset
from warcmill.parse.scoring.classifier import Classifier
from warcmill.parse.scoring.keywords import KeywordScorer
from warcmill.parse.scoring.language import LanguageScorer
from warcmill.parse.scoring.quality import QualityScorer
from warcmill.parse.scoring.scorer import Scorer

__all__ = ["Scorer", "build_scorer"]


def build_scorer(
    languages: Sequence[str],
    keywords: Sequence[str],
    model: str | None,
    plugins: Sequence[Scorer],
    quality: Preset | None = None,
) -> "Focus | None":
    """One scorer that requires every given kind of focus, or None. `model` is the text of a model's file."""
    scorers: list[Scorer] = []
    if languages:
        scorers.append(LanguageScorer(_split(languages)))
    if keywords:
        scorers.append(KeywordScorer(_split(keywords)))
    if model is not None:
        scorers.append(Classifier.from_json(model))
    if quality:
        scorers.append(QualityScorer(quality))
    scorers.extend(map(_Plugin, plugins))
    return Focus(scorers) if scorers else None


def _split(values: Sequence[str]) -> list[str]:
    """`--set focus.keywords=a,b` arrives as one value. A comma within a number stays."""
    return [part for value in values for part in re.split(r"(?<!\d),|,(?!\d)", value.strip(", "))]


class Focus:
    """A Scorer that requires all of several."""

    def __init__(self, scorers: list[Scorer]) -> None:
        self._scorers = scorers

    def page(self, url: str, title: str, text: str, language: str | None, main_text: str | None = None) -> float:
        """Quality is judged by `main_text`, where there is one, since that is what an export keeps."""
        main_text = text if main_text is None else main_text
        return min(
            scorer.page(url, title, main_text if isinstance(scorer, QualityScorer) else text, language)
            for scorer in self._scorers
        )

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        """The geometric mean. With the minimum, a scorer that cannot tell links apart would silence the others."""
        opinions = [scorer.links(page_relevance, urls, anchors) for scorer in self._scorers]
        return [math.prod(scores) ** (1 / len(scores)) for scores in zip(*opinions, strict=True)]


class _Plugin:
    """Holds a user's scorer to the protocol, and names it when it fails."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        self._name = getattr(scorer, "__name__", type(scorer).__name__)
        if not isinstance(scorer, Scorer):
            raise UsageError(
                f"The scorer {self._name} needs the methods page(url, title, text, language) and "
                "links(page_relevance, urls, anchors). See docs/guides/focus.md."
            )

    def page(self, url: str, title: str, text: str, language: str | None) -> float:
        with self._blamed(f"the page {url}"):
            return _clamp(self._scorer.page(url, title, text, language))

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        with self._blamed("a page's links"):
            scores = [_clamp(score) for score in self._scorer.links(page_relevance, list(urls), list(anchors))]
            if len(scores) != len(urls):
                raise ValueError(f"it gave {len(scores)} scores for {len(urls)} links")
            return scores

    @contextmanager
    def _blamed(self, subject: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise UsageError(
                f"The scorer {self._name} failed on {subject} ({type(error).__name__}: {error}). "
                "Fix it, or take it out of focus.plugins."
            ) from error


def _clamp(score: float) -> float:
    return 0.0 if math.isnan(score) else min(max(float(score), 0.0), 1.0)
