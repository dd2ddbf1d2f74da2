"""The JSON with which a WAT file describes one WARC record."""

from typing import Any

import orjson

from warcmill.archive.http import group_fields, head_length, split_fields, split_start_line
from warcmill.archive.warc_record import RECORD_END, VERSION, StoredRecord, digest_of

_NO_ENTITY = digest_of(b"")


def describe(record: StoredRecord, filename: str, html_json: bytes) -> bytes:
    """Numbers are strings, as Common Crawl's readers expect."""
    payload = _payload_metadata(record, html_json)
    payload["Actual-Content-Length"] = str(len(record.block))
    payload["Trailing-Slop-Length"] = "4"
    payload["Block-Digest"] = record.headers.get("WARC-Block-Digest") or digest_of(record.block)
    container = {
        "Filename": filename,
        "Compressed": True,
        "Offset": str(record.offset),
        "Gzip-Metadata": {
            "Deflate-Length": str(record.length),
            "Header-Length": "10",
            "Footer-Length": "8",
            "Inflated-CRC": str(record.crc),
            "Inflated-Length": str(record.header_length + len(record.block) + len(RECORD_END)),
        },
    }
    envelope = {
        "Payload-Metadata": payload,
        "Format": VERSION,
        "WARC-Header-Length": str(record.header_length),
        "WARC-Header-Metadata": record.headers,
    }
    return orjson.dumps({"Container": container, "Envelope": envelope})


def _payload_metadata(record: StoredRecord, html_json: bytes) -> dict[str, Any]:
    kind, content_type = record.headers["WARC-Type"], record.headers.get("Content-Type", "")
    if kind == "request":
        return {"Actual-Content-Type": content_type, "HTTP-Request-Metadata": _request(record.block)}
    if kind in ("response", "revisit"):
        return {"Actual-Content-Type": content_type, "HTTP-Response-Metadata": _response(record, html_json)}
    if kind == "conversion":
        return {"Actual-Content-Type": content_type}
    fields = split_fields(_lines(record.block))
    if kind == "warcinfo":
        return {"Actual-Content-Type": content_type, "WARC-Info-Metadata": group_fields(fields)}
    return {
        "Actual-Content-Type": "application/metadata-fields",
        "WARC-Metadata-Metadata": {"Metadata-Records": [{"Name": name, "Value": value} for name, value in fields]},
    }


def _request(block: bytes) -> dict[str, Any]:
    request_line, *lines = _lines(block)
    method, path, version = split_start_line(request_line)
    return {
        "Request-Message": {"Method": method, "Path": path, "Version": version},
        "Headers-Length": str(max(len(block) - 2, 0)),  # Common Crawl leaves out a request's empty line.
        "Headers": group_fields(split_fields(lines)),
        "Entity-Length": "0",
        "Entity-Digest": _NO_ENTITY,
        "Entity-Trailing-Slop-Length": "0",
    }


def _response(record: StoredRecord, html_json: bytes) -> dict[str, Any]:
    block = record.block
    payload_start = head_length(block)
    status_line, *lines = _lines(block[:payload_start])
    version, status, reason = split_start_line(status_line)
    response: dict[str, Any] = {
        "Response-Message": {"Status": status, "Version": version, "Reason": reason},
        "Headers-Length": str(payload_start),
        "Headers": group_fields(split_fields(lines)),
        "Entity-Length": str(len(block) - payload_start),
        "Entity-Digest": record.headers.get("WARC-Payload-Digest") or digest_of(block[payload_start:]),
        "Entity-Trailing-Slop-Length": "0",
    }
    if html_json:
        response["HTML-Metadata"] = orjson.Fragment(html_json)
    return response


def _lines(head: bytes) -> list[str]:
    try:
        return head.decode().split("\r\n")
    except UnicodeDecodeError:
        return head.decode("latin-1").split("\r\n")
