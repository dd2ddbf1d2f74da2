"""A capture as users' code gets it."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from email.message import Message
from functools import cached_property
from typing import TYPE_CHECKING, Any

import orjson

from warcmill.parse import ParsedPage, is_html, parse_html, sniff_type
from warcmill.parse.documents import NEEDS_EXTRA, is_document
from warcmill.parse.documents.isolated import read_document
from warcmill.parse.html.tree import markup_of, parse_tree

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

    from warcmill.parse.content import Content


@dataclass(frozen=True)
class Record:
    """One capture from a WARC, WAT or WET file. What is worked out from the body costs nothing until it is used."""

    url: str
    status: int | None
    """None in WAT and WET."""
    headers: Message = field(repr=False)
    """The HTTP headers: `headers["server"]` in any case, None if absent, and `get_all`. Empty in WAT and WET."""
    warc_headers: Message = field(repr=False)
    body: bytes = field(repr=False)
    file: str

    @property
    def time(self) -> datetime:
        return datetime.fromisoformat(self.warc_headers["WARC-Date"])

    @cached_property
    def mime(self) -> str:
        """The media type, as found from the body."""
        if self.status is None:
            return self.warc_headers.get_content_type()
        return self.warc_headers["WARC-Identified-Payload-Type"] or sniff_type(self.content_type, self.body)

    @property
    def content_type(self) -> str | None:
        return (self.warc_headers if self.status is None else self.headers)["Content-Type"]

    @property
    def is_html(self) -> bool:
        return is_html(self.mime)

    @cached_property
    def html(self) -> str:
        """The markup, decoded as a browser would. Empty if the body is not HTML."""
        return self._decoded() if self.is_html else ""

    @cached_property
    def soup(self) -> "BeautifulSoup":
        """BeautifulSoup over html5lib. It is about twenty times slower than `text`."""
        from bs4 import BeautifulSoup, XMLParsedAsHTMLWarning

        # XHTML is read as a browser reads it, which the user cannot change and need not be warned of.
        with warnings.catch_warnings(action="ignore", category=XMLParsedAsHTMLWarning):
            return BeautifulSoup(self.html, "html5lib")

    @property
    def title(self) -> str:
        return self._page.title

    @cached_property
    def text(self) -> str:
        """All the visible text of a page, PDF or office file, as in WET; the body of any other text; and else empty."""
        return self._decoded() if self.mime.startswith("text/") and not self.is_html else self._page.text

    @property
    def main_text(self) -> str:
        """`text` without a page's menus, adverts and the like."""
        return self._content.text if self.is_html else self.text

    @cached_property
    def markdown(self) -> str:
        """A page's headline and main text as Markdown. For anything else it is `text`."""
        return self._content.markdown() if self.is_html else self.text

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        """The products, articles and businesses that are found with no set-up."""
        from warcmill.items.extract import items_of

        return items_of(self.html, self.url) if self.is_html else []

    @cached_property
    def json(self) -> Any:
        """The body as JSON, which is what a WAT record holds."""
        return orjson.loads(self.body)

    def __getstate__(self) -> dict[str, Any]:
        """A record is often pickled, and a tree is quicker to build again."""
        return {name: value for name, value in vars(self).items() if name != "_content"}

    @cached_property
    def _content(self) -> "Content":
        from warcmill.parse.content import read_content  # Slow to import, and extract never needs it.

        return read_content(parse_tree(self.html), self.url)

    @cached_property
    def _page(self) -> ParsedPage:
        if self.is_html:
            return parse_html(self.body, self.content_type)
        if self.mime.startswith("text/") or not is_document(self.mime):
            return ParsedPage()
        page = read_document(self.mime, self.body, self.content_type)
        if page.parse_error == NEEDS_EXTRA:
            warnings.warn(f"Records of type {self.mime} give no text, as they have {NEEDS_EXTRA}", stacklevel=1)
        return page

    def _decoded(self) -> str:
        if self.status is None:
            return self.body.decode(errors="replace")
        return markup_of(self.body, self.content_type)


def as_message(fields: Iterable[tuple[str, str]]) -> Message:
    """Headers as a `Record` has them."""
    message = Message()
    for name, value in fields:
        message.set_raw(name, value)
    return message
