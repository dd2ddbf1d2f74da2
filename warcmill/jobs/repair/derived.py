"""Checks what can be made again: the indexes, the items, the compacted logs and the paths files."""

from collections.abc import Collection, Iterator

from warcmill.archive.index.state import IndexState
from warcmill.archive.layout import COLLECTIONS, collection_key, paths_by_file, table_folder, zipnum_key
from warcmill.crawldb.checks import check_compacted_log
from warcmill.crawldb.parquet import read_table
from warcmill.items.state import Extracted
from warcmill.jobs.index.shards import load_shards
from warcmill.jobs.paths_files import read_paths
from warcmill.jobs.repair.findings import Finding
from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile


def check_indexes(store: Store) -> dict[str, Finding]:
    """The first damage in each collection's indexes."""
    findings = {}
    for collection in store.folders(COLLECTIONS):
        try:
            _read_index(store, collection)
        except DamagedFile as error:
            findings[collection] = Finding.of(error, "index the collection again")
    return findings


def _read_index(store: Store, collection: str) -> None:
    state = IndexState.load(store, collection)
    if state.adding:  # index was killed, and does that batch again
        return
    sizes = {entry.key: entry.size for entry in store.list(collection_key(collection, "indexes"))}
    listed = read_paths(store, f"crawl-data/{collection}/cc-index.paths.gz")
    for key in [*listed, zipnum_key(collection, "cluster.loc"), collection_key(collection, "segments.json")]:
        if not store.exists(key):
            raise DamagedFile.at(store, key, "is missing")
    for key in zipnum_key(collection, "cluster.loc"), collection_key(collection, "metadata.yaml"):
        if (data := store.read(key))[-1:] != b"\n" and (data or key.endswith(".yaml")):
            raise DamagedFile.at(store, key, "is cut")
    ends = {
        zipnum_key(collection, b.shard): b.offset + b.length for shard in load_shards(store, collection) for b in shard
    }
    for key in (key for key in listed if key.endswith(".gz")):
        if sizes[key] != ends.get(key):
            raise DamagedFile.at(store, key if sizes[key] < ends.get(key, 0) else zipnum_key(collection), "is cut")
    for key in read_paths(store, f"crawl-data/{collection}/cc-index-table.paths.gz"):
        read_table(store, key, [])


def drop_index(store: Store, collection: str) -> None:
    """Deletes an index. Its list of segments goes last, so that a repair killed here finds it damaged."""
    state = collection_key(collection, "segments.json")
    store.delete(f"crawl-data/{collection}/{name}.paths.gz" for name in ("cc-index", "cc-index-table"))
    entries = [*store.list(table_folder(collection)), *store.list(f"{COLLECTIONS}/{collection}")]
    store.delete(entry.key for entry in entries if entry.key != state)
    store.delete([state])


def check_items(store: Store) -> list[Finding]:
    """Checks that the extracted items can be read."""
    try:
        for file in Extracted.newest(store).tables:
            read_table(store, file.key, [])
    except DamagedFile as error:
        return [Finding.of(error, "drop the items; `warcmill extract` reads them from the archive again")]
    return []


def check_log(store: Store, key: str) -> Finding | None:
    """The first damage in a compacted log."""
    try:
        check_compacted_log(store, key)
    except DamagedFile as error:
        return Finding.of(error, "drop the compacted logs; updatedb makes them again")
    return None


def check_paths_files(store: Store, archive_keys: Collection[str], settled: Collection[str]) -> Iterator[Finding]:
    """Checks that each paths file names the `settled` files. It may name those of a pending segment too."""
    for collection in sorted({key.split("/")[1] for key in settled}):
        most = paths_by_file(collection, archive_keys)
        for key, least in paths_by_file(collection, settled).items():
            try:
                if not least <= set(read_paths(store, key)) <= most[key]:
                    yield Finding(key, "does not list the files that are there", "write it again")
            except DamagedFile as error:
                yield Finding.of(error, "write it again")
