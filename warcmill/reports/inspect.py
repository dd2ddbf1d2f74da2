"""All that a crawl, export and extract would make of one page, for `warcmill inspect`."""

from pathlib import Path
from typing import Any

from warcmill.config import url_policy
from warcmill.config.settings import Settings
from warcmill.crawldb.crawl import Crawl
from warcmill.fetch.parsing.page_parser import PageParser, ParseResult, Response, with_languages
from warcmill.fetch.parsing.parser_process import parser_settings
from warcmill.fetch.single_page import SinglePage, html_of
from warcmill.items.extract import items_of
from warcmill.parse import ParsedPage, is_html
from warcmill.parse.content import read_content
from warcmill.parse.documents import is_document
from warcmill.parse.documents.isolated import read_document
from warcmill.parse.html.licence import licence_in
from warcmill.parse.html.tree import markup_of, parse_tree
from warcmill.parse.main_text import check_thorough, cross_checked
from warcmill.records import LinkKind, UrlKind
from warcmill.textfiles import read_text_file
from warcmill.urls import UrlRules

_TARGETS: dict[str, str] = {kind.value: kind.value for kind in UrlKind}


def describe(
    settings: Settings, single: SinglePage, *, thorough: bool = False, crawl: Crawl | None = None
) -> dict[str, Any]:
    """Parse and describe a page. A `crawl` has copies of the files that its settings name, which may be gone."""
    response = single.response
    if crawl:
        rules, model = crawl.url_rules(), crawl.focus_model
    else:
        rules = url_policy.url_rules(settings)
        model = settings.focus.model and read_text_file(Path(settings.focus.model), "focus model")
    parser = PageParser(parser_settings(settings, model))
    parsed = _parse(settings, parser, response)
    result = parser.result_of(response, parsed) if parsed else parser.read(response)
    return {
        "url": response.url,
        "status": single.status,
        "block": single.block,
        "redirects": list(single.redirects),
        "mime": response.mime,
        "bytes": len(response.body),
        "truncated": single.truncated,
        "rendering": single.rendering,
        "excluded_by": rules.check(response.key),
        **_content(parsed or ParsedPage(), result),
        **_for_a_corpus(response, parsed, thorough),
        "items": _items(response),
        "links": _links(result, rules),
    }


def _parse(settings: Settings, parser: PageParser, response: Response) -> ParsedPage | None:
    """Parse a page or document. A sitemap or feed gives None, even one in plain text."""
    parse, mime = settings.parse, response.mime
    if not (parse.documents and is_document(mime)) or mime in parse.plugins:
        return parser.parse(response)
    if mime == "text/plain" and parser.read(response).kind:
        return None
    return with_languages(read_document(mime, response.body, response.content_type, parse.timeout))


def _content(page: ParsedPage, result: ParseResult) -> dict[str, Any]:
    """Everything that is taken from the body, but for its links."""
    return {
        "title": page.title,
        "charset": result.charset,
        "language": page.languages[0].code if page.languages else None,
        "languages": [language.code for language in page.languages],
        "canonical": result.canonical,
        "signals": result.signals.split("; ") if result.signals else [],
        "topic": result.topic,
        "meta": dict(reversed(page.metas)),  # the first of a name counts
        "text": page.text,
        "parse_error": result.error,
    }


def _for_a_corpus(response: Response, page: ParsedPage | None, thorough: bool) -> dict[str, Any]:
    """What export would make of the page. The crawl itself does not spend time on it."""
    if not is_html(response.mime):
        text = page.text if page else ""
        return {"main_text": text, "markdown": text} | dict.fromkeys(("page_type", "author", "published", "licence"))
    tree = parse_tree(markup := markup_of(response.body, response.content_type))
    content, licence = read_content(tree, response.url), licence_in(tree)
    if thorough:
        check_thorough()
    return {
        "main_text": cross_checked(content.text, markup) if thorough else content.text,
        "markdown": content.markdown(),
        "page_type": content.page_type,
        "author": content.author,
        "published": content.date,
        "licence": licence.id if licence else None,
    }


def _items(response: Response) -> list[dict[str, Any]]:
    return items_of(html, response.url) if (html := html_of(response)) else []


def _links(result: ParseResult, rules: UrlRules) -> list[dict[str, Any]]:
    kinds = result.links.kinds
    return [
        {
            "url": url,
            "anchor": anchor,
            "kind": kinds.get(url, LinkKind.LINK.value),
            "excluded_by": rules.check(url, _TARGETS.get(kinds.get(url, ""))),
        }
        for url, anchor in result.links.anchors.items()
    ]
