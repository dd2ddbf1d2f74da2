"""The files that a user's job reads: a crawl's own, or any on this machine, on S3 or on the web."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from warcmill.archive.index.layout import COLLECTIONS, table_folder
from warcmill.config.settings import Settings
from warcmill.errors import UsageError
from warcmill.jobs.run.web_file import WebFile, without_secrets
from warcmill.storage import NotFound, Store, open_store
from warcmill.textfiles import decode_text

_ON_THE_WEB = ("http://", "https://")
_DATA_FILE = re.compile(r"\.(?:warc|wat|wet)(?:\.gz)?$|\.parquet$")
_ROOT = re.compile(r"(.*)/(?:crawl-data|cc-index)/")
_MAX_PATHS_BYTES = 64 << 20


@dataclass(frozen=True)
class Source:
    root: str  # what the file names inside it are relative to, if it is a file of the columnar index
    location: str
    size: int | None = None

    @property
    def is_index(self) -> bool:
        return self.location.endswith(".parquet")


def open_file(settings: Settings, location: str) -> BinaryIO:
    if location.startswith(_ON_THE_WEB):
        return io.BufferedReader(WebFile(location, settings))
    folder, _, name = location.rpartition("/")
    return _store(folder or "/", settings.s3.endpoint).open(name)


_store = lru_cache(maxsize=16)(open_store)


def files_of_crawl(store: Store, subset: str, collections: Sequence[str], *, index: bool) -> list[Source]:
    known = store.folders("crawl-data")
    if missing := sorted(set(collections) - set(known)):
        raise UsageError(f"The crawl has no collection {missing[0]!r}. It has: {', '.join(known) or 'none'}.")
    if index and not store.folders(COLLECTIONS):
        raise UsageError("--where filters the index, and this crawl has none yet. Run `warcmill index`.")
    folders = [
        table_folder(name) if index else f"crawl-data/{name}/segments" for name in sorted(set(collections)) or known
    ]
    return [
        Source(store.location, store.url(entry.key), entry.size)
        for folder in folders
        for entry in store.list(folder)
        if entry.key.split("/")[-2].removeprefix("subset=") == subset
    ]


def files_of_input(settings: Settings, word: str, base: str | None) -> Iterator[Source]:
    """`word` is a data file, or a paths file. Paths are relative to `base`, or else to the top of its layout."""
    location = _absolute(word)
    layout = _ROOT.match(location)
    root = _absolute(base).rstrip("/") if base else layout[1] if layout else location.rpartition("/")[0]
    lines = [location] if _DATA_FILE.search(location.partition("?")[0]) else _listed(settings, location)
    for line in lines:
        yield Source(root, line if "://" in line or line.startswith("/") else f"{root}/{line}")


def _absolute(word: str) -> str:
    return word if "://" in word else os.path.abspath(os.path.expanduser(word))


def _listed(settings: Settings, location: str) -> list[str]:
    name = without_secrets(location)
    if "://" not in location and Path(location).is_dir():
        raise UsageError(f"{name} is a folder. Name files with --input, or a crawl with --dir.")
    try:
        with open_file(settings, location) as stream:
            is_packed = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            data = (gzip.GzipFile(fileobj=stream) if is_packed else stream).read(_MAX_PATHS_BYTES + 1)
    except NotFound:
        raise UsageError(f"There is no file {name}. Check --input.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"The paths file {name} is damaged ({error}). Fetch it again.") from None
    if data.startswith(b"WARC/"):
        return [location]
    if len(data) > _MAX_PATHS_BYTES or "\0" in (text := decode_text(data)):
        raise UsageError(f"{name} is neither a WARC, WAT or WET file nor a list of them under 64 MiB. Check --input.")
    return [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("#")]
