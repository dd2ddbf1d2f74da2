"""A trial of the one thing that commits and leases need from a store."""

import uuid

from warcmill.errors import StorageError
from warcmill.storage.store import Store


def probe(store: Store) -> None:
    """Write, read and delete one small object, and refuse a store that lets it be created twice."""
    key = f"probes/{uuid.uuid4().hex}"
    first = store.create(key, b"first")
    try:
        is_exclusive = first and not store.create(key, b"second") and store.read(key) == b"first"
    finally:
        store.delete([key])
    if not is_exclusive:
        raise StorageError(
            f"{store.location} does not honour create-if-absent. Leases and commits depend on it. "
            "Use a server that honours If-None-Match on PUT, or a folder."
        )
