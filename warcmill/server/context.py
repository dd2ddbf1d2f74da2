"""The crawl behind the routes, and what they share in reading a request."""

import json
from dataclasses import dataclass
from typing import Any

from starlette.requests import Request

from warcmill.config.sources import Choices
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import UsageError
from warcmill.server.overview import Overview
from warcmill.server.previews import Previews
from warcmill.storage import Store

_MAX_DIGITS = 15


@dataclass(frozen=True)
class Served:
    store: Store
    given: Choices
    token: str
    overview: Overview
    previews: Previews

    def crawl(self) -> Crawl:
        """Opened afresh, since a run that starts after us may save other settings."""
        return Crawl.open(self.store.location, self.given)

    def as_saved(self) -> Crawl:
        """For an action that saves the settings, since those given to the server are not the crawl's."""
        return Crawl.open(self.store.location, {key: own for key, own in self.given.items() if key.startswith("s3.")})


def served(request: Request) -> Served:
    return request.app.state.served


def origin(request: Request) -> str:
    """The guard has checked the Host header."""
    return f"{request.scope['scheme']}://{request.headers['host']}"


def required(request: Request, name: str) -> str:
    if value := request.query_params.get(name, "").strip():
        return value
    raise UsageError(f"The parameter {name} is missing. Add ?{name}=... to the address.")


def whole_number(request: Request, name: str) -> int | None:
    text = request.query_params.get(name, "").strip()
    if text and not (text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS):
        raise UsageError(f"{name}={text[:40]} will not do. Give a whole number, 0 or more.")
    return int(text) if text else None


def json_object(data: str | bytes) -> dict[str, Any] | None:
    """None for anything but an object whose texts can all be stored."""
    try:
        document = json.loads(data)
        json.dumps(document, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
