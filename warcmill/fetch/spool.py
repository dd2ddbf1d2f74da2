"""A fetch list in a temporary file, so that a task's memory does not grow with its list."""

import marshal
import os
import tempfile
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from warcmill.errors import StorageError
from warcmill.fetch.fetch_item import FetchItem

_CHUNK_ROWS = 4
_LENGTH_BYTES = 4


class Spool:
    """Hands out each host's fetch items in the list's order, a few at a time."""

    def __init__(self, rows: Iterable[dict[str, Any]]) -> None:
        """`rows` are those of LISTED_URLS, with each host's together."""
        self._unread: dict[str, tuple[int, int]] = {}
        self.sizes: Counter[str] = Counter()
        try:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            self._fill(rows)
        except OSError as error:
            raise StorageError(
                f"A fetch task cannot keep its list in the temporary folder: {error.strerror or error}. "
                "Make room there or point TMPDIR elsewhere, and run the command again to resume."
            ) from None

    def _fill(self, rows: Iterable[dict[str, Any]]) -> None:
        offset = 0
        for host_key, own in groupby(rows, itemgetter("host_key")):
            start = offset
            while chunk := list(islice(own, _CHUNK_ROWS)):
                self.sizes[host_key] += len(chunk)
                data = marshal.dumps(chunk)
                offset += self._file.write(len(data).to_bytes(_LENGTH_BYTES) + data)
            self._unread[host_key] = start, offset
        self._file.flush()

    def __contains__(self, host_key: str) -> bool:
        return host_key in self._unread

    def next_chunk(self, host_key: str) -> list[FetchItem]:
        start, end = self._unread.pop(host_key)
        length = int.from_bytes(os.pread(self._file.fileno(), _LENGTH_BYTES, start))
        start += _LENGTH_BYTES
        if start + length < end:
            self._unread[host_key] = start + length, end
        return [FetchItem.from_row(row) for row in marshal.loads(os.pread(self._file.fileno(), length, start))]

    def close(self) -> None:
        self._file.close()
