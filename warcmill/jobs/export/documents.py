"""Makes a document of one captured page, or finds the reason to drop it."""

from functools import cache
from hashlib import sha256
from typing import NamedTuple

from warcmill.archive.record import Record
from warcmill.config.plugins import load_plugin
from warcmill.config.settings import Settings
from warcmill.jobs.export.language_share import language_share
from warcmill.jobs.export.pii import mask_pii
from warcmill.jobs.export.selection import Selection, split_signals
from warcmill.jobs.output import Row
from warcmill.parse import ParsedPage
from warcmill.parse.blocks import block_of
from warcmill.parse.content import Content, Section, read_content
from warcmill.parse.documents import NEEDS_EXTRA, is_document
from warcmill.parse.documents.isolated import read_document
from warcmill.parse.html.licence import Licence, licence_in
from warcmill.parse.html.metadata import head_of
from warcmill.parse.html.text import PageText
from warcmill.parse.html.tree import markup_of, parse_tree, root_of
from warcmill.parse.language import identify_languages
from warcmill.parse.main_text import cross_checked
from warcmill.parse.quality import broken_rule, can_judge, measure
from warcmill.parse.robots import page_directives
from warcmill.records import Exchange


class _Page(NamedTuple):
    """What is read of a capture."""

    parsed: ParsedPage  # with the plain form of the text that is to be exported
    licence: Licence | None = None
    content: Content | None = None  # if that text is the main content of HTML, and so has a structure
    page_type: str | None = None
    author: str | None = None
    published: str | None = None


def document_id(url: str) -> str:
    """The same for a page in every export of every crawl."""
    return sha256(url.encode()).hexdigest()[:32]


def document_of(row: Row, record: Record, settings: Settings, selection: Selection) -> Row | str:
    """The document of a row of the urls table, or the reason to drop it.

    Beside its columns, a document has `plain_text` for finding duplicates, and `sections` for cutting chunks.
    """
    response = Exchange(row["url"], "", 0, 0, status=200, headers=record.headers.items(), body=record.body)
    if settings.site(row["host"]).detect_blocks and block_of(response):
        return "blocked"
    read = _read(row, record, settings, selection)
    page, licence = read.parsed, read.licence
    if page.parse_error and not page.text:
        return "no_reader" if page.parse_error == NEEDS_EXTRA else "unreadable"
    # The CrawlDB has no signals for a page that the crawl's parser gave up on.
    signals = row["signals"] or "; ".join(page_directives(settings.agent, record.headers.items(), page.metas).labels())
    if reason := selection.signal_drop_reason(signals):
        return reason
    if selection.licensed and not licence:
        return "unlicensed"
    if len(page.text) < selection.min_length:
        return "too_short"
    share = language_share(page.text, row["language"])
    if (share or 0) < selection.min_language_share:
        return "mixed_language"
    quality = _quality(page.text.rstrip("\n"), row["language"], selection)
    if isinstance(quality, str):
        return quality
    return {
        **_of_capture(row, record),
        **_texts(row, read, selection),
        "page_type": read.page_type,
        "published": read.published,
        "language_share": share,
        "licence": licence and licence.id,
        "licence_url": licence and licence.url,
        "signals": split_signals(signals),
        **quality,
    }


def _read(row: Row, record: Record, settings: Settings, selection: Selection) -> _Page:
    if plugin := settings.parse.plugins.get(row["mime"]):
        return _Page(load_plugin(plugin)(record.body, record.content_type))
    if is_document(row["mime"]):
        return _Page(read_document(row["mime"], record.body, record.content_type, settings.parse.timeout))
    tree = parse_tree(markup := markup_of(record.body, record.content_type))
    page, licence, content = head_of(root_of(tree)), licence_in(tree), read_content(tree, row["url"])
    # Before PageText, which changes the tree.
    about = content.page_type, content.author, content.date
    if selection.text == "full":
        page.text = PageText(root_of(tree)).whole(page.title)[0]
        return _Page(page, licence, None, *about)
    page.text = cross_checked(content.text, markup) if selection.text == "thorough" else content.text
    return _Page(page, licence, content if page.text == content.text else None, *about)


def _quality(text: str, language: str | None, selection: Selection) -> Row | str:
    """The columns of quality, if they are wanted, or the reason why the preset drops the text."""
    if not (selection.quality or selection.quality_signals):
        return {}
    signals, passed = measure(text), None
    # A page that the crawl did not parse has no language yet, and must not be taken for English.
    if selection.quality and can_judge(language or next((one.code for one in identify_languages(text.encode())), None)):
        if rule := broken_rule(selection.quality, signals):
            return rule.reason
        passed = selection.quality
    values = {name: round(value, 4) if isinstance(value, float) else value for name, value in signals._asdict().items()}
    return {"quality": passed, **values}


def _texts(row: Row, page: _Page, selection: Selection) -> Row:
    """All that is taken from the page's own words."""

    @cache
    def masked(text: str) -> str:
        return mask_pii(text, row["host"], row["language"]) if selection.mask_pii else text

    plain_text, is_markdown = page.parsed.text.rstrip("\n"), selection.text == "markdown"
    text = page.content.markdown(selection.links) if page.content and is_markdown else plain_text
    sections = []
    if selection.chunk:
        sections = page.content.sections(is_markdown, selection.links) if page.content else [Section((), None, [text])]
    return {
        "text": masked(text),
        "plain_text": plain_text,
        "sections": [
            {"headings": list(map(masked, headings)), "anchor": anchor, "blocks": list(map(masked, blocks))}
            for headings, anchor, blocks in sections
        ],
        "content_hash": sha256(masked(text).encode()).hexdigest(),
        "title": masked(page.parsed.title) or None,
        "author": page.author and masked(page.author),
    }


def _of_capture(row: Row, record: Record) -> Row:
    return {
        "id": record.warc_headers["WARC-Record-ID"],
        "document_id": document_id(row["url"]),
        "url": row["url"],
        "date": record.warc_headers["WARC-Date"],
        "last_seen": f"{row['last_fetch']:%Y-%m-%dT%H:%M:%SZ}",
        "domain": row["domain"],
        "language": row["language"],
        "topic": row["topic"] and round(row["topic"], 4),
        "duplicate_cluster": row["duplicate_of"] or row["url"],
        "duplicate_kind": row["duplicate_kind"],
        "truncated": record.warc_headers["WARC-Truncated"],
        "warc_filename": row["capture_file"],
        "warc_record_offset": row["capture_offset"],
        "warc_record_length": row["capture_length"],
    }
