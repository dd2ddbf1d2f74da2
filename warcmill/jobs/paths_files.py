"""Keeps a collection's *.paths.gz in step with its files."""

from collections.abc import Iterable

from warcmill.archive import paths_files
from warcmill.crawldb.segments import Segment
from warcmill.storage import Store


def write_paths_files(store: Store, segments: Iterable[Segment]) -> None:
    """Rewrites the paths files of these segments' collections."""
    for collection in {segment.collection for segment in segments}:
        # Another driver may write older files over ours, so whoever writes looks again afterwards.
        written = None
        while (keys := [entry.key for entry in store.list(f"crawl-data/{collection}/segments")]) != written:
            for key, data in paths_files(collection, keys).items():
                store.write(key, data)
            written = keys
