"""Everything that the crawl takes from one response: text and metadata for the archive, and links as CrawlDB keys."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from warcmill.archive import Derived, derive
from warcmill.config.plugins import load_plugin
from warcmill.errors import UsageError
from warcmill.fetch.parsing.found_links import FoundLinks, Hint
from warcmill.fetch.parsing.link_keys import LinkKeys
from warcmill.parse import ParsedPage, Parser, is_html, parse_html
from warcmill.parse.documents import document_parser, is_document
from warcmill.parse.html import requisites
from warcmill.parse.html.metadata import refresh_target
from warcmill.parse.html.pagination import next_page
from warcmill.parse.html.tree import markup_of, parse_tree
from warcmill.parse.language import identify_languages
from warcmill.parse.quality import Preset
from warcmill.parse.robots import page_directives
from warcmill.parse.scoring import build_scorer
from warcmill.parse.signatures.fingerprint import content_fingerprint
from warcmill.parse.signatures.text import Signature, sign
from warcmill.parse.sitemaps import Sitemap, looks_like_sitemap, read_sitemap
from warcmill.records import LinkKind, UrlKind
from warcmill.urls import KeyRules, has_date, host_of, is_calendar_step, registered_domain, resolve, resolve_location

_MAX_TITLE = 512
_MAX_ANCHOR = 128
_MAX_FEEDS = 5
_CANONICAL = re.compile(r"""<([^<>]*+)>[^<>,]*?rel="?canonical""", re.IGNORECASE)  # in a Link header
# Google's rules for a news sitemap. One that keeps them is as good as a feed, and is polled like one.
_NEWS_ENTRIES, _NEWS_AGE = 1000, 2 * 86_400
_RELEVANCE_OF_A_SITEMAP = 0.5


class ParserSettings(NamedTuple):
    """The parser's settings as plain values, so that its process starts without loading pydantic."""

    agent: str
    key_rules: KeyRules
    plugins: Mapping[str, str]
    timeout: float
    sitemaps: bool = False
    feeds: bool = False
    requisites: bool = False
    languages: Sequence[str] = ()
    keywords: Sequence[str] = ()
    model: str | None = None
    scorers: Sequence[str] = ()
    documents: bool = True
    ignore_nofollow: Sequence[str] = ()  # hosts
    quality: Preset | None = None


class SiteSignals(NamedTuple):
    """What robots.txt and tdmrep.json say about the use of a page. The fields are columns of `outcomes`."""

    site_signal: str | None = None  # Content-Signal
    site_usage: str | None = None  # Content-Usage
    site_reservation: bool | None = None


NO_SIGNALS = SiteSignals()


class Response(NamedTuple):
    """An HTTP response as the parser gets it."""

    url: str  # as requested
    key: str
    mime: str
    headers: list[tuple[str, str]]
    body: bytes
    site_signals: SiteSignals = NO_SIGNALS
    owner: str | None = None  # for a sitemap: the domain whose robots.txt led to it

    @property
    def content_type(self) -> str | None:
        return self.header("content-type")

    def header(self, lower_name: str) -> str | None:
        return next((value for name, value in self.headers if name.lower() == lower_name), None)


@dataclass(slots=True)
class ParseResult:
    """What the crawl keeps of a parsed response."""

    derived: Derived | None = None
    title: str | None = None
    charset: str | None = None
    canonical: str | None = None
    signals: str | None = None
    kind: str | None = None  # set for a sitemap or feed
    topic: float | None = None
    signature: Signature | None = None
    fingerprint: int | None = None
    links: FoundLinks = field(default_factory=FoundLinks)
    error: str | None = None


class PageParser:
    """Chooses the parser for a response, and derives links, signatures and scores from what it finds."""

    def __init__(self, settings: ParserSettings) -> None:
        self._settings = settings
        self._keys = LinkKeys(settings.key_rules)
        self._plugins: dict[str, Parser] = {mime: load_plugin(name) for mime, name in settings.plugins.items()}
        scorers = [load_plugin(name, "links") for name in settings.scorers]
        self._scorer = build_scorer(settings.languages, settings.keywords, settings.model, scorers, settings.quality)

    def read(self, response: Response) -> ParseResult:
        return self.read_all([response])[0]

    def read_all(self, responses: Sequence[Response]) -> list[ParseResult]:
        """Takes all responses through one step before the next, whose code then stays in the processor's caches."""
        parsed = [_as_sitemap(response) or self.parse(response) for response in responses]
        results = [
            self._result_of_sitemap(response, one) if isinstance(one, Sitemap) else self._unsigned(response, one)
            for response, one in zip(responses, parsed, strict=True)
        ]
        return _signed(results)

    def parse(self, response: Response) -> ParsedPage | None:
        if plugin := self._plugins.get(response.mime):
            page = plugin(response.body, response.content_type)
            # What is not UTF-8 text must fail here, where it costs one page, and not in the task's tables.
            texts = [page.title, page.charset, *(link[1] for link in page.links), *(meta[1] for meta in page.metas)]
            "".join([*texts, page.parse_error or ""]).encode()
            return with_languages(page)
        if is_html(response.mime):
            return parse_html(response.body, response.content_type)
        if self._settings.documents and is_document(response.mime):
            return with_languages(document_parser(response.mime)(response.body, response.content_type))
        return None

    def result_of(self, response: Response, page: ParsedPage | None) -> ParseResult:
        return _signed([self._unsigned(response, page)])[0]

    def _unsigned(self, response: Response, page: ParsedPage | None) -> ParseResult:
        directives = page_directives(self._settings.agent, response.headers, page.metas if page else [])
        labels = (
            directives.with_site(*response.site_signals) if response.site_signals != NO_SIGNALS else directives
        ).labels()
        result = ParseResult(signals="; ".join(labels) or None)
        if page is None:
            if self._settings.requisites and response.mime == "text/css":
                keys = self._keys.all(requisites.of_style_sheet(response.body), response.url)
                result.links = FoundLinks.of(keys, LinkKind.REQUISITE)
            self._add_refresh_header(response, result.links)
            return result
        base = (page.base and resolve(page.base, response.url, page.codec)) or response.url
        result.title, result.charset = page.title[:_MAX_TITLE] or None, page.charset or None
        canonical = page.canonical or ((link := _CANONICAL.search(response.header("link") or "")) and link[1])
        result.canonical = (canonical and self._keys.one(canonical, base, page.codec)) or None
        result.links = self._links(response, page, base, nofollow=directives.nofollow)
        result.error = page.parse_error
        if not page.text and is_document(response.mime):
            return result  # with no signature, by which all unreadable files would be one and never change
        result.derived = derive(page.charset, page.languages, page.text, page.html_metadata)
        if self._scorer:
            language = page.languages[0].code if page.languages else None
            try:
                main_text = self._main_text(response)
                result.topic = self._scorer.page(response.key, page.title, page.text, language, main_text)
                self._score_links(result.links, result.topic)
            except UsageError as error:  # a plug-in failed, which need not cost the page its text
                result.error = ascii(str(error))[:200]
        return result

    def _main_text(self, response: Response) -> str | None:
        """Only a focus on quality needs it. It takes a tree of its own, as `parse_html` changes the one it reads."""
        if not self._settings.quality or response.mime in self._plugins or not is_html(response.mime):
            return None
        from warcmill.parse.content import read_content  # Slow to import, and most crawls never need it.

        return read_content(parse_tree(markup_of(response.body, response.content_type)), response.key).text

    def _links(self, response: Response, page: ParsedPage, base: str, *, nofollow: bool) -> FoundLinks:
        found = FoundLinks()
        links = page.links
        if self._ignores_nofollow(response):
            links, nofollow = [(href, anchor, False) for href, anchor, _ in links], False
        found.add_anchors(self._keys.all([link[0] for link in links], base, page.codec), links)
        following = next_page(page, response.key, found.anchors, lambda href: self._keys.one(href, base, page.codec))
        if following:
            found.anchors.setdefault(following, "")
        if has_date(response.key):
            plain = [url for url in found.anchors if url and url not in found.kinds]
            found.add([url for url in plain if is_calendar_step(response.key, url)], LinkKind.CALENDAR)
        if page.feeds and self._settings.feeds:
            found.add(self._keys.all(page.feeds[:_MAX_FEEDS], base, page.codec), LinkKind.FEED)
        if not self._add_refresh_header(response, found) and page.refresh:
            found.add([self._keys.one(page.refresh, base, page.codec)], LinkKind.REFRESH)
        if nofollow:
            found.add(list(found.anchors), LinkKind.NOFOLLOW)
        if self._settings.requisites:
            found.add(self._keys.all(requisites.of_page(page, response.body), base, page.codec), LinkKind.REQUISITE)
        found.add_next_page(following)
        found.drop("", response.key)
        return found

    def _add_refresh_header(self, response: Response, found: FoundLinks) -> bool:
        """Returns whether there is one. It comes before any <meta>, so a browser follows only this."""
        target = refresh_target(response.header("refresh") or "")
        url = target and resolve_location(target, response.url)
        if url and (key := self._keys.one(url, url)) not in ("", response.key):
            found.add([key], LinkKind.REFRESH)
        return bool(url)

    def _ignores_nofollow(self, response: Response) -> bool:
        return bool(self._settings.ignore_nofollow) and host_of(response.url) in self._settings.ignore_nofollow

    def _result_of_sitemap(self, response: Response, sitemap: Sitemap) -> ParseResult:
        is_feed = sitemap.kind == "feed"
        result = ParseResult(kind=(UrlKind.FEED if is_feed or _is_news(sitemap) else UrlKind.SITEMAP).value)
        result.error = "cut short" if sitemap.cut else None
        if page_directives(self._settings.agent, response.headers, []).nofollow and not self._ignores_nofollow(
            response
        ):
            return result
        found, own_domains = result.links, {registered_domain(host_of(response.url)), response.owner}
        is_own = {host: registered_domain(host) in own_domains for host in {host_of(e.url) for e in sitemap.entries}}
        for entry in sitemap.entries:
            url, trusted = self._keys.one(entry.url, response.url), is_own[host_of(entry.url)]
            # A feed links where it likes, as a page does. A sitemap speaks only for its own site.
            if not (trusted or is_feed) or (entry.is_sitemap and not self._settings.sitemaps):
                continue
            found.add([url], LinkKind.SITEMAP if entry.is_sitemap else LinkKind.ENTRY)
            found.anchors[url] = entry.title[:_MAX_ANCHOR]
            if trusted:
                found.hints[url] = Hint(entry.modified, entry.interval, entry.priority)
        found.drop("", response.key)
        self._score_links(found, _RELEVANCE_OF_A_SITEMAP)
        return result

    def _score_links(self, found: FoundLinks, relevance: float) -> None:
        if self._scorer and found.anchors:
            link_scores = self._scorer.links(relevance, list(found.anchors), list(found.anchors.values()))
            found.link_scores = dict(zip(found.anchors, map(float, link_scores), strict=True))


def parse_function(settings: ParserSettings) -> Callable[[Sequence[Response]], list[ParseResult]]:
    """Sets up a worker process for parsing, and returns the function that it calls for each batch of responses."""
    parser = PageParser(settings)

    def parse(responses: Sequence[Response]) -> list[ParseResult]:
        try:
            return parser.read_all(responses)
        except Exception as error:
            if len(responses) == 1:
                return [ParseResult(error=ascii(error)[:200])]
        return [parse([response])[0] for response in responses]

    return parse


def with_languages(page: ParsedPage) -> ParsedPage:
    """The page of a document or a plugin, with the languages of its text."""
    page.languages = page.languages or identify_languages(page.text.encode())
    return page


def _as_sitemap(response: Response) -> Sitemap | None:
    is_likely = looks_like_sitemap(response.mime, response.body)
    return read_sitemap(response.body, response.url, time.time()) if is_likely else None


def _signed(results: list[ParseResult]) -> list[ParseResult]:
    texts = [(result, result.derived.text) for result in results if result.derived]
    for result, text in texts:
        result.signature = sign(text)
    for result, text in texts:
        result.fingerprint = content_fingerprint(text)
    return results


def _is_news(sitemap: Sitemap) -> bool:
    fresh_since = time.time() - _NEWS_AGE
    entries = sitemap.entries
    return 0 < len(entries) <= _NEWS_ENTRIES and any(e.title and (e.modified or 0) > fresh_since for e in entries)
