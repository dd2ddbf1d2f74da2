"""What a user's job reads: a crawl's files or others, and the records that a condition on the index picks."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from warcmill.archive.index.columnar import SCHEMA
from warcmill.archive.layout import COLLECTIONS, table_folder
from warcmill.config.settings import Settings
from warcmill.errors import UsageError, WarcmillError
from warcmill.records import CaptureLocation
from warcmill.storage import NotFound, Store, open_store
from warcmill.storage.web_file import open_web_file, without_secrets
from warcmill.textfiles import decode_text

_ON_THE_WEB = ("http://", "https://")
_DATA_FILE = re.compile(r"\.(?:warc|wat|wet)(?:\.gz)?$|\.parquet$")
_ROOT = re.compile(r"(.*)/(?:crawl-data|cc-index)/")
_MAX_PATHS_BYTES = 64 << 20


@dataclass(frozen=True)
class Source:
    """One input file."""

    root: str  # what the file names inside it are relative to, if it is a file of the columnar index
    location: str
    size: int | None = None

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


def files_of_crawl(store: Store, subset: str, collections: Sequence[str], *, index: bool) -> list[Source]:
    """A crawl's archive files of one subset, or with `index` their columnar index."""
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
    """The files that a data file or a paths file stands for. Paths start at `base`, or at the layout's top."""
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


_PLACE = ("warc_filename", "warc_record_offset", "warc_record_length")
_PARTITIONS = ("crawl", "subset")
_BATCH_ROWS = 250_000


def check_condition(condition: str) -> None:
    """Refuses a value of --where that is not a condition on the index."""
    _matching(_with_partitions(SCHEMA.empty_table(), ""), condition)


def matching_places(stream: BinaryIO, location: str, condition: str) -> list[CaptureLocation]:
    """The sorted locations of the records that match, from one file of the index."""
    return sorted(place for table in _tables(stream, location, condition) for place in _matching(table, condition))


def _tables(stream: BinaryIO, location: str, condition: str) -> Iterator[pa.Table]:
    """Only the columns that the condition names are read."""
    words = {*re.findall(r"\w+", condition.lower()), *_PLACE}
    try:
        file = pq.ParquetFile(stream, pre_buffer=False)
        columns = [name for name in file.schema_arrow.names if name in words]
        for batch in file.iter_batches(_BATCH_ROWS, columns=columns, use_threads=False):
            yield _with_partitions(pa.Table.from_batches([batch]), location)
    except pa.ArrowInvalid as error:
        raise WarcmillError(f"{location} is not a file of a columnar index ({error}). Leave it out.") from None


def hive_value(location: str, name: str) -> str | None:
    """The value of a Hive partition, such as `subset`, in a file's path."""
    found = re.search(f"/{name}=([^/]+)/", location)
    return found[1] if found else None


def _with_partitions(table: pa.Table, location: str) -> pa.Table:
    for name in _PARTITIONS:
        table = table.append_column(name, pa.repeat(pa.scalar(hive_value(location, name), pa.string()), len(table)))
    return table


def _matching(table: pa.Table, condition: str) -> list[CaptureLocation]:
    with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as connection:
        connection.execute("SET TimeZone = 'UTC'; SET enable_external_access = false")
        try:
            rows = connection.from_arrow(table).filter(condition).select(*_PLACE).fetchall()
            return list(map(CaptureLocation._make, rows))
        except duckdb.Error as error:
            raise UsageError(
                f"--where is not a condition on the index: {str(error).splitlines()[0]}\n"
                f"The columns are {', '.join([*SCHEMA.names, *_PARTITIONS])}."
            ) from None
