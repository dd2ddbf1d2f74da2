"""One file that a user has asked for, local or on S3, which is written whole or not at all."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from warcmill.errors import UsageError
from warcmill.storage import open_store
from warcmill.storage.store import TEMP_FOLDER


class WholeFile:
    """Refuses at once to replace a file unless told to."""

    def __init__(self, target: str, endpoint: str | None, *, overwrite: bool) -> None:
        folder, slash, self._name = target.rpartition("/")
        self._store = open_store(folder or slash or ".", endpoint)
        self.url = self._store.url(self._name)
        if self._store.exists(self._name) and not overwrite:
            raise UsageError(f"{self.url} exists. Name another file, or add --overwrite.")

    @contextmanager
    def writer(self) -> Iterator[IO[bytes]]:
        # A store keeps a folder for unfinished writes, which nobody wants among their documents.
        root = self._store.local_path("")
        ours = root / TEMP_FOLDER if root and not (root / TEMP_FOLDER).exists() else None
        try:
            with self._store.writer(self._name) as sink:
                yield sink
        finally:
            if ours:
                with suppress(OSError):
                    ours.rmdir()
