"""Focus by keywords and phrases."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from warcmill.errors import UsageError
from warcmill.languages import fold
from warcmill.parse.scoring.scorer import LETTER, anchor_text, link_scores, url_text

_MAX_TEXT_LENGTH = 50_000
_CHARACTERS_PER_MENTION = 2500  # One mention makes a short page relevant, and is a passing remark in a long one.
_MAX_MENTIONS = 200
_IN_ANCHOR, _IN_URL = 3.0, 2.0
_GAP = r"[\s_\-\u2010-\u2015]"
# Hebrew, Arabic and Korean have spaces, but join articles and particles to a word.
_is_delimited = re.compile(f"(?![\u0590-\u06ff\uac00-\ud7af])(?:{LETTER}|[0-9])").match


class _Keyword(NamedTuple):
    longest_word: str  # Looking for this first is many times quicker than the pattern.
    pattern: re.Pattern[str]


class KeywordScorer:
    """A Scorer that counts mentions of keywords and phrases."""

    def __init__(self, keywords: Sequence[str]) -> None:
        self._keywords = list(dict.fromkeys(map(_compile, keywords)))

    def page(self, url: str, title: str, text: str, language: str | None) -> float:
        text = fold(text[:_MAX_TEXT_LENGTH])
        needed = max(1.0, len(text) / _CHARACTERS_PER_MENTION)
        mentions = _count(self._keywords, text) + 2 * needed * _count(self._keywords, anchor_text(title))
        return mentions / (mentions + needed)

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        in_anchors, in_urls = self._mention(list(map(anchor_text, anchors))), self._mention(list(map(url_text, urls)))
        evidence = [_IN_ANCHOR * anchor + _IN_URL * url for anchor, url in zip(in_anchors, in_urls, strict=True)]
        return link_scores(page_relevance, evidence)

    def _mention(self, texts: list[str]) -> list[bool]:
        together = "\n".join(texts)
        present = [keyword for keyword in self._keywords if keyword.longest_word in together]
        return [_count(present, text) > 0 for text in texts]


def _count(keywords: list[_Keyword], text: str) -> int:
    found = (pattern.finditer(text) for word, pattern in keywords if word in text)
    return sum(1 for matches in found for _ in islice(matches, _MAX_MENTIONS))


def _compile(keyword: str) -> _Keyword:
    """Whole words, with an English plural allowed. A final * allows any ending."""
    folded = fold(keyword).strip()
    words = re.sub(_GAP, " ", folded.rstrip("*")).split()
    if not any(letter.isalnum() for letter in folded):
        raise UsageError(f"The keyword {keyword!r} has no letter or digit. Remove it from focus.keywords.")
    first, *rest = map(re.escape, words)
    # The boundary is checked after the first word, since a pattern that starts with plain text is found faster.
    start = f"{first}(?<!{LETTER}{first})(?<![0-9]{first})" if _is_delimited(words[0][0]) else first
    end = ""
    if _is_delimited(words[-1][-1]) and not folded.endswith("*"):
        end = "(?![0-9])" if words[-1][-1].isdigit() else f"(?:e?s)?(?!{LETTER})"
    return _Keyword(max(words, key=len), re.compile(f"{_GAP}{{0,8}}".join([start, *rest]) + end))
