"""Which URLs a crawl leaves out, and why."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from types import MappingProxyType
from typing import Protocol

from warcmill.errors import UsageError
from warcmill.urls.hosts import parse_host
from warcmill.urls.patterns import Pattern, PatternList
from warcmill.urls.resolving import host_of, target_of
from warcmill.urls.traps import TrapLimits, find_trap

_MAX_PLUGIN_REASON = 200
_DEFAULT_TRAPS = TrapLimits()
_has_path = re.compile(r"[^/:]/\S").search
# A bare < is a rule: it ends the rules for one host.
_starts_as_markup = re.compile(r"\s*<[?!a-zA-Z]").match


def parse_filter_file(name: str, text: str) -> PatternList:
    """Parses a rule file in the format of Nutch's regex-urlfilter.txt. `name` names it in reasons and messages."""
    if _starts_as_markup(text):
        raise UsageError(
            f"{name} is XML or HTML, not a rule file. Give a text file like Nutch's regex-urlfilter.txt, "
            r"with lines such as -\.pdf$ and +."
        )
    patterns, only_on = [], None
    for number, line in enumerate(text.split("\n"), start=1):
        line, where = line.rstrip(), f"{name}:{number}"
        # Nutch passes over a line that starts with a space, and people switch rules off that way.
        if not line or line[0] == " " or line.lstrip()[0] == "#":
            continue
        if line[0] in "+-":
            patterns.append(Pattern(line[1:], where, accepts=line[0] == "+", sign=line[0], only_on=only_on))
        elif line[0] == "<":
            only_on = None
        elif line[0] != ">" or (only_on := parse_host(line[1:])) is None:
            raise UsageError(
                f"{where}: {line[:80]!r} is not a rule. Start a pattern with + or -, a host with >, a comment with #."
            )
    if all(pattern.reason for pattern in patterns):
        raise UsageError(f"{name}: no line starts with +, so every URL would stay out. Add a last line: +.")
    return PatternList(patterns, f"{name}: no line matches")


class UrlRule(Protocol):
    """A function that may keep a URL out of the crawl."""

    def __call__(self, url: str, /) -> str | None:
        """The reason that keeps a normalised URL out, or None. Reasons are counted, so leave the URL out of them."""


class UrlRules:
    """All of a crawl's rules. A URL has to pass every one."""

    def __init__(
        self,
        *,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        include_hosts: Sequence[str] = (),
        exclude_hosts: Sequence[str] = (),
        include_domains: Sequence[str] = (),
        exclude_domains: Sequence[str] = (),
        files: Mapping[str, str] = MappingProxyType({}),
        plugins: Mapping[str, UrlRule] = MappingProxyType({}),
        traps: TrapLimits = _DEFAULT_TRAPS,
        today: date | None = None,
    ) -> None:
        self._traps = traps
        self._this_year = (today or date.today()).year
        self._rules: list[UrlRule] = []
        lists = {"include_hosts": include_hosts, "exclude_hosts": exclude_hosts}
        lists |= {"include_domains": include_domains, "exclude_domains": exclude_domains}
        if any(lists.values()):
            self._rules.append(_HostRule(lists))
        if "" in exclude:
            raise UsageError("rules.exclude has an empty pattern, which would keep every URL out. Remove it.")
        if include or exclude:
            patterns = [Pattern(source, "rules.exclude", accepts=False) for source in exclude]
            patterns += [Pattern(source, "rules.include", accepts=True) for source in include]
            self._rules.append(PatternList(patterns, "rules.include: no pattern matches" if include else None))
        self._rules += [parse_filter_file(name, text) for name, text in files.items()]
        self._rules += [_Plugin(name, rule) for name, rule in plugins.items()]

    def check(self, url: str) -> str | None:
        """The reason that keeps a resolved URL out, or None."""
        # First, because it bounds the time that any other rule can take.
        if len(url) > self._traps.max_url_length:
            return "trap: URL too long"
        for rule in self._rules:
            if reason := rule(url):
                return reason
        return find_trap(target_of(url), self._traps, self._this_year)


class _HostRule:
    def __init__(self, lists: dict[str, Sequence[str]]) -> None:
        self._hosts = {key: _parse_hosts(spellings, key) for key, spellings in lists.items()}
        given = ", ".join(f"rules.{key}" for key in ("include_hosts", "include_domains") if lists[key])
        self._unlisted = f"{given}: not listed" if given else None

    def __call__(self, url: str) -> str | None:
        host = host_of(url)
        if host in self._hosts["exclude_hosts"]:
            return f"rules.exclude_hosts: {host}"
        if domain := _enclosing_domain(host, self._hosts["exclude_domains"]):
            return f"rules.exclude_domains: {domain}"
        if host in self._hosts["include_hosts"] or _enclosing_domain(host, self._hosts["include_domains"]):
            return None
        return self._unlisted


class _Plugin:
    """A user's rule. Whatever goes wrong in it costs one URL."""

    def __init__(self, name: str, rule: UrlRule) -> None:
        if isinstance(rule, type) or not callable(rule):
            raise UsageError(f"The URL rule {name} must be a function, or an instance, that is called with a URL.")
        self._name = name
        self._rule = rule

    def __call__(self, url: str) -> str | None:
        try:
            reason = self._rule(url)
        except (Exception, SystemExit) as error:
            return f"{self._name}: raised {type(error).__name__}"
        if reason is None:
            return None
        if not isinstance(reason, str):
            return f"{self._name}: returned {type(reason).__name__}, not a reason or None"
        return f"{self._name}: {reason[:_MAX_PLUGIN_REASON].encode(errors='replace').decode()}"


def _parse_hosts(spellings: Sequence[str], key: str) -> frozenset[str]:
    hosts = set()
    for spelling in spellings:
        is_domain = key.endswith("domains")
        host = parse_host(spelling.strip().removeprefix("*").removeprefix(".") if is_domain else spelling)
        if host is None:
            raise UsageError(
                f"rules.{key}: {spelling!r} is not a host. Write one name such as example.org for each entry; "
                "include_domains and exclude_domains cover a name's subdomains too."
            )
        if _has_path(spelling):
            raise UsageError(f"rules.{key}: {spelling!r} has a path. For part of a site, use rules.include or exclude.")
        hosts.add(host)
    return frozenset(hosts)


def _enclosing_domain(host: str, domains: frozenset[str]) -> str | None:
    while host and domains:
        if host in domains:
            return host
        host = host.partition(".")[2]
    return None
