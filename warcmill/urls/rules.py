"""Which URLs a crawl leaves out, and why."""

import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date
from types import MappingProxyType
from typing import NamedTuple, Protocol

from warcmill.errors import UsageError
from warcmill.records import UrlKind
from warcmill.urls.globs import glob_list
from warcmill.urls.hosts import enclosing_names, parse_host
from warcmill.urls.regexes import Pattern, PatternList
from warcmill.urls.resolving import host_of, target_of
from warcmill.urls.traps import TrapLimits, find_trap

_MAX_PLUGIN_REASON = 200
_DEFAULT_TRAPS = TrapLimits()
_has_path = re.compile(r"[^/:]/\S").search
_logs_out = re.compile(r"[/=:?&](?:\w+[_-])??(?:log|sign)[_-]?o(?:ut|ff)(?:$|[/?&;.])", re.IGNORECASE).search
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


class Filters(NamedTuple):
    """The regular expressions and globs of the whole crawl, or of one site."""

    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    include_urls: Sequence[str] = ()
    exclude_urls: Sequence[str] = ()
    has_login: bool = False


OPTED_OUT = "opted out"


class UrlRules:
    """All of a crawl's rules. A URL has to pass every one. Those of `sites` hold for their subdomains too."""

    def __init__(
        self,
        *,
        include: Sequence[str] = (),
        exclude: Sequence[str] = (),
        include_urls: Sequence[str] = (),
        exclude_urls: Sequence[str] = (),
        include_hosts: Sequence[str] = (),
        exclude_hosts: Sequence[str] = (),
        include_domains: Sequence[str] = (),
        exclude_domains: Sequence[str] = (),
        files: Mapping[str, str] = MappingProxyType({}),
        plugins: Mapping[str, UrlRule] = MappingProxyType({}),
        sites: Mapping[str, Filters] = MappingProxyType({}),
        has_login: bool = False,
        opted_out: Collection[str] = (),
        traps: TrapLimits = _DEFAULT_TRAPS,
        today: date | None = None,
    ) -> None:
        self._traps, self._opted_out = traps, opted_out
        self._this_year = (today or date.today()).year
        lists = {"include_hosts": include_hosts, "exclude_hosts": exclude_hosts}
        lists |= {"include_domains": include_domains, "exclude_domains": exclude_domains}
        self._rules = [_Rule(_HostRule(lists))] if any(lists.values()) else []
        self._rules += _filter_rules(Filters(include, exclude, include_urls, exclude_urls, has_login), "rules")
        self._rules += [_Rule(parse_filter_file(name, text)) for name, text in files.items()]
        self._rules += [_Rule(_Plugin(name, rule)) for name, rule in plugins.items()]
        self._sites = {name: _filter_rules(filters, f'sites."{name}"') for name, filters in sites.items()}

    def check(self, url: str, kind: str | None = None, depth: int | None = None) -> str | None:
        """The reason that keeps a resolved URL out, or None. Globs spare some URLs for their `kind` or `depth`."""
        if url in self._opted_out:
            return OPTED_OUT
        # First, because it bounds the time that any other rule can take.
        if len(url) > self._traps.max_url_length:
            return "trap: URL too long"
        rules = self._rules
        if self._sites:
            rules = rules + next(
                (self._sites[name] for name in enclosing_names(host_of(url)) if name in self._sites), []
            )
        for rule, spared_kinds, spares_seeds in rules:
            if kind not in spared_kinds and not (spares_seeds and depth == 0) and (reason := rule(url)):
                return reason
        return find_trap(target_of(url), self._traps, self._this_year)


class _Rule(NamedTuple):
    check: UrlRule
    spared_kinds: Sequence[str] = ()
    spares_seeds: bool = False


def _filter_rules(filters: Filters, where: str) -> list[_Rule]:
    rules = []
    if "" in filters.exclude:
        raise UsageError(f"{where}.exclude has an empty pattern, which would keep every URL out. Remove it.")
    if filters.include or filters.exclude:
        patterns = [Pattern(source, f"{where}.exclude", accepts=False) for source in filters.exclude]
        patterns += [Pattern(source, f"{where}.include", accepts=True) for source in filters.include]
        rules.append(_Rule(PatternList(patterns, f"{where}.include: no pattern matches" if filters.include else None)))
    if filters.exclude_urls:
        rules.append(_Rule(glob_list((), filters.exclude_urls, where), [UrlKind.REQUISITE]))
    if filters.include_urls:
        # Seeds, sitemaps and feeds are the way to the pages that are wanted.
        rules.append(_Rule(glob_list(filters.include_urls, (), where), list(UrlKind), spares_seeds=True))
    if filters.has_login:
        reason = f"{where}: it would log the crawl out"
        rules.append(_Rule(lambda url: reason if _logs_out(target_of(url)) else None, spares_seeds=True))
    return rules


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
    return next(filter(domains.__contains__, enclosing_names(host)), None) if domains else None
