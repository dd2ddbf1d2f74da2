"""The CDX API, as pywb and Common Crawl's index server speak it."""

import json
from collections.abc import Callable
from itertools import chain

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from warcmill.archive.index.cdxj import FIELDS, IndexEntry
from warcmill.archive.lookup import Archive, Query
from warcmill.errors import UsageError
from warcmill.server.context import origin, required, served, whole_number
from warcmill.server.replay_paths import REPLAY
from warcmill.server.responses import streamed

_NAMES = ("urlkey", "timestamp", *FIELDS)
_WAYBACK_NAMES = {"original": "url", "mimetype": "mime", "statuscode": "status"}
_TYPES = {"cdxj": "text/x-cdxj", "json": "text/x-ndjson", "text": "text/plain"}


def collinfo(request: Request) -> Response:
    """List the indexed collections."""
    here, names = origin(request), reversed(Archive(served(request).store).collections())
    return JSONResponse(
        [{"id": name, "name": name, "timegate": here + REPLAY, "cdx-api": f"{here}/{name}-index"} for name in names]
    )


def search(request: Request) -> Response:
    """Serve a CDX query."""
    archive, query = Archive(served(request).store), _query(request)
    if request.query_params.get("showNumPages", "").lower() in ("true", "1"):
        count = archive.count_pages(query)
        return JSONResponse({"pages": count.pages, "pageSize": query.page_size, "blocks": count.blocks})
    output = request.query_params.get("output") or "cdxj"
    line_of = _formatter(output, request.query_params.get("fl") or request.query_params.get("fields") or "")
    entries = archive.search(query)
    if (first := next(entries, None)) is not None:
        return streamed((line_of(entry) + "\n" for entry in chain([first], entries)), _TYPES[output])
    raise HTTPException(404, f"No Captures found for: {query.url}")


def _query(request: Request) -> Query:
    given, collection = request.query_params, request.path_params.get("collection")
    page_size = whole_number(request, "pageSize")
    return Query(
        required(request, "url"),
        given.get("matchType") or None,
        since=given.get("from"),
        until=given.get("to"),
        filters=[text for text in given.getlist("filter") if text],
        closest=given.get("closest"),
        reverse=given.get("sort") == "reverse" or given.get("reverse") in ("true", "1"),
        limit=whole_number(request, "limit"),
        collections=[collection] if collection else [],
        page=whole_number(request, "page"),
        page_size=Query.page_size if page_size is None else page_size,
    )


def _formatter(output: str, field_list: str) -> Callable[[IndexEntry], str]:
    names = [name.strip() for name in field_list.split(",") if name.strip()]
    if output not in _TYPES:
        raise UsageError(f"There is no output {output[:40]!r}. Use one of {', '.join(_TYPES)}.")
    if unknown := [name for name in names if name not in (*_NAMES, *_WAYBACK_NAMES)]:
        raise UsageError(f"There is no field {unknown[0][:40]!r}. The fields are {', '.join(_NAMES)}.")

    def line_of(entry: IndexEntry) -> str:
        known = entry.as_dict()
        chosen = {name: known.get(_WAYBACK_NAMES.get(name, name)) for name in names or _NAMES}
        if output == "json":
            return json.dumps({name: value for name, value in chosen.items() if value is not None})
        if output == "cdxj" and not names:
            return entry.line.decode()
        return " ".join(value or "-" for value in chosen.values())

    return line_of


ROUTES = [Route("/collinfo.json", collinfo), Route("/cdx", search), Route("/{collection}-index", search)]
