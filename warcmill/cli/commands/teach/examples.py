"""Reads the pages and values that `teach` is given, and finishes and saves its rules."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from warcmill.cli.page_arguments import NO_URL, is_file, seed_of, url_of
from warcmill.config.settings import Settings
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError, WarcmillError
from warcmill.fetch.single_page import SinglePage, fetch_pages, html_of, load_page
from warcmill.items.proposal import propose, siblings
from warcmill.items.rules import Rule, url_patterns, with_rule
from warcmill.items.rules.model import free_rule_name
from warcmill.items.teach import Value
from warcmill.items.teach.learning import MAX_EXAMPLES
from warcmill.reports.items.teaching import ArchivedPages, Html, field_named
from warcmill.storage import open_store
from warcmill.urls import host_of

_VALUE = re.compile(r"([^\s=/.:][^=/.:]*)(?::([a-z-]+))?=(.*)", re.DOTALL)


def split_words(words: Sequence[str]) -> list[tuple[str, list[Value]]]:
    """Group the arguments into pages, each with the values that follow it."""
    pages: list[tuple[str, list[Value]]] = []
    for word in words:
        if value := _VALUE.fullmatch(word):
            if not pages:
                raise UsageError(f"{word[:80]} comes before any page. Write `warcmill teach URL NAME=VALUE...`.")
            pages[-1][1].append(Value(field_named(value[1]), value[3], value[2]))
        elif pages and not re.search(r"/|\.[a-z]{2}|\w:\d+$", word) and not is_file(word):
            raise UsageError(
                f'{word[:80]!r} is no page and no NAME=VALUE. Quote a value with spaces: name="Blue kettle".'
            )
        else:
            pages.append((word, []))
    if len(pages) > MAX_EXAMPLES:
        raise UsageError(f"That is over {MAX_EXAMPLES} pages. Teach a few at a time.")
    return pages


def read_pages(sources: Sequence[str], origins: Sequence[str], settings: Settings, crawl: Crawl | None) -> list[Html]:
    """Load each page from its file, the archive or the web. `origins` are the URLs of the files."""
    files = [source for source in sources if is_file(source)]
    if origins and not (files and len(origins) in (1, len(files))):
        raise UsageError("--url says where a saved file came from. Give it once for each file, or once for all.")
    file_urls = ([url_of(origin) for origin in origins] or [NO_URL]) * len(files)
    pages = {file: _html(load_page(settings, Path(file), url)) for file, url in zip(files, file_urls, strict=False)}
    urls = {source: url_of(source) for source in sources if source not in pages}
    opted_out = frozenset(optouts.hosts(crawl.store) if crawl else ())
    if crawl:
        archive = ArchivedPages(crawl)
        pages |= {source: page for source, url in urls.items() if (page := _archived(archive, source, url))}
        for source, url in urls.items():
            if source not in pages and optouts.covering(opted_out, host_of(url)):
                raise WarcmillError(f"{url} is not in the archive, and its site has opted out of this crawl.")
    missing = [source for source in urls if source not in pages]
    fetched = fetch_pages(settings, list(map(seed_of, missing)), opted_out)
    pages |= zip(missing, map(_html, fetched), strict=True)
    return [pages[source] for source in sources]


def _archived(archive: ArchivedPages, source: str, url: str) -> Html | None:
    """Find a page in the archive. A URL typed without a scheme may have been crawled by either."""
    return archive.get(url) or (
        None if source.lower().startswith("https:") else archive.get(f"http:{url.partition(':')[2]}")
    )


def _html(page: SinglePage) -> Html:
    url = page.response.url
    if page.block:
        raise WarcmillError(f"{url} is blocked ({page.block}). Save the page from a browser, and teach from the file.")
    if page.status and page.status >= 400:
        raise WarcmillError(f"{url} answered {page.status}. Teach on a page that can be read, or on a saved copy.")
    if not (html := html_of(page.response)):
        raise UsageError(f"{url} is {page.response.mime}, or empty. Rules read HTML pages.")
    return Html(url, html)


def propose_rules(
    pages: list[Html], archive: ArchivedPages | None, known: list[Rule], listing: bool | None
) -> list[Rule]:
    """Propose rules without example values. None replaces a known rule, and none is added twice."""
    alike = siblings(pages[0], archive.neighbours(pages[0].url)) if archive and len(pages) == 1 else pages
    if not (rules := [rule for rule in propose(alike) if listing in (None, bool(rule.each))]):
        raise UsageError('No such fields were found. Name some, as in name="Blue kettle".')
    same = {(rule.urls, rule.fields, rule.each): rule for rule in known}
    renamed = (replace(rule, name=free_rule_name(rule.name, known)) for rule in rules)
    return [same.get((rule.urls, rule.fields, rule.each), rule) for rule in renamed]


def with_patterns(rule: Rule, patterns: list[str]) -> Rule:
    """Set the URL patterns of a rule. One learnt from a file of unknown origin applies to any page."""
    for pattern in patterns:
        if fault := url_patterns.fault_in(pattern):
            raise UsageError(f"--pattern {pattern!r} {fault}. Write one such as shop.example/product/*.")
    urls = patterns or ["*" if url.startswith(host_of(NO_URL)) else url for url in rule.urls]
    return replace(rule, urls=tuple(urls))


def add_to_file(path: Path, text: str, rules: Sequence[Rule]) -> None:
    """Add rules to the file whose content is `text`, and replace it atomically."""
    for rule in rules:
        text = with_rule(text, str(path), rule)
    target = path.resolve()
    open_store(str(target.parent)).write(target.name, text.encode())
