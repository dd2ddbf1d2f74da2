"""Reads an answer whose head libcurl refuses and a browser accepts. libcurl still makes the connection and the TLS."""

import re
from collections.abc import Callable, Iterator

_MAX_HEAD = 300 << 10
_MAX_CHUNK_LINE = 4096
_END_OF_HEAD = re.compile(rb"\n\r?\n")
_STATUS_LINE = re.compile(rb"\s*HTTP(?:/(\d\.\d))?[^\s]*[ \t]+([1-9]\d\d)\b([^\r\n]*)", re.IGNORECASE)
_FIELD = re.compile(rb"[ \t].*|[^:\s][^:]*:.*", re.DOTALL)
_CHUNK_SIZE = re.compile(rb"\s*([0-9a-fA-F]{1,15})[^\n]*\n")


class Unreadable(Exception):
    """The answer is one that browsers refuse too."""


class CutShort(Exception):
    """The connection closed before the answer was whole."""


class LenientReader:
    """Reads one HTTP/1 response. `receive` gives the next bytes, and none once the connection has closed."""

    def __init__(self, receive: Callable[[], bytes]) -> None:
        self._receive = receive
        self._buffer = b""
        self._length: int | None = None
        self._is_chunked = False

    def head(self) -> bytes:
        """The final head, without the lines that are no header."""
        status, lines = self._next_head()
        while 100 <= status < 200 and status != 101:
            status, lines = self._next_head()

        def values(name: bytes) -> set[bytes]:
            fields = (line.partition(b":") for line in lines[1:])
            return {value.strip() for key, _, value in fields if key.rstrip().lower() == name}

        self._is_chunked = any(b"chunked" in value.lower() for value in values(b"transfer-encoding"))
        lengths = {length.strip() for value in values(b"content-length") for length in value.split(b",")}
        if status == 101 or len(values(b"location")) > 1 or (len(lengths) > 1 and not self._is_chunked):
            raise Unreadable("The server switched protocols, or its Content-Length or Location headers conflict")
        self._length = next((int(length) for length in lengths if length.isdigit() and len(length) < 19), None)
        if status in (204, 304):
            self._length, self._is_chunked = 0, False
        return b"\r\n".join([*lines, b"", b""])

    def body(self) -> Iterator[bytes]:
        """The pieces of the body, without chunk framing."""
        if self._is_chunked:
            while size := self._chunk_size():
                yield from self._take(size)
        elif self._length is not None:
            yield from self._take(self._length)
        else:
            yield self._buffer
            yield from iter(self._receive, b"")

    def _next_head(self) -> tuple[int, list[bytes]]:
        while not (end := _END_OF_HEAD.search(self._buffer, len(self._buffer) - len(self._buffer.lstrip()))):
            if len(self._buffer) > _MAX_HEAD:
                raise Unreadable("The headers are too large")
            self._read_more()
        head, self._buffer = self._buffer[: end.start()], self._buffer[end.end() :]
        first = _STATUS_LINE.match(head)
        if not first or b"\0" in head:
            raise Unreadable(f"The answer has no status line, or a NUL in its head: {head[:40]!r}")
        status_line = b"HTTP/%b %b%b" % (first[1] or b"1.0", first[2], first[3])
        return int(first[2]), [status_line, *filter(_FIELD.fullmatch, head[first.end() :].splitlines())]

    def _chunk_size(self) -> int:
        while not (line := _CHUNK_SIZE.match(self._buffer)):
            if b"\n" in self._buffer.lstrip() or len(self._buffer) > _MAX_CHUNK_LINE:
                raise Unreadable("The chunk framing is damaged")
            self._read_more()
        self._buffer = self._buffer[line.end() :]
        return int(line[1], 16)

    def _take(self, size: int) -> Iterator[bytes]:
        while size:
            if not self._buffer:
                self._read_more()
            piece, self._buffer = self._buffer[:size], self._buffer[size:]
            size -= len(piece)
            yield piece

    def _read_more(self) -> None:
        if not (more := self._receive()):
            raise CutShort
        self._buffer += more
