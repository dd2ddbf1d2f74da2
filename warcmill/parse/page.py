"""The result of parsing a body, and the form of a parser."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol


class Language(NamedTuple):
    """One language of a page's text."""

    code: str  # ISO 639-3
    short_code: str = ""  # ISO 639-1, where there is one
    name: str = ""
    share: float = 1.0  # of the sampled text
    confidence: float = 1.0


@dataclass(slots=True, kw_only=True)
class ParsedPage:
    """The text, links and metadata that a parser found in a body."""

    charset: str = "UTF-8"  # its name in the WHATWG Encoding Standard
    codec: str = "utf-8"  # the Python codec in which the queries of its links are encoded
    title: str = ""
    text: str = ""  # the body of its WET record, title first
    base: str | None = None
    links: list[tuple[str, str, bool]] = field(default_factory=list)  # href as written, anchor text, rel=nofollow
    refresh: str | None = None
    canonical: str | None = None
    next_page: str | None = None  # the first href with rel=next
    feeds: list[str] = field(default_factory=list)
    metas: list[tuple[str, str]] = field(default_factory=list)  # lower-case name, content
    languages: list[Language] = field(default_factory=list)  # the largest share first
    html_metadata: dict[str, Any] = field(default_factory=dict)  # HTML-Metadata in its WAT record
    parse_error: str | None = None  # why some or all of a document's text is missing


class Parser(Protocol):
    """A function that parses a body. A plug-in's parser has this form too."""

    def __call__(self, body: bytes, content_type: str | None) -> ParsedPage: ...
