"""Commits new shards, and keeps the paths files of a collection's indexes in step."""

import gzip
import json
from collections.abc import Iterable, Sequence

from warcmill.archive.index.layout import collection_key, table_folder, zipnum_key
from warcmill.archive.index.zipnum import Block, format_cluster
from warcmill.storage import Store


def publish(store: Store, collection: str, blocks: Sequence[Block]) -> None:
    """Doing it twice does no harm. Replaced shards go at once, or whoever reads `cdx-*.gz` would count lines twice."""
    shards = list(dict.fromkeys(block.shard for block in blocks))
    stored = [entry.key.rpartition("/")[2] for entry in store.list(collection_key(collection, "indexes"))]
    stored = [name for name in stored if name.startswith("cdx-")]
    # pywb finds shards through this file. It names the old ones too, so it suits the cluster.idx of any moment.
    store.write(zipnum_key(collection, "cluster.loc"), "".join(f"{name}\t{name}\n" for name in stored).encode())
    store.write(zipnum_key(collection), format_cluster(blocks))
    metadata = collection_key(collection, "metadata.yaml")
    store.write(metadata, f"title: {json.dumps(collection)}\n".encode())
    listed = [*(zipnum_key(collection, name) for name in shards), zipnum_key(collection), metadata]
    _write_paths(store, collection, "cc-index", listed)
    _write_paths(store, collection, "cc-index-table", (entry.key for entry in store.list(table_folder(collection))))
    store.delete(zipnum_key(collection, name) for name in set(stored) - set(shards))


def _write_paths(store: Store, collection: str, name: str, keys: Iterable[str]) -> None:
    text = "".join(f"{key}\n" for key in keys)
    store.write(f"crawl-data/{collection}/{name}.paths.gz", gzip.compress(text.encode(), mtime=0))
