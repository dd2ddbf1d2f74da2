"""Which segments each collection's indexes hold, and which are ready to be added."""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial

from warcmill.archive.layout import COLLECTIONS, collection_key
from warcmill.crawldb.crawl import read_json
from warcmill.crawldb.logs import segment_names
from warcmill.crawldb.manifest import CrawlDb
from warcmill.crawldb.segments import Segment, receipts_by_segment, stage_after
from warcmill.errors import UsageError
from warcmill.storage import Store
from warcmill.storage.concurrent import concurrently

_STATE = "segments.json"


@dataclass(frozen=True)
class IndexState:
    """The segments that a collection's indexes hold, as stored in its segments.json."""

    indexed: list[str] = field(default_factory=list)
    # Saved before the work starts. A run that was killed is done again with the same segments, so that it writes the
    # same Parquet files under the same names.
    adding: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, store: Store, collection: str) -> "IndexState":
        return cls(**read_json(store, collection_key(collection, _STATE)) or {})

    def save(self, store: Store, collection: str) -> None:
        store.write(collection_key(collection, _STATE), json.dumps(vars(self)).encode())


def unindexed(store: Store) -> tuple[dict[str, list[str]], list[str]]:
    """The segments that are ready, by collection, and those that have yet to be fetched or parsed."""
    done = {name for collection in store.folders(COLLECTIONS) for name in IndexState.load(store, collection).indexed}
    ready: dict[str, list[str]] = defaultdict(list)
    unfinished: list[str] = []
    names = [name for name in segment_names(store, CrawlDb(store).head()) if name not in done]
    receipts = receipts_by_segment(store, names)
    for segment in filter(None, concurrently(store, partial(_plan_of, store), names)):
        is_ready = stage_after(segment, receipts[segment.name]) == "updatedb"
        (ready[segment.collection] if is_ready else unfinished).append(segment.name)
    return dict(ready), unfinished


def _plan_of(store: Store, name: str) -> Segment | None:
    try:
        return Segment.load(store, name)
    except UsageError:  # a plan that was never committed has just been collected
        return None
