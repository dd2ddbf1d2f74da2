"""Which pages an export takes, and why it leaves out the others."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from warcmill.crawldb.optouts import covering
from warcmill.crawldb.states import State
from warcmill.errors import UsageError
from warcmill.languages import language_codes
from warcmill.parse.quality import PRESETS, Preset
from warcmill.parse.robots.rights import AGAINST_TRAINING
from warcmill.records import MARKS
from warcmill.urls.globs import check_glob, glob_list
from warcmill.urls.regexes import PatternList

# In the order in which they are tried. A page counts under the first that applies.
REASONS = {
    "opted_out": "The site's owner has opted out",
    "no_longer_served": "The URL is now gone, a redirect, or denied by robots.txt",
    "noindex": "Marked noindex",
    "noarchive": "Marked noarchive",
    "noai": "Marked noai",
    "signal": "Carries a usage signal that was excluded",
    "no_ai_training": "Its site forbids AI training, by a signal or by turning AI crawlers away in robots.txt",
    "domain": "Outside the chosen domains",
    "url": "Outside the chosen URLs",
    "unsupported_type": "Neither HTML nor a document, and no parser plugin reads its type",
    "language": "In another language, or in none that is known",
    "topic": "Topic score too low, or none",
    "duplicate": "A duplicate of another page, or an error page served with status 200",
    "blocked": "A bot check or a login wall, which an earlier release stored as the page",
    "no_reader": "A document whose reader is missing: `pip install pypdfium2 striprtf`",
    "unreadable": "The parser failed on it",
    "unlicensed": "No Creative Commons licence found",
    "too_short": "Too little text",
    "mixed_language": "Too little of its text is in its main language",
    **{rule.reason: rule.meaning for rules in PRESETS.values() for rule in rules},
    "duplicate_text": "Its text is that of another document, or nearly",
    "unchanged": "Its text is as it was in the earlier corpus",
}
RESPECTED = ("opted_out", *MARKS)


@dataclass(frozen=True)
class Selection:
    """The filters of an export, and the form of its text."""

    text: Literal["main", "markdown", "thorough", "full"] = "main"
    languages: Sequence[str] = ()  # ISO 639-3
    min_language_share: float = 0.0
    domains: Sequence[str] = ()  # hosts, each with all below it
    exclude_domains: Sequence[str] = ()
    min_topic: float | None = None
    duplicates: bool = True
    licensed: bool = False
    min_length: int = 1
    exclude_signals: Sequence[str] = ()
    include: Sequence[str] = ()  # those of RESPECTED that are to be taken all the same
    for_ai_training: bool = False
    include_urls: Sequence[str] = ()  # globs
    exclude_urls: Sequence[str] = ()
    quality: Preset | None = None
    quality_signals: bool = False
    links: bool = True  # in Markdown
    chunk: int = 0  # the largest size, in tokens if there is a tokenizer and else in characters; 0 for whole documents
    mask_pii: bool = False
    tokenizer: str | None = None
    since: str | None = None  # an earlier export, or a time

    def drop_reason(
        self, row: dict[str, Any], opted_out: frozenset[str], *, is_readable: bool, is_banned: bool = False
    ) -> str | None:
        """What speaks against a row of the urls table, before its capture is read. Its site may ban training."""
        host, topic = row["host"], row["topic"]
        applies: dict[Any, object] = {
            "opted_out": "opted_out" not in self.include and covering(opted_out, host),
            "no_longer_served": row["state"] != State.FETCHED,
            self.signal_drop_reason(row["signals"]): True,
            "no_ai_training": is_banned,
            **self.outside(row["url"], host),
            "unsupported_type": not is_readable,
            "language": self.languages and row["language"] not in self.languages,
            "topic": self.min_topic is not None and (topic is None or topic < self.min_topic),
            "duplicate": not self.duplicates and row["duplicate_kind"],
        }
        return next((reason for reason, holds in applies.items() if reason and holds), None)

    def outside(self, url: str, host: str) -> dict[str, object]:
        """Whether a URL is outside the chosen domains, and whether outside the chosen URLs."""
        return {
            "domain": covering(self.exclude_domains, host) or (self.domains and not covering(self.domains, host)),
            "url": (self.include_urls or self.exclude_urls) and self._url_rule(url),
        }

    @property
    def _url_rule(self) -> PatternList:
        return _url_rule(tuple(self.include_urls), tuple(self.exclude_urls))

    def signal_drop_reason(self, signals: str | None) -> str | None:
        said = split_signals(signals)
        marked = next((mark for mark in MARKS if mark in said and mark not in self.include), None)
        if marked or any(signal in said for signal in self.exclude_signals):
            return marked or "signal"
        return "no_ai_training" if self.for_ai_training and any(signal in said for signal in AGAINST_TRAINING) else None


@lru_cache(maxsize=1)
def _url_rule(include: tuple[str, ...], exclude: tuple[str, ...]) -> PatternList:
    return glob_list(include, exclude, "export")


def split_signals(signals: str | None) -> list[str]:
    """A `signals` column as a list: `noindex; content-signal: search=yes, ai-train=no` has three."""
    return re.sub("content-(signal|usage): ", "", signals).replace(", ", "; ").split("; ") if signals else []


Words = Iterable[str] | None


def languages(words: Words) -> list[str]:
    """The values of --language, as ISO 639-3 codes."""
    return language_codes(words or ())


def globs(words: Words, flag: str) -> tuple[str, ...]:
    """The values of --include-url or --exclude-url."""
    for glob in words or ():
        check_glob(glob, flag)
    return tuple(words or ())


def signals(words: Words) -> list[str]:
    """The usage signals that are to be excluded."""
    for word in _split(words):
        if not re.fullmatch(r"[\w-]+=\w+|nofollow", word):
            raise UsageError(f"{word!r} is not a usage signal. Write one such as ai-train=no or tdm-reservation=1.")
    return _split(words)


def inclusions(words: Words) -> list[str]:
    """The values of --include."""
    chosen = [word.replace("-", "_") for word in _split(words)]
    if unknown := [word for word in chosen if word not in RESPECTED]:
        raise UsageError(f"--include does not know {unknown[0]!r}. It takes {', '.join(RESPECTED)}.")
    return chosen


def _split(words: Words) -> list[str]:
    return [part.strip().lower() for word in words or () for part in word.split(",")]
