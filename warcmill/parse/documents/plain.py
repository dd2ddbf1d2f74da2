"""Parsers for plain text, in any charset, and for Rich Text Format."""

from warcmill.parse.charset import decode
from warcmill.parse.documents.builder import TRUNCATED, Draft, Fault
from warcmill.parse.page import ParsedPage
from warcmill.parse.sniff import is_binary

_SAMPLE_BYTES = 4096


def parse_plain(body: bytes, content_type: str | None) -> ParsedPage:
    """Parses plain text, refusing binary data."""
    text, charset, _ = decode(body, content_type, is_markup=False)
    with Draft(charset) as draft:
        # Many servers call every file of an unknown type text/plain.
        if is_binary(text[:_SAMPLE_BYTES].encode()[:_SAMPLE_BYTES]):
            raise Fault("no text: it is binary data")
        draft.add(text)
    return draft.page


def parse_rtf(body: bytes, content_type: str | None) -> ParsedPage:
    """Parses Rich Text Format."""
    from striprtf.striprtf import rtf_to_text  # It is optional, and plain text does not need it.

    with Draft() as draft:
        if not body.rstrip(b"\0\r\n\t ").endswith(b"}"):
            draft.page.parse_error = TRUNCATED
        text = rtf_to_text(body.decode("cp1252", "replace"), errors="replace")
        # RTF spells a character beyond U+FFFF as two halves.
        draft.add(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return draft.page
