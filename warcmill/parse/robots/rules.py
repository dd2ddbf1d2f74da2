"""Parses a robots.txt into the rules for one crawler, and matches URLs against them (RFC 9309)."""

import codecs
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple, TypeVar
from urllib.parse import quote

from warcmill.parse.charset import without_wide_encoding
from warcmill.parse.robots.directives import parse_signals, parse_usage
from warcmill.textfiles import printable
from warcmill.urls import normalise_escapes

# All else is escaped. That takes in `*` and `$`, which a pattern names as %2A and %24, and `'`, `[` and `]`,
# which sites write both ways.
_LITERAL = "!%&()+,/:;=?@"
_is_canonical = re.compile(rf"[\w.~{_LITERAL.replace('%', '')}-]*", re.ASCII).fullmatch


class PathPattern(NamedTuple):
    """The text before the first `*`, the texts after each, and whether `$` ends the pattern."""

    prefix: str
    pieces: tuple[str, ...]
    anchored: bool

    def matches(self, target: str) -> bool:
        """Whether a target matches. Each piece takes its first place, which is safe, so nothing backtracks."""
        if not target.startswith(self.prefix):
            return False
        position = len(self.prefix)
        for piece in self.pieces:
            found = target.find(piece, position)
            if found < 0:
                return False
            position = found + len(piece)
        if not self.anchored:
            return True
        return target.endswith(self.pieces[-1]) if self.pieces else position == len(target)


def canonical_target(target: str) -> str:
    return target if _is_canonical(target) else normalise_escapes(quote(target, _LITERAL, errors="replace"))


def parse_pattern(written: bytes) -> tuple[int, list[PathPattern]]:
    """A pattern's length, which ranks it, and its spellings."""
    anchored = written.endswith(b"$")
    text = normalise_escapes(quote(written.removesuffix(b"$"), _LITERAL + "*"))
    patterns = []
    for spelling in _spellings(text):
        prefix, *pieces = re.split(r"\*+", spelling)
        patterns.append(PathPattern(prefix, tuple(pieces), anchored))
    return len(text) + anchored, patterns


def _spellings(text: str) -> set[str]:
    """The RFC's examples have `?to=https://a` and `?to=https%3A%2F%2Fa` as one. In a path, %2F is not a slash."""
    path, mark, query = text.partition("?")
    escaped = query.replace(":", "%3A").replace("/", "%2F")
    return {text, path + mark + escaped, path + mark + escaped.replace("%3A", ":").replace("%2F", "/")}


class Access(Enum):
    """What a crawler may do, given the status of the response for robots.txt."""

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
    """What one robots.txt allows one crawler. With no arguments, everything is allowed.

    Each `target` is a path and query. `sitemaps` are as the file has them, so some are relative.
    """

    def __init__(
        self,
        rules: Iterable[tuple[bytes, Rule]] = (),
        signals: Iterable[tuple[bytes, str]] = (),
        crawl_delay: float | None = None,
        sitemaps: Iterable[str] = (),
        usage: Iterable[tuple[bytes, str]] = (),
    ) -> None:
        self._rules = _longest_first(sorted(rules, key=lambda entry: not entry[1].allow))
        self._signals = _longest_first(signals)
        self._usage = _longest_first(usage)
        self.crawl_delay = crawl_delay
        self.sitemaps = list(sitemaps)

    def forbidding_rule(self, target: str) -> Rule | None:
        """The rule that forbids a target, if any. The longest match decides, and Allow wins a tie."""
        rule = None if target == "/robots.txt" else _first_match(self._rules, target)
        return rule if rule and not rule.allow else None

    def content_signal(self, target: str) -> str | None:
        """The Content-Signal with the longest path that matches."""
        return _first_match(self._signals, target)

    def content_usage(self, target: str) -> str | None:
        """The Content-Usage with the longest path that matches."""
        return _first_match(self._usage, target)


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


MAX_ROBOTS_BYTES = 500 * 1024
_MAX_CRAWL_DELAY = 1e9

_SPELLINGS = {
    "user-agent": "user-?agent|user[ _]agent",
    "allow": "allow",
    "disallow": "d[ie]ss?all?ow|diasllow|disallaw",
    "crawl-delay": "crawl[- _]?delay",
    "content-signal": "content-signals?",
    "content-usage": "content-usage",
    "sitemap": "site-?map",
}
_KEYS = list(_SPELLINGS)
# Without its colon, a line counts only if one word follows, so that prose which starts with "Allow" does not.
_match_record = re.compile(
    rf"(?:{'|'.join(f'({spelling})' for spelling in _SPELLINGS.values())})(?:\s*+:|\s++(?=\S++$))".encode(),
    re.IGNORECASE,
).match
_find_product_tokens = re.compile(rb"(?:^|,)\s*+(\*(?![^\s,])|[\w.-]++)").findall
_VERSION = re.compile(rb"[\d.].*")
_match_seconds = re.compile(rb"(\d*[.,]?\d+(?:e\d+)?)\.?\s*(?:s|secs?|seconds?)?;?", re.IGNORECASE).fullmatch
_match_signal_path = re.compile(rb"[/*]\S*").match


@dataclass
class _Group:
    """All that the file addresses to one name."""

    named: bool = False
    rules: list[tuple[bytes, Rule]] = field(default_factory=list)
    delays: list[float] = field(default_factory=list)
    signals: defaultdict[bytes, list[bytes]] = field(default_factory=lambda: defaultdict(list))  # by path
    usage: defaultdict[bytes, list[bytes]] = field(default_factory=lambda: defaultdict(list))

    def add(self, number: int, line: bytes, key: str, value: bytes) -> None:
        if key.startswith("content-"):
            path = _match_signal_path(value)
            (self.signals if key == "content-signal" else self.usage)[path[0] if path else b""].append(
                value[path.end() if path else 0 :]
            )
        elif key == "crawl-delay":
            if seconds := _match_seconds(value[:64]):
                self.delays.append(min(float(seconds[1].replace(b",", b".")), _MAX_CRAWL_DELAY))
        elif value:
            self.rules.append((value, Rule(number, printable(line.decode(errors="replace")), key == "allow")))


def parse_robots(body: bytes, agent: str) -> RobotsRules:
    """Parses the groups that name `agent`, merged, or else those for `*`. It accepts any bytes."""
    own, anyone = _Group(), _Group()
    groups = dict.fromkeys(_find_product_tokens(agent.lower().encode())[:1], own) | {b"*": anyone}
    sitemaps = _fill_groups(body, groups)
    chosen = own if own.named else anyone
    # A group of our own changes where we may go. It does not lift what the site says about use.
    signals = [
        (path, signal)
        for group in (own, anyone)
        for path, lines in group.signals.items()
        if (signal := parse_signals(b",".join(lines).decode("latin-1")))
    ]
    usage = [
        (path, said)
        for group in (own, anyone)
        for path, lines in group.usage.items()
        if (said := parse_usage(*(line.decode("latin-1") for line in lines)))
    ]
    return RobotsRules(chosen.rules, signals, max(chosen.delays, default=None), dict.fromkeys(sitemaps), usage)


def rules_naming(body: bytes, agents: Iterable[str]) -> list[RobotsRules]:
    """The rules for each of those agents that a robots.txt names."""
    named = {name for _, _, key, value in _records(body) if key == "user-agent" for name in _names_in(value)}
    return [parse_robots(body, agent) for agent in agents if agent.lower().encode() in named]


def _fill_groups(body: bytes, groups: dict[bytes, _Group]) -> list[str]:
    """Hands each record to the groups that it addresses, and returns the sitemaps, which belong to none.

    Only Allow and Disallow end a list of names for rules (2.2.4). Other records go to the names just above them,
    or one crawler's long Crawl-delay would fall on every crawler listed before it.
    """
    sitemaps = []
    for_rules: set[bytes] = set()
    for_others = {b"*"}
    after_rule = after_other = True
    for number, line, key, value in _records(body):
        if key == "sitemap":
            sitemaps += [url.decode(errors="replace") for url in value.split()[:1]]
        elif key == "user-agent":
            names = groups.keys() & _names_in(value)
            for_rules = names if after_rule else for_rules | names
            for_others = names if after_other else for_others | names
            after_rule = after_other = False
            for name in names:
                groups[name].named = True
        else:
            is_rule = key.endswith("allow")
            after_rule, after_other = after_rule or is_rule, True
            for name in for_rules if is_rule else for_others:
                groups[name].add(number, line, key, value)
    return sitemaps


def _names_in(value: bytes) -> set[bytes]:
    """A product token has no digits or dots (2.2.1), so `bot2.0` names `bot`. It names a crawler of that name too."""
    words = _find_product_tokens(value.lower())
    return {*words, *(_VERSION.sub(b"", word) for word in words)}


def _records(body: bytes) -> Iterator[tuple[int, bytes, str, bytes]]:
    """The number, text, key and value of each line that has a known key."""
    for number, line in enumerate(_lines(body), start=1):
        line = line.partition(b"#")[0].strip()
        if (record := _match_record(line)) and record.lastindex:
            yield number, line, _KEYS[record.lastindex - 1], line[record.end() :].lstrip()


def _lines(body: bytes) -> list[bytes]:
    """Lines stay bytes, so that a path in any charset matches the URL that has those bytes escaped."""
    text = without_wide_encoding(body[:MAX_ROBOTS_BYTES])
    for byte in codecs.BOM_UTF8:  # One by one, because a mark is sometimes cut short.
        text = text.removeprefix(bytes([byte]))
    lines = text.splitlines()
    # Half a line can say the opposite of the whole: `Allow: /public` cut to `Allow: /`.
    is_cut = len(body) >= MAX_ROBOTS_BYTES and not text.endswith((b"\n", b"\r"))
    return lines[:-1] if is_cut and body[MAX_ROBOTS_BYTES:][:1] not in (b"\n", b"\r") else lines
