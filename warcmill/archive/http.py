"""The HTTP message inside a record: made true to the stored payload, and taken apart again."""

import re

from warcmill.records import Exchange

_STATUS_LINE = re.compile(r"HTTP/(1\.[01]|\S*)[ \t]+\d{3}(.*)", re.DOTALL)
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_RENAMED = "X-Crawler-"


def response_head(exchange: Exchange, payload_length: int) -> bytes:
    """The status line and headers, with those that no longer describe the stored payload renamed."""
    length = str(payload_length)
    lines = [_status_line(exchange)]
    has_length = False
    for name, value in exchange.headers:
        name = name.strip()
        lower = name.lower()
        if lower == "content-length":
            if has_length or value != length:
                lines.append(f"{_RENAMED}{name}: {value}")
            if not has_length:
                lines.append(f"{name}: {length}")
            has_length = True
        elif lower == "transfer-encoding" or (lower == "content-encoding" and not exchange.still_encoded):
            lines.append(f"{_RENAMED}{name}: {value}")
        elif name and ":" not in name:
            lines.append(f"{name}: {value}")
    if not has_length:
        lines.append(f"Content-Length: {length}")
    head = "\r\n".join(lines)
    if not head.count("\r") == head.count("\n") == len(lines) - 1:
        # A line end inside a value would start a header of the server's making, or the payload.
        head = "\r\n".join(line.replace("\r", " ").replace("\n", " ") for line in lines)
    return (head + "\r\n\r\n").encode("latin-1", "replace")


def head_as_fields(exchange: Exchange) -> bytes:
    """The status line and headers as lines of a metadata record, for a response whose own record does not hold them."""
    lines = [f"http-status-line: {_status_line(exchange)}"]
    lines += (f"http-header: {name}: {value}" for name, value in exchange.headers)
    return "".join(_CONTROL.sub(" ", line) + "\r\n" for line in lines).encode(errors="replace")


def _status_line(exchange: Exchange) -> str:
    """Readers know HTTP/1.0 and HTTP/1.1 only."""
    match = _STATUS_LINE.match(exchange.status_line.decode("latin-1"))
    version = "1.0" if match and match[1] == "1.0" else "1.1"
    reason = match[2].strip(" \t") if match else ""
    return f"HTTP/{version} {exchange.status} {reason}"


def head_length(block: bytes) -> int:
    """Where a stored message's payload starts."""
    end = block.find(b"\r\n\r\n")
    return len(block) if end < 0 else end + 4


def split_fields(lines: list[str]) -> list[tuple[str, str]]:
    """The names and values of `Name: value` lines."""
    return [(name, value.strip(" \t")) for name, colon, value in [line.partition(":") for line in lines] if colon]


def split_start_line(line: str) -> list[str]:
    """The three parts of a request line or status line."""
    return [*line.split(" ", 2), "", ""][:3]


def group_fields(fields: list[tuple[str, str]]) -> dict[str, str | list[str]]:
    """A repeated name gets the list of its values; any other keeps a string."""
    grouped: dict[str, str | list[str]] = dict(fields)
    if len(grouped) == len(fields):
        return grouped
    values: dict[str, list[str]] = {}
    for name, value in fields:
        values.setdefault(name, []).append(value)
    return {name: found if len(found) > 1 else found[0] for name, found in values.items()}
