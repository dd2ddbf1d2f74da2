"""Nutch's configuration folder as our settings: nutch-site.xml, its URL filters and its normalisers."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lxml import etree

from warcmill.config import sources, url_policy
from warcmill.config.nutch_names import SETTING_FOR
from warcmill.errors import UsageError
from warcmill.textfiles import read_text_file
from warcmill.urls import parse_host
from warcmill.urls.rules import parse_filter_file

SITE = "nutch-site.xml"

# Nutch's own defaults, where ours would be less polite or would crawl something else.
_DEFAULTS = {
    "fetcher.server.delay": "5",
    "db.ignore.external.links": "false",
    "plugin.includes": "urlfilter-regex|urlnormalizer-regex",
}
_FILES = {
    "urlfilter-regex": ("urlfilter.regex.file", "regex-urlfilter.txt"),
    "urlfilter-domain": ("urlfilter.domain.file", "domain-urlfilter.txt"),
    "urlfilter-domaindenylist": ("urlfilter.domaindenylist.file", "domaindenylist-urlfilter.txt"),
    "urlfilter-prefix": ("urlfilter.prefix.file", "prefix-urlfilter.txt"),
    "urlfilter-suffix": ("urlfilter.suffix.file", "suffix-urlfilter.txt"),
    "urlnormalizer-regex": ("urlnormalizer.regex.file", "regex-normalize.xml"),
    "urlnormalizer-host": ("urlnormalizer.hosts.file", "host-urlnormalizer.txt"),
}
_OTHER_PLUGINS = (
    *(f"urlfilter-{name}" for name in ("automaton", "fast", "ignoreexempt")),
    *(f"urlnormalizer-{name}" for name in ("ajax", "protocol", "querystring", "slash")),
    *(f"indexer-{name}" for name in ("solr", "elastic", "opensearch-1x", "csv", "kafka", "rabbit", "cloudsearch")),
    *("protocol-ftp", "protocol-file", "protocol-selenium", "protocol-htmlunit", "parse-js", "scoring-similarity"),
)
_NO_COUNTERPART = "has no counterpart"


def _limit(text: str) -> str | None:
    """-1 is Nutch's word for none."""
    return None if text.startswith("-") else text


_CONVERTERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("http.time.limit", "fetcher.max.crawl.delay", "generate.max.count", "parser.timeout"), _limit),
    **dict.fromkeys(("fetcher.server.delay", "generate.min.score", "db.max.outlink.length", "sitemap.size.max"), str),
    **dict.fromkeys(("db.fetch.interval.default", "db.fetch.interval.max", "http.tls.certificates.check"), str),
    "http.enable.if.modified.since.header": str,
    "http.agent.name": lambda text: re.sub(r"[^\w-]+", "-", text, flags=re.ASCII).strip("-"),
    "http.agent.url": str,
    "http.agent.email": lambda text: text.replace(" at ", "@").replace(" dot ", "."),
    "http.content.limit": lambda text: _limit(text) or "256MiB",
    "http.redirect.max": lambda text: text if int(text) > 0 else None,  # 0 only puts a redirect off to the next round
    "fetcher.timelimit.mins": lambda text: _limit(text) and f"{text}m",
    "db.fetch.schedule.class": lambda text: "Adaptive" in text,
    "db.fetch.retry.max": lambda text: ["1d"] * max(1, min(int(text) - 1, 50)),
    "scoring.depth.max": lambda text: int(text) - 1,
}
_ALSO = {
    "http.accept.language": "fetch.headers.Accept-Language",
    "db.fetch.schedule.adaptive.min_interval": "recrawl.min_interval",
}


@dataclass
class Conversion:
    """Our settings, the rule files that they name, and a sentence on each thing that was not carried over."""

    choices: dict[str, Any] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)


def convert(location: Path) -> Conversion:
    """`location` is nutch-site.xml, its folder, or the folder above that."""
    places = location, location / SITE, location / "conf" / SITE
    if (site := next(filter(Path.is_file, places), None)) is None:
        raise UsageError(f"There is no {SITE} at {location}. Name Nutch's conf folder.")
    return _Converter(site).run()


class _Converter:
    def __init__(self, site: Path) -> None:
        self._folder, self._result = site.parent, Conversion()
        pairs = ((one.findtext("name", ""), one.findtext("value", "")) for one in _xml(site).iterfind("{*}property"))
        given = {name.strip(): value.strip() for name, value in pairs}

        def expanded(text: str) -> str:
            return re.sub(r"\$\{([^}]+)\}", lambda found: given.get(found[1], found[0]), text)

        self._waiting = _DEFAULTS | {name: expanded(value) for name, value in given.items() if value}

    def run(self) -> Conversion:
        self._plugins(self._waiting.pop("plugin.includes"), self._waiting.pop("plugin.excludes", ""))
        self._combined()
        for name, value in sorted(self._waiting.items()):
            if name in _ALSO:
                self._set(_ALSO[name], value, name)
            elif name in _CONVERTERS:
                self._convert(name, value)
            else:
                near = f"works differently here: see {SETTING_FOR[name]}" if name in SETTING_FOR else _NO_COUNTERPART
                self._result.left_out.append(f"{name} {near}.")
        if self._result.choices.get("scope") == "any" and "contact" not in self._result.choices:
            self._result.left_out.append("Nutch was free to leave the seeds' domains. For that, set `contact` too.")
        return self._result

    def _convert(self, name: str, value: str) -> None:
        try:
            self._set(SETTING_FOR[name], _CONVERTERS[name](value), name)
        except ValueError:
            self._result.left_out.append(f"{name} is not a number.")

    def _set(self, setting: str, value: Any, origin: str) -> None:
        """A list is added to. Nothing is set that the settings would refuse."""
        choices = self._result.choices
        try:
            url_policy.url_rules(settings := sources.build({setting: value}, origin), {})
            url_policy.normaliser(settings)
        except UsageError as error:
            self._result.left_out.append(str(error) if origin in str(error) else f"{origin}: {error}")
        else:
            if value is not None:
                choices[setting] = choices.get(setting, []) + value if isinstance(value, list) else _typed(value)

    def _combined(self) -> None:
        """The settings that several properties make together."""
        take = self._waiting.pop
        mode, stays = (
            take("db.ignore.external.links.mode", "byHost"),
            take("db.ignore.external.links").lower() == "true",
        )
        self._set("scope", "any" if not stays else "domain" if mode.lower() == "bydomain" else "host", "")
        if host := take("http.proxy.host", ""):
            self._set("fetch.proxy", f"http://{host}:{take('http.proxy.port', '8080')}", "http.proxy.host")
        if self._waiting.get("fetcher.max.crawl.delay", "").startswith("-"):
            self._result.left_out.append("fetcher.max.crawl.delay has no -1 here. Raise fetch.max_crawl_delay instead.")
        if "http.agent.url" in self._waiting and take("http.agent.email", ""):
            self._result.left_out.append("http.agent.email gives way to http.agent.url, since there is one `contact`.")
        if take("generate.count.mode", "host") == "domain":
            self._set("generate.max_per_domain", _limit(take("generate.max.count", "-1")), "generate.max.count")

    def _plugins(self, includes: str, excludes: str) -> None:
        try:
            names = [name for name in (*_FILES, *_OTHER_PLUGINS) if re.fullmatch(re.sub(r"\s", "", includes), name)]
            names = [name for name in names if not re.fullmatch(excludes, name)]
        except re.error as error:
            raise UsageError(f"plugin.includes in {SITE} is not a regular expression ({error}). Correct it.") from None
        for name in names:
            if name not in _FILES:
                hint = ", but `warcmill export` writes to OpenSearch" if name.startswith("indexer") else ""
                self._result.left_out.append(f"The plugin {name} {_NO_COUNTERPART}{hint}.")
            elif (path := self._folder / self._waiting.pop(*_FILES[name])).is_file():
                self._read(name, path)
            else:
                self._result.left_out.append(f"{path.name}, which the plugin {name} reads, is not in {self._folder}.")

    def _read(self, plugin: str, path: Path) -> None:
        match plugin:
            case "urlfilter-regex":
                self._filter_file(path.name, read_text_file(path, "rule file"))
            case "urlfilter-prefix" if lines := _lines(path):
                self._filter_file(path.name, "".join(f"+^{re.escape(line)}\n" for line in lines))
            case "urlfilter-suffix":
                self._filter_file(path.name, "".join(_suffix_rules(_lines(path))))
            case "urlfilter-domain" | "urlfilter-domaindenylist":
                setting = "rules.exclude_domains" if "deny" in plugin else "rules.include_domains"
                self._set(setting, _lines(path) or None, path.name)
            case "urlnormalizer-regex":
                for rule in _xml(path).iterfind("{*}regex"):
                    pair = [rule.findtext("pattern", ""), rule.findtext("substitution", "")]
                    self._set("rules.rewrite", [pair], f"{path.name}, {pair[0]}")
            case "urlnormalizer-host":
                for old, new, *_ in (line.split() for line in _lines(path) if len(line.split()) > 1):
                    host = re.escape(old).replace(r"\*", "[^/]*")
                    self._set("rules.rewrite", [[f"^(https?://){host}(?=[:/])", f"$1{parse_host(new)}"]], path.name)

    def _filter_file(self, name: str, text: str) -> None:
        try:
            parse_filter_file(name, text)
        except UsageError as error:
            self._result.left_out.append(str(error))
        else:
            self._result.files[name] = text
            self._result.choices["rules.files"] = list(self._result.files)


def _suffix_rules(lines: list[str]) -> Iterator[str]:
    """A line that starts with + allows all but the suffixes, and - only those. I ignores case, and P the query."""
    mode = "".join(line for line in lines if line[0] in "+-") or "-"
    listed, others = "-+" if mode[0] == "+" else "+-"
    start, end = "^[a-z]+://[^/]*/[^?]*" if "P" in mode else "", r"(?:\?|$)" if "P" in mode else "$"
    if suffixes := [re.escape(line) for line in lines if line[0] not in "+-"]:
        yield f"{listed}{'(?i)' if 'I' in mode else ''}{start}(?:{'|'.join(suffixes)}){end}\n"
    yield f"{others}.\n"


def _typed(value: Any) -> Any:
    """So that the file has 5 and true, and not "5" and "true"."""
    if isinstance(value, str) and re.fullmatch(r"(?:0|[1-9][0-9]*)(?:\.[0-9]+)?|true|false", value):
        return json.loads(value)
    return value


def _lines(path: Path) -> list[str]:
    return [line for line in map(str.strip, read_text_file(path, "rule file").splitlines()) if line and line[0] != "#"]


def _xml(path: Path) -> Any:
    text = re.sub(r"^\s*<\?xml[^>]*>", "", read_text_file(path, "configuration file"))
    try:
        return etree.fromstring(text, etree.XMLParser(remove_comments=True, resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise UsageError(f"{path} is not valid XML: {error.msg}. Correct it.") from None
