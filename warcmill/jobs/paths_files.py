"""Keeps a collection's *.paths.gz in step with its files."""

import gzip
from collections.abc import Iterable, Sequence
from functools import partial

from warcmill.archive.layout import format_paths, paths_by_file
from warcmill.crawldb.segments import Segment, load_receipts
from warcmill.errors import StorageError
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently
from warcmill.storage.damage import DamagedFile, reading
from warcmill.storage.lease import acquire

_LEASE, _TTL = "paths", 30


def write_paths_files(store: Store, segments: Sequence[Segment]) -> None:
    """Adds the files that these segments' receipts name to the paths files of their collections."""
    keys = [key for receipt in load_receipts(store, *(one.name for one in segments)) for key in receipt.archives]
    for collection in {segment.collection for segment in segments}:
        if not _outdated(store, collection, keys):
            continue
        # Under a lease, or two drivers would each write the files without the other's lines.
        lease = acquire(store, _LEASE, _TTL, give_up=lambda: False)
        assert lease
        with lease.kept():
            for key, paths in _outdated(store, collection, keys).items():
                if not lease.held():
                    raise StorageError("This job was out of touch with the storage for too long. Run it again.")
                store.write(key, format_paths(sorted(paths)))


def rewrite_paths_files(store: Store, collections: Iterable[str]) -> None:
    """Writes the paths files anew from the files that are there. No other job may be running."""
    for collection in collections:
        for key, paths in _from_listing(store, collection).items():
            store.write(key, format_paths(sorted(paths)))


def read_paths(store: Store, key: str) -> list[str]:
    """The lines of a paths file. Raises DamagedFile if it is missing or garbled."""
    with reading(store, key, "a paths file"):
        return gzip.decompress(store.read(key)).decode().split()


def _outdated(store: Store, collection: str, keys: list[str]) -> dict[str, set[str]]:
    """The paths files that lack any of `keys`, each with all the lines that it should have."""
    wanted = paths_by_file(collection, keys)
    try:
        stored = concurrently(store, partial(read_paths, store), wanted)
    except DamagedFile:  # or the collection is new
        return _from_listing(store, collection)
    pairs = zip(wanted.items(), stored, strict=True)
    return {key: new.union(old) for (key, new), old in pairs if new.difference(old)}


def _from_listing(store: Store, collection: str) -> dict[str, set[str]]:
    return paths_by_file(collection, (entry.key for entry in store.list(f"crawl-data/{collection}/segments")))
