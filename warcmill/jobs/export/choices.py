"""The words of export's options, checked and put in the form that the CrawlDB uses."""

import re
from collections.abc import Iterable

from warcmill.errors import UsageError
from warcmill.jobs.export.selection import RESPECTED
from warcmill.languages import language_codes
from warcmill.urls import parse_host

Words = Iterable[str] | None


def languages(words: Words) -> list[str]:
    return language_codes(words or ())


def hosts(words: Words) -> list[str]:
    found = {word: parse_host(word.removeprefix("*").removeprefix(".")) for word in _split(words)}
    for word, host in found.items():
        if host is None:
            raise UsageError(f"{word!r} is not a host. Write one such as example.org.")
    return list(filter(None, found.values()))


def signals(words: Words) -> list[str]:
    for word in _split(words):
        if not re.fullmatch(r"[\w-]+=\w+|nofollow", word):
            raise UsageError(f"{word!r} is not a usage signal. Write one such as ai-train=no or tdm-reservation=1.")
    return _split(words)


def inclusions(words: Words) -> list[str]:
    chosen = [word.replace("-", "_") for word in _split(words)]
    if unknown := [word for word in chosen if word not in RESPECTED]:
        raise UsageError(f"--include does not know {unknown[0]!r}. It takes {', '.join(RESPECTED)}.")
    return chosen


def _split(words: Words) -> list[str]:
    return [part.strip().lower() for word in words or () for part in word.split(",")]
