"""A PDF's text and links, by PDFium. It is built without JavaScript, and nothing is drawn."""

import ctypes
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import pypdfium2 as pdfium
from pypdfium2 import raw

from warcmill.parse.documents.builder import ENCRYPTED, TRUNCATED, Draft, Fault
from warcmill.parse.html.metadata import MAX_TEXT
from warcmill.parse.html.text import one_line
from warcmill.parse.page import ParsedPage

MAX_PAGES = 2000
MAX_LINKS = 10_000
_TAIL_BYTES = 2048
# PDFium joins a word that a line's end divides, and leaves one of these where the hyphen was.
_WITHOUT_HYPHENS = str.maketrans("", "", "\x02\ufffe\xad")
_LIGATURES = str.maketrans(dict(zip("ﬀﬁﬂﬃﬄﬅﬆ", ("ff", "fi", "fl", "ffi", "ffl", "st", "st"), strict=True)))
_PLAIN = _WITHOUT_HYPHENS | _LIGATURES


def parse_pdf(body: bytes, content_type: str | None) -> ParsedPage:
    """Parses a PDF's title, text and links."""
    with Draft() as draft:
        if body.lstrip().startswith(b"%PDF-") and b"%%EOF" not in body.rstrip(b"\0\r\n ")[-_TAIL_BYTES:]:
            draft.page.parse_error = TRUNCATED
        with closing(_open(body)) as document:
            _read(document, draft)
    if not draft.page.text and not draft.page.parse_error:
        draft.page.parse_error = "no text: its pages are pictures, or empty"
    return draft.page


def _open(body: bytes) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(body)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Fault(ENCRYPTED) from None
        raise


def _read(document: pdfium.PdfDocument, draft: Draft) -> None:
    page = draft.page
    page.title = _title(document)
    for number in range(min(len(document), MAX_PAGES)):
        try:
            with closing(document[number]) as sheet, closing(sheet.get_textpage()) as text:
                draft.add(text.get_text_range().translate(_PLAIN) + "\n")
                page.links += islice(_links(document, sheet, text), MAX_LINKS - len(page.links))
        except pdfium.PdfiumError:
            page.parse_error = page.parse_error or f"damaged: page {number + 1} cannot be read"
    if len(document) > MAX_PAGES:
        raise Fault(f"too long: only the first {MAX_PAGES:,} of {len(document):,} pages were read")


def _title(document: pdfium.PdfDocument) -> str:
    try:
        return document.get_metadata_value("Title")
    except UnicodeDecodeError:
        return ""


def _links(
    document: pdfium.PdfDocument, sheet: pdfium.PdfPage, text: pdfium.PdfTextPage
) -> Iterator[tuple[str, str, bool]]:
    position, link, box = ctypes.c_int(0), raw.FPDF_LINK(), raw.FS_RECTF()
    while raw.FPDFLink_Enumerate(sheet, position, ctypes.byref(link)):
        action = raw.FPDFLink_GetAction(link)
        if not action or raw.FPDFAction_GetType(action) != raw.PDFACTION_URI:
            continue
        uri = ctypes.create_string_buffer(raw.FPDFAction_GetURIPath(document, action, None, 0))
        raw.FPDFAction_GetURIPath(document, action, uri, len(uri))
        anchor = ""
        if raw.FPDFLink_GetAnnotRect(link, box):
            anchor = text.get_text_bounded(box.left, min(box.bottom, box.top), box.right, max(box.bottom, box.top))
        if uri.value:
            yield uri.value.decode(errors="replace"), one_line(anchor.translate(_PLAIN))[:MAX_TEXT], False
