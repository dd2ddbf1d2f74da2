"""Focus by quality. A page is judged by a preset; a link by what its host has yielded, and by how it looks."""

import math
import re
from collections import Counter

from warcmill.parse.quality import Preset, broken_rule, can_judge, measure
from warcmill.parse.scoring.scorer import anchor_text, link_scores, url_text
from warcmill.urls import host_of

_UNJUDGED = 0.5  # On topic, as export keeps it, but behind the pages that are known to be good.
_MAX_TEXT_LENGTH = 100_000
_MAX_HOSTS = 100_000
_HINT, _MOST_OF_A_HOST = 1.0, 3.0  # log-odds
_HEADLINE_WORDS = 5
# Where sites keep lists, goods and forms, and where they keep articles.
_is_of_lists = re.compile(
    r"/(?:tags?|categor(?:y|ies)|collections?|products?|shop|search|page|author|log-?in|sign-?(?:in|up)|register|cart"
    r"|account)(?:[/?.]|$)|[?&](?:page|sort|order|filter|q|s)="
).search
_is_of_articles = re.compile(
    r"/(?:articles?|blogs?|news|posts?|stor(?:y|ies)|(?:19|20)\d\d)/.|(?:[a-z]+[-_]){4}"
).search


class QualityScorer:
    """A Scorer that prefers pages whose main text passes a preset. It remembers how each host's pages have fared."""

    def __init__(self, preset: Preset) -> None:
        self._preset = preset
        self._verdicts: Counter[tuple[str, bool]] = Counter()

    def page(self, url: str, title: str, text: str, language: str | None) -> float:
        if not can_judge(language):
            return _UNJUDGED
        is_good = broken_rule(self._preset, measure(text[:_MAX_TEXT_LENGTH].rstrip("\n"))) is None
        if len(self._verdicts) >= _MAX_HOSTS:
            self._verdicts.clear()
        self._verdicts[host_of(url), is_good] += 1
        return float(is_good)

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        evidence = [
            self._from_host(host_of(url)) + _from_looks(url_text(url), anchor_text(anchor))
            for url, anchor in zip(urls, anchors, strict=True)
        ]
        return link_scores(page_relevance, evidence)

    def _from_host(self, host: str) -> float:
        log_odds = math.log((self._verdicts[host, True] + 1) / (self._verdicts[host, False] + 1))
        return max(-_MOST_OF_A_HOST, min(log_odds, _MOST_OF_A_HOST))


def _from_looks(url: str, anchor: str) -> float:
    target = url[url.find("/") :]
    of_url = -1 if _is_of_lists(target) else bool(_is_of_articles(target))
    return _HINT * (of_url + (len(anchor.split()) >= _HEADLINE_WORDS) / 2)
