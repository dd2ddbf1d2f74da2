"""A whole archive file, read from the crawl's storage."""

from collections.abc import Iterator

from warcmill.archive.reader import DamagedArchiveError, read_records
from warcmill.archive.warc_record import StoredRecord
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile, reading


def stored_records(store: Store, key: str) -> Iterator[StoredRecord]:
    """The records of a file in the archive, up to a DamagedFile where it is cut or garbled."""
    try:
        with reading(store, key, "WARC"), store.open(key) as stream:
            yield from read_records(stream)
    except DamagedArchiveError as error:
        raise DamagedFile.at(store, key, f"is damaged at offset {error.offset}: {error.problem}") from None


def stored_members(store: Store, key: str) -> Iterator[tuple[StoredRecord, bytes]]:
    """As `stored_records`, each with its gzip member, for copying."""
    with reading(store, key, "WARC"), store.open(key) as stream:
        for record in stored_records(store, key):
            yield record, stream.read(record.length)
