"""What a scorer is, and the one rule by which the built-in ones weigh a link against its page."""

import math
from typing import Protocol, runtime_checkable

# The chance that a link which says nothing leads to the topic, from a page that is off it and from one that is on it.
_CHANCE_OFF, _CHANCE_ON = 0.05, 0.6


@runtime_checkable
class Scorer(Protocol):
    def page(self, url: str, title: str, text: str, language: str | None) -> float:
        """Relevance from 0 to 1; 0.5 and up is on topic. `language` is an ISO 639-3 code."""

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        """For each link of a page, from 0 to 1, how likely it is to lead to the topic."""


def promises(page_relevance: float, evidence: list[float]) -> list[float]:
    """`evidence` is what each link's own anchor and URL say, in log-odds: 0 is nothing, 3 is twenty to one."""
    chance = _CHANCE_OFF + (_CHANCE_ON - _CHANCE_OFF) * page_relevance
    prior = math.log(chance / (1 - chance))
    return [probability(prior + weight) for weight in evidence]


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2  # the logistic function, in a form that cannot overflow
