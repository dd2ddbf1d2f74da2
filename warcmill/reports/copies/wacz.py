"""A crawl's captures as one WACZ 1.1.1 file, which ReplayWeb.page opens."""

import hashlib
import json
import time
import zipfile
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from warcmill import __version__
from warcmill.archive.index.cdxj import FIELDS, REVISIT, format_line
from warcmill.archive.index.surt import surt_key
from warcmill.archive.lookup.query import timestamp_of
from warcmill.archive.stored import stored_members
from warcmill.archive.warc_record import ERASED, digest_label
from warcmill.config.url_policy import normaliser
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.parquet import iso_time
from warcmill.errors import UsageError
from warcmill.parse import is_html
from warcmill.reports.copies.choice import Choice, Filters
from warcmill.reports.tables import connect, reporting_damage, rows
from warcmill.storage import Store
from warcmill.storage.whole_file import WholeFile

Row = dict[str, Any]

_CAPTURES = """
    SELECT url, started, status, mime, declared_mime, digest, capture_file, capture_offset, title, is_page
    FROM requests LEFT JOIN (
        SELECT DISTINCT ON (capture_file, capture_offset) capture_file, capture_offset, title, o.kind IS NULL AS is_page
        FROM outcomes o JOIN pages USING (url, time)
    ) USING (capture_file, capture_offset)
    WHERE capture_file NOT NULL AND block IS NULL AND purpose IN ('page', 'render')
    ORDER BY capture_file, capture_offset
"""


def write_wacz(crawl: Crawl, filters: Filters, file: WholeFile) -> Row:
    """Writes every capture of the chosen URLs. The records are copied as they are."""
    normalise = normaliser(crawl.settings).normalise
    with reporting_damage(), connect(crawl, ["urls", "links", "requests", "outcomes", "pages"]) as connection:
        choice = Choice(connection, filters)
        captures = [row for row in rows(connection, _CAPTURES) if choice.has(normalise(row["url"]))]
    if not captures:
        raise UsageError("No capture is left to export. `warcmill stats` shows what was crawled.")
    pages = [_page(row) for row in captures if row["is_page"] and is_html(row["mime"])]
    with file.writer() as sink, zipfile.ZipFile(sink, "w") as wacz:
        lines: list[bytes] = []
        resources = [
            _add(wacz, f"archive/{_name_of(key)}", _members(crawl.store, key, list(own), lines))
            for key, own in groupby(captures, lambda row: row["capture_file"])
        ]
        listed = [{"format": "json-pages-1.0", "id": "pages", "title": "All Pages"}, *pages]
        resources.append(_add(wacz, "indexes/index.cdxj", (line + b"\n" for line in sorted(lines))))
        resources.append(_add(wacz, "pages/pages.jsonl", (f"{json.dumps(page)}\n".encode() for page in listed)))
        package = {
            "profile": "data-package",
            "wacz_version": "1.1.1",
            "title": crawl.store.location.rstrip("/").rpartition("/")[2],
            "created": iso_time(time.time()),
            "software": f"warcmill {__version__}",
            "resources": resources,
        }
        described = _add(wacz, "datapackage.json", [json.dumps(package, indent=1).encode()])
        _add(
            wacz, "datapackage-digest.json", [json.dumps({name: described[name] for name in ("path", "hash")}).encode()]
        )
    return {"output": file.url, "captures": len(captures), "pages": len(pages), "withheld": choice.withheld_pages}


def _name_of(key: str) -> str:
    """The subsets' files share their names."""
    return "-".join(key.split("/")[-2:]).removeprefix("warc-")


def _page(row: Row) -> Row:
    name = hashlib.sha256(f"{row['capture_file']} {row['capture_offset']}".encode()).hexdigest()[:24]
    return {
        "id": name,
        "url": row["url"],
        "ts": f"{row['started']:%Y-%m-%dT%H:%M:%SZ}",
        "title": row["title"] or row["url"],
    }


def _add(wacz: zipfile.ZipFile, path: str, chunks: Iterable[bytes]) -> Row:
    """Returns its entry in datapackage.json. Nothing is deflated, since a reader asks for ranges."""
    digest, size = hashlib.sha256(), 0
    with wacz.open(zipfile.ZipInfo(path, time.gmtime()[:6]), "w", force_zip64=path.startswith("indexes/")) as sink:
        for chunk in chunks:
            sink.write(chunk)
            digest.update(chunk)
            size += len(chunk)
    return {
        "name": path.rpartition("/")[2].lower(),
        "path": path,
        "hash": f"sha256:{digest.hexdigest()}",
        "bytes": size,
    }


def _members(store: Store, key: str, captures: list[Row], lines: list[bytes]) -> Iterator[bytes]:
    """The warcinfo, and each capture with its request and metadata. Their index lines are added to `lines`."""
    wanted, written, is_kept = {row["capture_offset"]: row for row in captures}, 0, True
    for record, member in stored_members(store, key):
        if record.type == "request" or record.url == ERASED:
            is_kept = record.offset + record.length in wanted
        if row := wanted.get(record.offset):
            lines.append(_index_line(row, _name_of(key), written, record.length))
        if is_kept:
            yield member
            written += record.length


def _index_line(row: Row, file: str, offset: int, length: int) -> bytes:
    mime = REVISIT if row["mime"] == REVISIT else row["declared_mime"] or row["mime"] or "unk"
    # ReplayWeb.page takes the status from here, and would show nothing for a 304.
    fields = {
        "url": row["url"],
        "mime": mime,
        "status": "200" if mime == REVISIT else str(row["status"]),
        "filename": file,
    }
    fields |= {"digest": row["digest"] and digest_label(row["digest"]), "offset": str(offset), "length": str(length)}
    return format_line(surt_key(row["url"]), timestamp_of(row["started"]), map(fields.get, FIELDS))
