"""The archive's files, whole or by range, as data.commoncrawl.org gives them. Nothing else in the crawl is served."""

import io
import re
from collections.abc import Iterator

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

from warcmill.server.context import served
from warcmill.storage import NotFound, Store

_ROOT = "crawl-data"
_KEY = re.compile(rf"{_ROOT}(?:/\w[\w.-]{{0,200}}){{2,5}}\.gz", re.ASCII)
_RANGE = re.compile(r"bytes=(?:([0-9]{1,18})-([0-9]{0,18})|-([0-9]{1,18}))")
_CHUNK = 4 << 20


def archive_file(request: Request) -> Response:
    """Serve one archive file, or the range of it that is asked for."""
    store, key = served(request).store, f"{_ROOT}/{request.path_params['key']}"
    size = _size(store, key)
    wanted = _range(request.headers.get("range", ""), size)
    span = range(size) if wanted is None else wanted
    headers = {"Accept-Ranges": "bytes", "Content-Length": str(len(span))}
    if wanted:
        headers["Content-Range"] = f"bytes {span.start}-{span.stop - 1}/{size}"
    chunks = iter(()) if request.method == "HEAD" else _chunks(store, key, span)
    return StreamingResponse(chunks, 206 if wanted else 200, headers, "application/octet-stream")


def _size(store: Store, key: str) -> int:
    absent = HTTPException(404, "There is no such archive file. The index's `filename` names them.")
    if not _KEY.fullmatch(key) or _leads_outside(store, key) or not store.exists(key):
        raise absent
    try:
        with store.open(key) as stream:
            return stream.seek(0, io.SEEK_END)
    except NotFound:
        raise absent from None


def _leads_outside(store: Store, key: str) -> bool:
    """Tell whether a symbolic link, which someone else's crawl may hold, leads out of the archive."""
    path, root = store.local_path(key), store.local_path(_ROOT)
    return bool(path and root and not path.resolve().is_relative_to(root.resolve()))


def _range(header: str, size: int) -> range | None:
    """None for no range, or several: a server may ignore the header (RFC 9110, 14.2)."""
    if not (found := _RANGE.fullmatch(header)):
        return None
    first, last, suffix = found.groups()
    span = range(max(0, size - int(suffix)), size) if suffix else range(int(first), min(size, int(last or size) + 1))
    if not span:
        raise HTTPException(416, f"The file has {size} bytes.", {"Content-Range": f"bytes */{size}"})
    return span


def _chunks(store: Store, key: str, span: range) -> Iterator[bytes]:
    for offset in span[::_CHUNK]:
        yield store.read(key, offset, min(_CHUNK, span.stop - offset))


ROUTES = [Route(f"/{_ROOT}/{{key:path}}", archive_file)]
