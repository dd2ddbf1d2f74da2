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

Document = dict[str, Any]  # the JSON object of a request or a response

_MAX_DIGITS = 15


@dataclass(frozen=True)
class ServedCrawl:
    """The state that all routes share. `given` are the settings on the server's command line."""

    store: Store
    given: Choices
    token: str
    overview: Overview
    previews: Previews

    def crawl(self) -> Crawl:
        """Open the crawl afresh, since a run that starts later may save other settings."""
        return Crawl.open(self.store.location, self.given)

    def as_saved(self) -> Crawl:
        """Open the crawl without the server's own settings, for an action that saves the crawl's."""
        return Crawl.open(self.store.location, {key: own for key, own in self.given.items() if key.startswith("s3.")})


def served(request: Request) -> ServedCrawl:
    """Return the crawl that a request is about."""
    return request.app.state.served


def origin(request: Request) -> str:
    """Return this server's origin as the client named it. The guard has checked the Host header."""
    return f"{request.scope['scheme']}://{request.headers['host']}"


def required(request: Request, name: str) -> str:
    """Return a query parameter that must be present."""
    if value := request.query_params.get(name, "").strip():
        return value
    raise UsageError(f"The parameter {name} is missing. Add ?{name}=... to the URL.")


def whole_number(request: Request, name: str) -> int | None:
    """Return a query parameter as a number, or None if it is absent."""
    text = request.query_params.get(name, "").strip()
    if text and not (text.isascii() and text.isdigit() and len(text) <= _MAX_DIGITS):
        raise UsageError(f"{name}={text[:40]} is not valid. Give a whole number, 0 or more.")
    return int(text) if text else None


def json_object(data: str | bytes) -> dict[str, Any] | None:
    """Parse a JSON object whose strings can all be stored. Anything else gives None."""
    try:
        document = json.loads(data)
        json.dumps(document, ensure_ascii=False).encode()  # refuses half a surrogate pair
    except (ValueError, RecursionError):
        return None
    return document if isinstance(document, dict) else None
