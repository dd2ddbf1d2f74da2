"""Prints a capture: its exact bytes to a file or pipe, and harmless text to a terminal."""

import base64
import re
import sys
from typing import Any, Literal

from warcmill.archive.http import head_length
from warcmill.archive.lookup import Capture
from warcmill.cli.output import show_json, show_warning, size
from warcmill.errors import UsageError
from warcmill.parse.charset import decode
from warcmill.textfiles import printable

_TEXTUAL = re.compile("^text/|json|xml$|javascript")


def show_capture(capture: Capture, form: Literal["body", "headers", "record", "json"]) -> None:
    if form == "json":
        show_json(_described(capture))
    elif form == "headers":
        head = capture.record.block[: head_length(capture.record.block)]
        _write(head, head.decode("latin-1"))
    elif form == "record":
        record = capture.warc_record()
        _write(record, None if _body_text(capture) is None else record.decode(errors="replace"))
    else:
        _warn_of_surprises(capture)
        _write(capture.response.body, _body_text(capture))


def _warn_of_surprises(capture: Capture) -> None:
    response, redirect = capture.response, capture.original.fields.get("redirect")
    if response.status != 200:
        show_warning(f"The server answered {response.status}" + (f", and pointed to {redirect}" if redirect else "."))
    if response.truncated:
        show_warning(f"The body was cut short ({response.truncated}).")


def _described(capture: Capture) -> dict[str, Any]:
    response = capture.response
    text = _body_text(capture)
    return {
        "url": capture.entry.url,
        "time": f"{capture.entry.time:%Y-%m-%dT%H:%M:%SZ}",
        "collection": capture.entry.collection,
        "status": response.status,
        "headers": response.headers,
        "index": capture.entry.as_dict(),
        "revisit_of": capture.original.as_dict() if capture.original != capture.entry else None,
        "body": text,
        "body_base64": base64.b64encode(response.body).decode() if text is None else None,
    }


def _write(data: bytes, text: str | None) -> None:
    if not sys.stdout.isatty():
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
        return
    if text is None:
        raise UsageError(f"This capture is {size(len(data))} of binary data. Send it to a file by adding > FILE.")
    for line in text.removesuffix("\n").split("\n"):
        print("\t".join(map(printable, line.removesuffix("\r").split("\t"))))


def _body_text(capture: Capture) -> str | None:
    """None if the body is binary."""
    response = capture.response
    if response.body and (response.still_encoded or not _TEXTUAL.search(capture.record.mime)):
        return None
    return decode(response.body, response.header("content-type"))[0].decode(errors="replace")
