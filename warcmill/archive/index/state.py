"""Which segments each collection's indexes hold, and which are ready to be added."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from warcmill.archive.layout import COLLECTIONS, collection_key
from warcmill.crawldb.crawl import read_json, write_json
from warcmill.crawldb.segments import SEGMENTS, Segment, next_stage
from warcmill.errors import UsageError
from warcmill.storage import Store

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
        write_json(store, collection_key(collection, _STATE), asdict(self))


def unindexed(store: Store) -> tuple[dict[str, list[str]], list[str]]:
    """The segments that are ready, by collection, and those that have yet to be fetched or parsed."""
    done = {name for collection in store.folders(COLLECTIONS) for name in IndexState.load(store, collection).indexed}
    ready: dict[str, list[str]] = defaultdict(list)
    unfinished: list[str] = []
    for name in sorted(set(store.folders(SEGMENTS)) - done):
        with suppress(UsageError):  # a plan that was never committed has just been collected
            is_ready = next_stage(store, name) == "updatedb"
            (ready[Segment.load(store, name).collection] if is_ready else unfinished).append(name)
    return dict(ready), unfinished
