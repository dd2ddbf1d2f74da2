"""The logs that EMR copies to S3."""

import gzip
from collections import deque
from collections.abc import Iterator

from warcmill.storage import Store


def log_tails(store: Store, lines: int) -> Iterator[tuple[str, list[str]]]:
    """The address and last lines of each step's output or, if no step has run, of each node's bootstrap script."""
    keys = _outputs(store, "steps") or [
        key for node in store.folders("node") for key in _outputs(store, f"node/{node}/bootstrap-actions")
    ]
    for key in keys:
        with store.open(key) as stream, gzip.open(stream, "rt", encoding="utf-8", errors="replace") as text:
            yield store.url(key), [line.rstrip("\n") for line in deque(text, lines)]


def _outputs(store: Store, folder: str) -> list[str]:
    return [entry.key for entry in store.list(folder) if entry.key.endswith(("/stderr.gz", "/stdout.gz"))]
