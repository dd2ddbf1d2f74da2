"""Hadoop's SequenceFile, as the bytes of its keys and values.

Spark's reader loads the values' Java class, so it would need Nutch's jar on every executor, and a JVM.
"""

import bz2
import struct
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from io import BytesIO
from typing import Any, BinaryIO

import zstandard

MAGIC = b"SEQ"

_VERSION, _SYNC_BYTES, _SYNC = 6, 16, -1
_MAX_BYTES = 256 << 20


class DataInput:
    """Reads what Java's DataOutput and Hadoop's WritableUtils write. Raises EOFError or ValueError on damage."""

    def __init__(self, stream: BinaryIO | bytes) -> None:
        self.stream = BytesIO(stream) if isinstance(stream, bytes) else stream

    def take(self, count: int) -> bytes:
        if not 0 <= count <= _MAX_BYTES:
            raise ValueError("a length makes no sense")
        if len(data := self.stream.read(count)) < count:
            raise EOFError("it breaks off")
        return data

    def number(self, code: str) -> Any:
        """`code` is one of `struct`'s."""
        return struct.unpack(f">{code}", self.take(struct.calcsize(f">{code}")))[0]

    def vint(self) -> int:
        if (first := self.number("b")) >= -112:
            return first
        value = int.from_bytes(self.take((-first - 113) % 8 + 1))
        return ~value if first < -120 else value

    def text(self) -> str:
        return self.take(self.vint()).decode(errors="replace")


class SequenceFile:
    """Iterating gives each record's key and value."""

    def __init__(self, stream: BinaryIO) -> None:
        self._input = head = DataInput(stream)
        if head.take(4) != MAGIC + bytes([_VERSION]):
            raise ValueError("it is of a version that Hadoop has not written since 2006")
        self.key_class, self.value_class = head.text(), head.text()
        is_compressed, self._has_blocks = head.number("?"), head.number("?")
        codec = head.text().rpartition(".")[2] if is_compressed else ""
        if codec not in _CODECS:
            raise ValueError(f"its codec, {codec[:50]}, is unknown")
        self._decompress = _CODECS[codec]
        for _ in range(2 * head.number("i")):
            head.text()
        self._sync = head.take(_SYNC_BYTES)

    def __iter__(self) -> Iterator[tuple[bytes, bytes]]:
        data = self._input
        while start := data.stream.read(4):
            if (length := DataInput(start).number("i")) != _SYNC:
                key = data.take(data.number("i"))
                yield key, self._unpacked(data.take(length - len(key)))
            elif data.take(_SYNC_BYTES) != self._sync:
                raise ValueError("a sync mark is wrong")
            elif self._has_blocks:
                count = data.vint()
                key_lengths, keys, lengths, values = (
                    DataInput(self._unpacked(data.take(data.vint()))) for _ in range(4)
                )
                for _ in range(count):
                    yield keys.take(key_lengths.vint()), values.take(lengths.vint())

    def _unpacked(self, data: bytes) -> bytes:
        try:
            return self._decompress(data)
        except (zlib.error, zstandard.ZstdError, OSError) as error:
            raise ValueError(error) from None


def _snappy(packed: bytes) -> bytes:
    """In Hadoop's own framing: a block's size, then its chunks, each after its length."""
    import pyarrow as pa  # The parser's child process imports this package, and must stay small.

    data, chunks = DataInput(packed), []
    while data.stream.tell() < len(packed):
        left = data.number("i")
        while left > 0:
            chunk = data.take(data.number("i"))
            # A chunk starts with its size, seven bits to a byte.
            digits = chunk[: next((place for place, byte in enumerate(chunk[:4]) if byte < 0x80), 3) + 1]
            size = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(digits))
            chunks.append(pa.decompress(chunk, size, "snappy", asbytes=True))
            left -= size
    return b"".join(chunks)


_CODECS: dict[str, Callable[[bytes], bytes]] = {
    "": bytes,
    "DefaultCodec": zlib.decompress,
    "DeflateCodec": zlib.decompress,
    "GzipCodec": partial(zlib.decompress, wbits=31),
    "BZip2Codec": bz2.decompress,
    "ZStandardCodec": lambda data: zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress(data),
    "SnappyCodec": _snappy,
}
