"""Plain text, in whatever charset it comes."""

from warcmill.parse.charset import decode
from warcmill.parse.documents.builder import Draft, Fault
from warcmill.parse.page import ParsedPage
from warcmill.parse.sniff import is_binary

_SAMPLE_BYTES = 4096


def parse_plain(body: bytes, content_type: str | None) -> ParsedPage:
    utf8, charset, _ = decode(body, content_type, is_markup=False)
    with Draft(charset) as draft:
        # Many servers call every file of an unknown type text/plain.
        if is_binary(utf8[:_SAMPLE_BYTES]):
            raise Fault("no text: it is binary data")
        draft.add(utf8.decode(errors="replace"))
    return draft.page
