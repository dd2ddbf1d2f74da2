"""Reads documents in a child process, for callers that are not in the crawl's own parser process."""

import atexit
import os
import threading
from collections.abc import Callable
from functools import cache

from warcmill.parse.documents import document_parser, lacks_reader
from warcmill.parse.page import ParsedPage
from warcmill.worker import Worker

DEFAULT_TIMEOUT = 20.0

_turn = threading.Lock()


def read_document(mime: str, body: bytes, content_type: str | None, timeout: float = DEFAULT_TIMEOUT) -> ParsedPage:
    """Parses a document in a child process, which stays for the next. A failure becomes a `parse_error`."""
    if mime.startswith("text/") or lacks_reader(mime):
        return document_parser(mime)(body, content_type)
    with _turn:
        page = _worker(os.getpid(), timeout).call(mime, body, content_type)
    return ParsedPage(charset="", parse_error=page) if isinstance(page, str) else page


@cache
def _worker(parent: int, timeout: float) -> Worker[ParsedPage]:
    """By parent, since a forked process must start its own."""
    worker = Worker(_reader, timeout, "the parser")
    atexit.register(lambda: os.getpid() == parent and worker.stop())
    return worker


def _reader() -> Callable[..., ParsedPage]:
    return lambda mime, body, content_type: document_parser(mime)(body, content_type)
