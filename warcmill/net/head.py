"""Reads the head of an answer from what libcurl passes on as headers."""

import re
from typing import NamedTuple

_STATUS_LINE = re.compile(r"HTTP/([0-9](?:\.[0-9])?)[ \t]*([1-9][0-9][0-9]).*", re.IGNORECASE)
_FOLD = re.compile(r"\n[ \t]+")
_HEADER = re.compile(r"\n([^:\n]+):(.*)")


class Head(NamedTuple):
    """The status line and headers of a response."""

    protocol: str
    status: int
    status_line: bytes
    headers: list[tuple[str, str]]


def final_head(received: bytes | bytearray) -> Head | None:
    """The first whole head that is not a 1xx. What follows it are trailers, which are dropped."""
    # A lone CR would end the line for some readers of the archive.
    text = received.decode("latin-1").replace("\r\n", "\n").replace("\r", " ")
    for head in text.split("\n\n")[:-1]:
        match = _STATUS_LINE.match(head)
        if match is None:
            break
        if (status := int(match[2])) >= 200:
            found = _HEADER.findall(_FOLD.sub(" ", head))
            headers = [(name.rstrip(" \t"), value.strip(" \t")) for name, value in found]
            return Head("http/" + match[1], status, match[0].encode("latin-1"), headers)
    return None
