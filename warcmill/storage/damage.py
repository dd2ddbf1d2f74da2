"""The errors for a stored file that is cut, garbled or lost. Each names the file and the command that repairs it."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from warcmill.errors import StorageError
from warcmill.storage.store import NotFound, Store

REPAIR_HINT = "Run `warcmill db repair`."
# What json, gzip and pyarrow raise for bad bytes. The store's own failures are StorageErrors, and pass through.
_BAD_CONTENT = (ValueError, LookupError, TypeError, EOFError, OSError, NotImplementedError, zlib.error)


class DamagedFile(StorageError):
    """A stored file cannot be what we wrote."""

    key = ""
    problem = ""  # a phrase that follows the file's name

    @classmethod
    def at(cls, store: Store, key: str, problem: str) -> "DamagedFile":
        error = cls(f"{store.url(key)} {problem}. {REPAIR_HINT}")
        error.key, error.problem = key, problem
        return error


class MissingFile(DamagedFile, NotFound):
    """A file that the crawl names is not there."""


@contextmanager
def reading(store: Store, key: str, form: str) -> Iterator[None]:
    """Blames the file for whatever goes wrong while the block reads and decodes it as `form`, such as "JSON"."""
    try:
        yield
    except DamagedFile:
        raise
    except NotFound:
        raise MissingFile.at(store, key, "is missing") from None
    except _BAD_CONTENT as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise DamagedFile.at(store, key, f"cannot be read as {form} ({cause})") from None
