"""Rich Text Format."""

from striprtf.striprtf import rtf_to_text

from warcmill.parse.documents.builder import TRUNCATED, Draft
from warcmill.parse.page import ParsedPage


def parse_rtf(body: bytes, content_type: str | None) -> ParsedPage:
    with Draft() as draft:
        if not body.rstrip(b"\0\r\n\t ").endswith(b"}"):
            draft.page.parse_error = TRUNCATED
        text = rtf_to_text(body.decode("cp1252", "replace"), errors="replace")
        # RTF spells a character beyond U+FFFF as two halves.
        draft.add(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    return draft.page
