"""Parses Word, PowerPoint, Excel and OpenDocument files, with a line for each paragraph and table row."""

import io
import posixpath
import warnings
import zipfile
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime, time
from typing import Any

from lxml import etree

from warcmill.parse.documents.builder import ENCRYPTED, TRUNCATED, Draft, Fault
from warcmill.parse.page import ParsedPage

MAX_UNPACKED = 100 << 20
MAX_PARTS = 10_000
ENTITIES = "entities: it has a DTD, whose entities are not expanded"
_PROLOGUE_BYTES = 1024
_CHUNK_BYTES = 1 << 16
_OLE = b"\xd0\xcf\x11\xe0"
_ENCRYPTED_OLE = "EncryptedPackage".encode("utf-16-le")
# zipfile unpacks the others without a bound.
_BOUNDED_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_HAS_PASSWORD = 0x1
_PICTURE_FOLDERS = ("word/media/", "ppt/media/", "xl/media/", "Pictures/")


class Package:
    """The ZIP file of XML parts that every modern office format is, checked against size limits and entities."""

    def __init__(self, body: bytes) -> None:
        if body.startswith(_OLE) and _ENCRYPTED_OLE in body:
            raise Fault(ENCRYPTED)
        if body.startswith(b"PK\x03\x04") and not zipfile.is_zipfile(io.BytesIO(body)):
            raise Fault(TRUNCATED)
        self._zip = zipfile.ZipFile(io.BytesIO(body))
        self._names = set(self._zip.namelist())
        self._room = MAX_UNPACKED
        self._check([part for part in self._zip.infolist() if not part.filename.startswith(_PICTURE_FOLDERS)])

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def read(self, name: str, target: Any = None) -> Any:
        """The part's root element, or else its tags and text go to `target`, which is one of lxml's."""
        parser = etree.XMLParser(target=target, resolve_entities=False, no_network=True)
        with self._zip.open(name) as part:
            while chunk := part.read(_CHUNK_BYTES):
                # A list of slides can name one part any number of times.
                self._room -= len(chunk)
                _check_size(MAX_UNPACKED - self._room)
                parser.feed(chunk)
        return parser.close()

    def related(self, name: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and name of each part that this one refers to. The package itself is named ""."""
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        related = {}
        for relation in self.read(listing) if listing in self else ():
            target = posixpath.normpath(posixpath.join("/", folder, relation.get("Target", ""))).lstrip("/")
            if target in self:
                related[relation.get("Id")] = relation.get("Type", "").rpartition("/")[2], target
        return related

    def _check(self, parts: list[zipfile.ZipInfo]) -> None:
        """zipfile reads no more of a part than its declared size, so a false one gains nothing."""
        if len(parts) > MAX_PARTS:
            raise Fault(f"too large: it has more than {MAX_PARTS:,} parts")
        _check_size(sum(part.file_size for part in parts))
        if any(part.compress_type not in _BOUNDED_METHODS for part in self._zip.infolist()):
            raise Fault("damaged: it is compressed in a way that no office format allows")
        for part in parts:
            if part.flag_bits & _HAS_PASSWORD:
                raise Fault(ENCRYPTED)
            with self._zip.open(part) as stream:
                if part.filename.endswith((".xml", ".rels")) and b"<!ENTITY" in stream.read(_PROLOGUE_BYTES):
                    raise Fault(ENTITIES)


def _check_size(unpacked: int) -> None:
    if unpacked > MAX_UNPACKED:
        raise Fault(f"too large: it unpacks to more than {MAX_UNPACKED >> 20} MiB")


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
    """Parses a Word document, with its footnotes and endnotes."""
    with Draft() as draft:
        package = Package(body)
        main = _main_part(package, draft)
        for part in main, *_of_kinds(package.related(main).values(), "footnotes", "endnotes"):
            package.read(part, _Paragraphs(draft, "t"))
    return draft.page


def parse_pptx(body: bytes, content_type: str | None) -> ParsedPage:
    """Parses a PowerPoint presentation, with its notes."""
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
    """Parses an Excel workbook."""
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
    """Parses an OpenDocument text, presentation or spreadsheet."""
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
