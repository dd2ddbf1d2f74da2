"""The files that a user means by a location."""

from pathlib import Path

from warcmill.storage import Store, open_store
from warcmill.textfiles import is_hidden


def files_at(location: str, endpoint: str | None) -> tuple[Store, list[str]]:
    """The file of that name, or else those in that folder, without hidden ones and Hadoop's markers."""
    if "://" not in location:
        location = str(Path(location).expanduser().resolve())
    parent, _, name = location.rpartition("/")
    if name and not parent.endswith(":/") and (store := open_store(parent or "/", endpoint)).exists(name):
        return store, [name]
    store = open_store(location, endpoint)
    return store, [entry.key for entry in store.list("") if not is_hidden(entry.key)]
