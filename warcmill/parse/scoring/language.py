"""Focus by language. A page's language is known; a link's is guessed from its URL and anchor."""

import re
from collections.abc import Sequence

import regex

from warcmill.languages import language_code, language_named, languages
from warcmill.parse.scoring.scorer import anchor_text, link_scores, url_text

_STATED, _LIKELY = 3.0, 1.5  # log-odds
_UNKNOWN_LANGUAGE = 0.25  # Off topic, but a page with too little text to tell is often a site's front door.
_MAX_FOLDERS = 3
# In a URL these mostly stand for a country or a word, so they never count against a link.
_AMBIGUOUS = frozenset(("am", "be", "ca", "eu", "ga", "hr", "id", "is", "ml", "ms", "my", "pa", "si", "uk"))
_find_parameter = re.compile(r"(?:^|[&;])(?:lang|language|locale|hl|lng|setlang|uselang)=([\w-]+)").search
_find_suffix = re.compile(r"[._]([a-z]{2}(?:[-_][a-z]{2})?)\.(?:html?|php|pdf)$").search
_find_words = re.compile(r"\w+").findall


class LanguageScorer:
    """A Scorer that prefers pages and links in the given languages."""

    def __init__(self, names: Sequence[str]) -> None:
        self._codes = set(map(language_code, names))
        wanted = [language for language in languages() if language.code in self._codes]
        self._domains = {domain for language in wanted for domain in language.domains}
        self._other_domains = {domain for language in languages() for domain in language.domains} - self._domains
        self._marks = {mark for language in wanted for mark in language.marks}
        self._other_marks = {mark for language in languages() for mark in language.marks} - self._marks
        scripts = {script for language in wanted for script in language.scripts}
        self._own_script = _letters_of(scripts - {"Latin"})
        others = {script for language in languages() for script in language.scripts} - scripts
        self._other_script = _letters_of(others if all(language.scripts for language in wanted) else set())

    def page(self, url: str, title: str, text: str, language: str | None) -> float:
        return float(language in self._codes) if language else _UNKNOWN_LANGUAGE

    def links(self, page_relevance: float, urls: list[str], anchors: list[str]) -> list[float]:
        evidence = [
            self._from_url(url_text(url)) + self._from_anchor(anchor_text(anchor).strip())
            for url, anchor in zip(urls, anchors, strict=True)
        ]
        return link_scores(page_relevance, evidence)

    def _from_url(self, url: str) -> float:
        """The most particular hint decides, so example.de/en/ is English, and so is example.com/de/en/."""
        path, _, query = url.partition("?")
        host, *folders = path.split("/")
        labels = host.partition(":")[0].split(".")
        found = (_find_parameter(query), _find_suffix(path))
        subdomain = labels[:-2][:1]
        hints = [match[1] for match in found if match] + folders[:_MAX_FOLDERS][::-1] + subdomain
        for hint in hints:
            if weight := self._from_name(hint):
                return weight
        if not self._domains.isdisjoint((labels[-1], *subdomain, *folders[:1])):
            return _LIKELY
        return -_LIKELY if labels[-1] in self._other_domains else 0.0

    def _from_anchor(self, anchor: str) -> float:
        if weight := self._from_name(anchor):
            return weight
        if self._own_script.search(anchor):
            return _STATED
        if self._other_script.search(anchor):
            return -_LIKELY
        marks = {*_find_words(anchor), *anchor}
        balance = len(marks & self._marks) - len(marks & self._other_marks)
        return _LIKELY * max(-1, min(1, balance))

    def _from_name(self, name: str) -> float:
        language = language_named(name)
        if language is None:
            return 0.0
        if language.code in self._codes:
            return _STATED
        # Many codes of three letters, and of small languages, are everyday words: cat, new, war, as, or.
        is_clear = language.scripts and len(name) != 3 and name not in _AMBIGUOUS and name not in self._domains
        return -_STATED if is_clear else 0.0


def _letters_of(scripts: set[str]) -> "regex.Pattern[str]":
    letters = "".join(rf"\p{{Script={script}}}" for script in sorted(scripts))
    return regex.compile(f"[{letters}]" if letters else "(?!)")
