"""What a repair reports, and where it keeps the files that it replaces."""

from collections.abc import Iterable
from dataclasses import dataclass

from warcmill.storage import Store
from warcmill.storage.damage import DamagedFile

DAMAGED = "damaged"


@dataclass(frozen=True, order=True)
class Finding:
    """One damaged file, and what the repair does about it."""

    file: str
    problem: str  # a phrase that follows the file's name
    action: str

    @classmethod
    def of(cls, error: DamagedFile, action: str) -> "Finding":
        return cls(error.key, error.problem, action)


def keep_copies(store: Store, keys: Iterable[str]) -> None:
    """Copies those of the files that exist to damaged/, where a person may yet get more out of them."""
    for key in keys:
        if store.exists(key) and not store.exists(f"{DAMAGED}/{key}"):
            store.compose(f"{DAMAGED}/{key}", [key])


def quarantine(store: Store, keys: Iterable[str]) -> None:
    """Moves those of the files that exist to damaged/."""
    keys = list(keys)
    keep_copies(store, keys)
    store.delete(keys)
