"""Nutch's CrawlDb as it lies on disk. Its records become those of a json dump, and are then read as those are."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO

from warcmill.errors import UsageError
from warcmill.parse.seeds.sequence_file import DataInput, SequenceFile

_DATUM, _DATUM_VERSION = "org.apache.nutch.crawl.CrawlDatum", 7  # since Nutch 1.0
_PROTOCOL_STATUSES = {1: "success", 12: "moved", 13: "temp_moved", 18: "robots_denied"}


def read_records(stream: BinaryIO, name: str) -> Iterator[tuple[int, str]]:
    """Each record's number and JSON. The index of a MapFile gives none."""
    try:
        file = SequenceFile(stream)
        if file.value_class.endswith(".LongWritable"):
            return
        if file.value_class != _DATUM:
            raise UsageError(
                f"{name} holds {file.value_class[:100]!r}, so it is not of a CrawlDb. Name crawldb/current."
            )
        for number, (key, value) in enumerate(file, 1):
            yield number, json.dumps({"url": DataInput(key).text(), **_fields(DataInput(value))})
    except (EOFError, ValueError) as error:
        raise UsageError(
            f"{name} cannot be read: {error}. Copy it again, or name the folder of `bin/nutch readdb CRAWLDB -dump`."
        ) from None


def _fields(data: DataInput) -> dict[str, Any]:
    if (version := data.number("b")) != _DATUM_VERSION:
        raise ValueError(f"its records have version {version}")
    codes = {"statusCode": "b", "fetchTime": "q", "retriesSinceFetch": "B", "retryIntervalSeconds": "i", "score": "f"}
    fields = {name: data.number(code) for name, code in (codes | {"modifiedTime": "q"}).items()}
    data.take(data.number("B"))  # the signature
    return fields | {"metadata": dict(_metadata(data)) if data.number("?") else {}}


def _metadata(data: DataInput) -> Iterator[tuple[str, Any]]:
    """A MapWritable, up to any value of a plugin's own class, whose length only that class knows."""
    classes = dict(_BUILT_IN)
    for _ in range(data.number("b")):
        number = data.number("b")
        classes[number] = data.take(data.number("H")).decode(errors="replace").rpartition(".")[2]
    with suppress(KeyError):
        for _ in range(data.number("i")):
            key = _READERS[classes[data.number("b")]](data)
            yield str(key), _READERS[classes[data.number("b")]](data)


def _protocol_status(data: DataInput) -> str:
    """As a dump prints it."""
    _, code, modified = (data.number(code) for code in "bbq")
    arguments = [data.take(max(0, data.number("i"))).decode(errors="replace") for _ in range(data.number("i"))]
    return ": ".join([f"{_PROTOCOL_STATUSES.get(code, 'other')}({code}), lastModified={modified}", *arguments[:1]])


def _number(code: str) -> Callable[[DataInput], Any]:
    return lambda data: data.number(code)


_BUILT_IN = {
    -126: "BooleanWritable", -125: "BytesWritable", -124: "FloatWritable", -123: "IntWritable", -122: "LongWritable",
    -119: "NullWritable", -116: "Text", -114: "VIntWritable", -113: "VLongWritable",
}  # fmt: skip
_READERS: dict[str, Callable[[DataInput], Any]] = {
    **{f"{name}Writable": _number(code) for name, code in zip(("Float", "Double", "Int", "Long"), "fdiq", strict=True)},
    **dict.fromkeys(("VIntWritable", "VLongWritable"), DataInput.vint),
    "BooleanWritable": lambda data: str(data.number("?")).lower(),
    "BytesWritable": lambda data: data.take(data.number("i")).hex(" "),
    "NullWritable": lambda _: None,
    "Text": DataInput.text,
    "ProtocolStatus": _protocol_status,
}
