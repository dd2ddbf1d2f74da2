"""What a scorer is, and what the built-in ones share: how words are compared, and how a link is scored."""

import math
import re
from typing import Protocol, runtime_checkable
from urllib.parse import unquote

from warcmill.languages import fold

# The chance that a link which says nothing leads to the topic, from a page that is off it and from one that is on it.
_CHANCE_OFF, _CHANCE_ON = 0.05, 0.6


@runtime_checkable
class Scorer(Protocol):
    """Rates pages and their links for a focused crawl."""

    def page(self, url: str, title: str, text: str, language: str | None) -> float:
        """Relevance from 0 to 1; 0.5 and up is on topic. `language` is an ISO 639-3 code."""

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        """For each link of a page, from 0 to 1, how likely it is to lead to the topic."""


def link_scores(page_relevance: float, evidence: list[float]) -> list[float]:
    """Scores links by their page's relevance and their own `evidence`, in log-odds: 3 is twenty to one."""
    chance = _CHANCE_OFF + (_CHANCE_ON - _CHANCE_OFF) * page_relevance
    prior = math.log(chance / (1 - chance))
    return [probability(prior + weight) for weight in evidence]


def probability(log_odds: float) -> float:
    """The logistic function, in a form that cannot overflow."""
    return (1 + math.tanh(log_odds / 2)) / 2  # the logistic function, in a form that cannot overflow


# Thai, Lao, Myanmar, Khmer, kana and Han, as ranges for a character class.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
# Listed by what is left out, because \w lacks the vowel signs of Indian scripts.
LETTER = f"[^\x00-@\\[-`{{-\xbf\u060c\u061f\u0964\u2000-\u2bff\u3000-\u303f\U0001f000-\U0001faff{UNSPACED}]"
_find_words = re.compile(f"{LETTER}{{2,}}").findall
_find_pairs = re.compile(f"(?=([{UNSPACED}]{{2}}))").findall
_has_unspaced = re.compile(f"[{UNSPACED}]").search
_MAX_URL_LENGTH = 500
_MAX_ANCHOR_LENGTH = 300


def distinct_words(folded: str) -> set[str]:
    """The words of a folded text. In scripts without spaces, each pair of neighbouring characters is one."""
    words = set(_find_words(folded))
    if not folded.isascii() and _has_unspaced(folded):
        words.update(_find_pairs(folded))
    return words


def anchor_text(anchor: str) -> str:
    """The start of an anchor or title, folded."""
    return fold(anchor[:_MAX_ANCHOR_LENGTH])


def url_text(url: str) -> str:
    """The start of a URL, folded, with escapes undone and without the scheme."""
    return fold(unquote(url[:_MAX_URL_LENGTH].partition("://")[2].replace("+", " ")))
