"""The ZIP file of XML parts that every modern office format is, opened with care."""

import io
import posixpath
import zipfile
from typing import Any

from lxml import etree

from warcmill.parse.documents.builder import ENCRYPTED, TRUNCATED, Fault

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
