"""What one robots.txt says to one crawler, and what the status of its response means (RFC 9309)."""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple, TypeVar

from warcmill.parse.robots.paths import PathPattern, canonical_target, parse_pattern


class Access(Enum):
    USE_RULES = "use_rules"
    ALLOW_ALL = "allow_all"
    DEFER = "defer"


def policy_for_status(status: int) -> Access:
    """The policy for the last response. A redirect that was followed no further makes the file unavailable."""
    if 200 <= status < 300:
        return Access.USE_RULES
    # The RFC would let 429 pass as permission, but a server that sends it is asking for less.
    if 300 <= status < 500 and status != 429:
        return Access.ALLOW_ALL
    return Access.DEFER


_T = TypeVar("_T")


class Rule(NamedTuple):
    """An Allow or Disallow line. `text` is the line without its comment, safe to print."""

    line: int
    text: str
    allow: bool


class RobotsRules:
    """Each `target` is a path and query. With no arguments, everything is allowed.

    `sitemaps` are as the file has them, so some are relative.
    """

    def __init__(
        self,
        rules: Iterable[tuple[bytes, Rule]] = (),
        signals: Iterable[tuple[bytes, str]] = (),
        crawl_delay: float | None = None,
        sitemaps: Iterable[str] = (),
    ) -> None:
        self._rules = _longest_first(sorted(rules, key=lambda entry: not entry[1].allow))
        self._signals = _longest_first(signals)
        self.crawl_delay = crawl_delay
        self.sitemaps = list(sitemaps)

    def forbidding_rule(self, target: str) -> Rule | None:
        """None if it is allowed, as robots.txt itself always is. The longest match decides, and Allow wins a tie."""
        rule = None if target == "/robots.txt" else _first_match(self._rules, target)
        return rule if rule and not rule.allow else None

    def content_signal(self, target: str) -> str | None:
        """The Content-Signal with the longest path that matches."""
        return _first_match(self._signals, target)


def _longest_first(entries: Iterable[tuple[bytes, _T]]) -> list[tuple[str, PathPattern, _T]]:
    """Among patterns of one length, the order given is kept."""
    parsed = [(*parse_pattern(written), value) for written, value in entries]
    parsed.sort(key=lambda entry: -entry[0])
    return [(pattern.prefix, pattern, value) for _, patterns, value in parsed for pattern in patterns]


def _first_match(entries: list[tuple[str, PathPattern, _T]], target: str) -> _T | None:
    if not entries:
        return None
    target = canonical_target(target or "/")
    for prefix, pattern, value in entries:
        # The prefix rules out most patterns, at a fraction of the cost of a call.
        if target.startswith(prefix) and pattern.matches(target):
            return value
    return None
