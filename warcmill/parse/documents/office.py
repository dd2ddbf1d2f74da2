"""The text of Word, PowerPoint, Excel and OpenDocument files: a line for each paragraph and each row of a table."""

import io
import warnings
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime, time

from warcmill.parse.documents.builder import ENCRYPTED, Draft, Fault
from warcmill.parse.documents.package import ENTITIES, Package
from warcmill.parse.page import ParsedPage

_TITLE = ".//{http://purl.org/dc/elements/1.1/}title"
_ODF_MANIFEST = "META-INF/manifest.xml"

# By local name. Word, PowerPoint and OpenDocument use none of them in senses that clash.
_LINES = frozenset(("p", "h", "br", "cr", "line-break"))
_CELLS = frozenset(("tc", "table-cell"))
_ROWS = frozenset(("tr", "table-row"))
_SPACES = frozenset(("tab", "ptab", "s", "note"))
# Second copies for old readers, deleted text, comments, and the labels of notes and pictures.
_LEFT_OUT = frozenset(
    ("Fallback", "del", "moveFrom", "tracked-changes", "annotation", "note-citation", "desc", "title")
)


def parse_docx(body: bytes, content_type: str | None) -> ParsedPage:
    with Draft() as draft:
        package = Package(body)
        main = _main_part(package, draft)
        for part in main, *_of_kinds(package.related(main).values(), "footnotes", "endnotes"):
            package.read(part, _Paragraphs(draft, "t"))
    return draft.page


def parse_pptx(body: bytes, content_type: str | None) -> ParsedPage:
    with Draft() as draft:
        package = Package(body)
        main = _main_part(package, draft)
        related = package.related(main)
        for listed in package.read(main).iterfind("{*}sldIdLst/{*}sldId"):
            for slide in (related[value][1] for name, value in listed.items() if name.endswith("}id")):
                for part in slide, *_of_kinds(package.related(slide).values(), "notesSlide"):
                    package.read(part, _Paragraphs(draft, "t"))
    return draft.page


def parse_xlsx(body: bytes, content_type: str | None) -> ParsedPage:
    from openpyxl import load_workbook

    with Draft() as draft, warnings.catch_warnings(action="ignore"):
        _main_part(Package(body), draft)
        with closing(load_workbook(io.BytesIO(body), read_only=True, data_only=True, keep_links=False)) as book:
            for sheet in book.worksheets:
                draft.add(f"{sheet.title}\n")
                sheet.reset_dimensions()  # A sheet may claim a size far from its own.
                for row in sheet.iter_rows(values_only=True):
                    draft.add(" ".join(_shown(value) for value in row if value is not None) + "\n")
    return draft.page


def parse_open_document(body: bytes, content_type: str | None) -> ParsedPage:
    with Draft() as draft:
        package = Package(body)
        if _ODF_MANIFEST in package and package.read(_ODF_MANIFEST).find(".//{*}encryption-data") is not None:
            raise Fault(ENCRYPTED)
        if "meta.xml" in package:
            draft.page.title = package.read("meta.xml").findtext(_TITLE, "")
        package.read("content.xml", _Paragraphs(draft, "p", "h"))
    return draft.page


def _main_part(package: Package, draft: Draft) -> str:
    """Notes the title on the way."""
    parts = dict(package.related("").values())
    if "officeDocument" not in parts:
        raise Fault("damaged: it holds no document")
    if "core-properties" in parts:
        draft.page.title = package.read(parts["core-properties"]).findtext(_TITLE, "")
    return parts["officeDocument"]


def _of_kinds(related: Iterable[tuple[str, str]], *kinds: str) -> list[str]:
    return [name for kind, name in related if kind in kinds]


def _shown(value: object) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return f"{value:.15g}" if isinstance(value, float) else str(value)


class _Paragraphs:
    """A target for lxml, so that no tree is built. Only what stands inside the `holders` is text."""

    def __init__(self, draft: Draft, *holders: str) -> None:
        self._add = draft.add
        self._holders = holders
        self._in_holders = self._in_cells = self._in_left_out = 0

    def doctype(self, *declaration: object) -> None:
        """libxml2 expands entities for a target whatever it is told, up to a limit of its own."""
        raise Fault(ENTITIES)

    def start(self, tag: str, attributes: object) -> None:
        self._cross(tag.rpartition("}")[2], 1)

    def end(self, tag: str) -> None:
        self._cross(tag.rpartition("}")[2], -1)

    def data(self, text: str) -> None:
        if self._in_holders and not self._in_left_out:
            self._add(text.replace("\n", " "))

    def close(self) -> None:
        pass

    def _cross(self, name: str, step: int) -> None:
        if name in self._holders:
            self._in_holders += step
        if name in _LEFT_OUT:
            self._in_left_out += step
        elif self._in_left_out:
            return
        elif name in _CELLS:
            self._in_cells += step
        elif name in _ROWS or (name in _LINES and not self._in_cells):
            self._add("\n")
        elif name in _SPACES or name in _LINES:
            self._add(" ")
        elif name == "noBreakHyphen" and step > 0:
            self._add("-")
