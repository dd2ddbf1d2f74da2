"""A paused crawl starts no request. Running tasks requeue what is left, and the loop waits."""

from warcmill.storage import Store

_KEY = "control/paused"


def is_paused(store: Store) -> bool:
    """Whether the crawl is paused."""
    return store.exists(_KEY)


def pause(store: Store) -> None:
    """Pauses the crawl, for every driver."""
    store.write(_KEY, b"")


def resume(store: Store) -> None:
    """Ends a pause."""
    store.delete([_KEY])
