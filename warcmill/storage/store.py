"""The interface that every store has, and the helpers that work on any store."""

from __future__ import annotations

import builtins
import io
import uuid
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, Protocol

from warcmill.errors import StorageError

if TYPE_CHECKING:
    from pyarrow.fs import FileSystem

TEMP_FOLDER = ".tmp"


class NotFound(StorageError):
    """No object has this key."""


class Entry(NamedTuple):
    """One object in a listing."""

    key: str  # From the store's root, not from the prefix that was listed.
    size: int
    modified: float  # Seconds since 1970 on the store's clock: compare with `Store.now()`.


class Store(Protocol):
    """Objects under one root, named by relative keys with "/" between their parts.

    An object is visible whole or not at all, whenever its writer dies. Every failure is a `StorageError`.
    A store may be shared between threads, and its pickle is small and holds no credentials.
    A prefix names a folder, with or without the last "/"; "" is the root.
    """

    location: str

    def url(self, key: str) -> str:
        """The full path or S3 location of a key or prefix."""

    def local_path(self, key: str) -> Path | None:
        """Where a key or prefix lies on this machine, if it does."""

    def read(self, key: str, offset: int = 0, length: int | None = None) -> bytes:
        """The object or a range of it. A range that passes the end is cut there."""

    def open(self, key: str) -> BinaryIO:
        """A seekable, buffered reader."""

    def write(self, key: str, data: bytes | memoryview, *, durable: bool = True) -> None:
        """Create or replace. What is not `durable` is quicker to write, but a power cut may leave it empty."""

    def create(self, key: str, data: bytes | memoryview) -> bool:
        """Write only if absent. Of any number of callers, exactly one is told True."""

    def writer(self, key: str, *, large: bool = False) -> AbstractContextManager[BinaryIO]:
        """A sink whose bytes become the object when the block ends. If the block raises, nothing changes.

        With `large`, it may use more memory to save requests.
        """

    def compose(self, key: str, sources: Sequence[str]) -> None:
        """Create or replace with the sources joined end to end. They stay as they are."""

    def exists(self, key: str) -> bool:
        """Whether there is such an object. A folder is not one."""

    def list(self, prefix: str, start_after: str | None = None) -> builtins.list[Entry]:
        """The objects at any depth under a folder, sorted by key. `start_after` is a whole key."""

    def folders(self, prefix: str) -> builtins.list[str]:
        """The sorted bare names of the folders directly under this one that hold an object: "b" for "a/b/c"."""

    def delete(self, keys: Iterable[str]) -> None:
        """Remove those of the objects that exist."""

    def sweep(self, older_than: float) -> int:
        """Drop and count the unfinished writes that have been idle for this many seconds, if our rights allow."""

    def now(self) -> float:
        """The time on the clock that stamps `Entry.modified`, which need not agree with this machine's."""

    def arrow_filesystem(self) -> tuple[FileSystem, str]:
        """A filesystem for pyarrow to read from, and the root's path in it: a key is at f"{root}/{key}".

        Ask anew for each query and do not pickle it: on S3 it holds the credentials of the moment.
        Its own failures are pyarrow's, which are OSErrors.
        """


def checked_key(key: str) -> str:
    """Returns the key, if it is a safe relative path."""
    parts = key.split("/")
    if "\0" in key or parts[0] == TEMP_FOLDER or any(part in ("", ".", "..") for part in parts):
        raise StorageError(
            f"{key!r} cannot name a stored file. Use a relative path without empty, '.' or '..' parts, "
            f"outside {TEMP_FOLDER}/."
        )
    return key


def checked_prefix(prefix: str) -> str:
    """The prefix as the keys under it begin: empty, or ending in "/"."""
    return checked_key(prefix.removesuffix("/")) + "/" if prefix else ""


def check_range(key: str, offset: int, length: int | None) -> None:
    """Refuses a negative offset or length."""
    if offset < 0 or (length is not None and length < 0):
        raise StorageError(f"Cannot read {key} at offset {offset}, length {length}: neither may be negative.")


class Sink(io.RawIOBase):
    """Passes bytes on and counts them. Closing it publishes nothing, so a wrapper may close it."""

    def __init__(self, accept: Callable[[memoryview], object]) -> None:
        self._accept = accept
        self._position = 0
        self._failure: StorageError | None = None

    def writable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def write(self, data: Any) -> int:
        if self.closed:
            raise ValueError("write to closed file")
        self.check_complete()
        view = memoryview(data)
        try:
            if view.nbytes:
                self._accept(view.cast("B"))
        except StorageError as failure:
            self._failure = failure
            raise
        self._position += view.nbytes
        return view.nbytes

    def check_complete(self) -> None:
        """Raise again if a write failed: a caller that swallowed the error must not publish a file with a gap."""
        if self._failure:
            raise self._failure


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
