"""The archives that a user names: files, folders and paths files, on a disk, on S3 or on the web."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO

from warcmill.archive.containers import GZIP, RECORD_STARTS, is_packed_archive
from warcmill.config.settings import Settings
from warcmill.errors import UsageError
from warcmill.storage import NotFound, open_store
from warcmill.storage.web_file import open_web_file, without_secrets
from warcmill.textfiles import decode_text, is_hidden

_ON_THE_WEB = ("http://", "https://")
_DATA_FILE = re.compile(r"(?i)\.(?P<kind>warc|arc|wat|wet|wacz|parquet)(?:\.gz|\.zstd?)?(?:\.open)?$")
_ROOT = re.compile(r"(.*)/(?:crawl-data|cc-index)/")
_MAX_PATHS_BYTES = 64 << 20


@dataclass(frozen=True)
class Source:
    """One input file."""

    root: str  # what the file names inside it are relative to, if it is a file of the columnar index
    location: str
    size: int | None = None

    @property
    def name(self) -> str:
        """For messages and results."""
        return without_secrets(self.location) if "://" in self.location else self.location

    @property
    def is_index(self) -> bool:
        return self.location.endswith(".parquet")


def open_file(settings: Settings, location: str) -> BinaryIO:
    """Opens a path, an S3 location or a URL as a seekable file."""
    if location.startswith(_ON_THE_WEB):
        return open_web_file(location, settings)
    folder, _, name = location.rpartition("/")
    return _store(folder or "/", settings.s3.endpoint).open(name)


_store = lru_cache(maxsize=16)(open_store)


def files_of_input(settings: Settings, word: str, base: str | None, subset: str = "warc") -> Iterator[Source]:
    """The files that a word stands for. Paths start at `base`, or at the layout's top. A folder gives one `subset`."""
    location = _absolute(word)
    layout = _ROOT.match(location)
    root = _absolute(base).rstrip("/") if base else layout[1] if layout else location.rpartition("/")[0]
    if _kind_of(location) and not os.path.isdir(location):
        yield Source(root, location)
    elif (found := _in_folder(settings, location, subset)) is not None:
        yield from found
    else:
        for line in _listed(settings, location):
            yield Source(root, line if "://" in line or line.startswith("/") else f"{root}/{line}")


def _absolute(word: str) -> str:
    return word if "://" in word else os.path.abspath(os.path.expanduser(word))


def _kind_of(location: str) -> str | None:
    found = _DATA_FILE.search(location.partition("?")[0] if location.startswith(_ON_THE_WEB) else location)
    return found and found["kind"].lower()


def _in_folder(settings: Settings, location: str, subset: str) -> list[Source] | None:
    """None if it is no folder."""
    if location.startswith(_ON_THE_WEB) or ("://" not in location and not os.path.isdir(location)):
        return None
    store = open_store(location, settings.s3.endpoint)
    entries, kinds = store.list(""), (subset,) if subset in ("wat", "wet") else ("warc", "arc", "wacz")
    found = [entry for entry in entries if _kind_of(entry.key) in kinds and not is_hidden(entry.key)]
    if not found and (entries or "://" not in location):
        raise UsageError(f"The folder {location} has no file that ends in .{kinds[0]} or the like. Name the files.")
    return [Source(store.location, store.url(entry.key), entry.size) for entry in found] or None


def _listed(settings: Settings, location: str) -> list[str]:
    """The lines of a paths file. An archive with an unusual name stands for itself."""
    name = without_secrets(location)
    try:
        with open_file(settings, location) as stream:
            start = stream.read(4)
            stream.seek(0)
            plain = gzip.GzipFile(fileobj=stream) if start.startswith(GZIP) else stream
            if is_packed_archive(start) or (data := plain.read(16)).lstrip().startswith(RECORD_STARTS):
                return [location]
            data += plain.read(_MAX_PATHS_BYTES)
    except NotFound:
        raise UsageError(f"There is no file {name}. Check its name.") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise UsageError(f"The paths file {name} is damaged ({error}). Fetch it again.") from None
    text = "\0" if len(data) > _MAX_PATHS_BYTES else decode_text(data)
    lines = [line for line in map(str.strip, text.split("\n")) if line and not line.startswith("#")]
    # A list of seeds, say, must not make us call on its hosts.
    if "\0" in text or (any(line.startswith(_ON_THE_WEB) for line in lines) and not any(map(_kind_of, lines))):
        raise UsageError(f"{name} is neither an archive (WARC, WAT, WET, ARC, WACZ) nor a list of them under 64 MiB.")
    return lines
