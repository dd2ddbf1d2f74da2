"""A client for one index of OpenSearch or Elasticsearch, which share the few calls that it makes."""

import os
import random
import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import orjson
import requests
from requests.auth import HTTPBasicAuth

from warcmill.errors import UsageError, WarcmillError

CREDENTIALS = "WARCMILL_SEARCH_AUTH"
Action = tuple[str, bytes]  # a row's id, and its lines of a bulk request

_INDEX_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,200}")
_BUSY = (429, 502, 503, 504)
_WAITS = (0.5, 1, 2, 4, 8, 15, 30, 30, 30)  # seconds
_TIMEOUT = (10, 120)
_BULK_BYTES, _BULK_ACTIONS, _SCROLL_ROWS = 5 << 20, 1000, 5000


@dataclass(frozen=True)
class SearchIndex:
    """Its URLs hold no credentials, so they may be shown."""

    server: str
    name: str
    credentials: str = field(default="", repr=False)  # USER:PASSWORD, or an API key

    @classmethod
    def at(cls, url: str) -> "SearchIndex":
        try:
            parts = urlsplit(url)
            (user, _, host), (path, _, name) = parts.netloc.rpartition("@"), parts.path.rstrip("/").rpartition("/")
            is_valid = parts.hostname and parts.port != 0 and _INDEX_NAME.fullmatch(name) and not parts.query
        except ValueError:
            is_valid = False
        if not is_valid:
            raise UsageError("Write the server's URL and then the index in lower case: http://localhost:9200/pages.")
        return cls(f"{parts.scheme}://{host}{path}", name, unquote(user) or os.environ.get(CREDENTIALS, "").strip())

    @property
    def url(self) -> str:
        return f"{self.server}/{self.name}"

    def connect(self) -> "Connection":
        return Connection(self)


class Connection(requests.Session):
    """Tries each request again, for about two minutes, while the server is busy or out of reach."""

    def __init__(self, index: SearchIndex) -> None:
        super().__init__()
        self._index = index
        user, colon, password = index.credentials.partition(":")
        if colon:
            self.auth = HTTPBasicAuth(user.encode(), password.encode())
        elif user:
            self.headers["Authorization"] = f"ApiKey {quote(user, safe='+/=')}"

    def create_index(self, mappings: dict[str, Any]) -> None:
        """An index that exists stays as it is."""
        if self._send("HEAD", self._index.name, allowed=(404,)).status_code == 404:
            self._json("PUT", self._index.name, {"mappings": mappings})

    def refresh(self) -> None:
        self._send("POST", f"{self._index.name}/_refresh")

    def scroll(self, query: dict[str, Any], fields: list[str]) -> Iterator[list[dict[str, Any]]]:
        """The matching rows in batches, each with its `_id`."""
        search = {"query": query, "_source": fields, "size": _SCROLL_ROWS, "sort": ["_doc"], "track_total_hits": True}
        found, count = self._json("POST", f"{self._index.name}/_search?scroll=5m", search), 0
        total = found["hits"]["total"]["value"]
        while hits := found["hits"]["hits"]:
            count += len(hits)
            yield [hit["_source"] | {"_id": hit["_id"]} for hit in hits]
            found = self._json("POST", "_search/scroll", {"scroll": "5m", "scroll_id": found["_scroll_id"]})
        with suppress(WarcmillError, KeyError):
            self._json("DELETE", "_search/scroll", {"scroll_id": found["_scroll_id"]})
        if count != total or found["_shards"]["failed"]:
            raise WarcmillError(f"{self._index.url} listed only a part of its documents. Run the export again.")

    def bulk(self, actions: Iterable[Action]) -> Iterator[tuple[str, str | None]]:
        """Each id with why it was refused, or with None."""
        batch: list[Action] = []
        size = 0
        for action in actions:
            batch.append(action)
            if (size := size + len(action[1])) >= _BULK_BYTES or len(batch) == _BULK_ACTIONS:
                yield from self._bulk(batch)
                batch, size = [], 0
        yield from self._bulk(batch) if batch else ()

    def _bulk(self, batch: list[Action]) -> Iterator[tuple[str, str | None]]:
        for wait in (*_WAITS, None):
            body = b"".join(lines for _, lines in batch)
            # A batch may be more than the server ever takes, which it says with either status.
            allowed = (413, 429) if len(batch) > 1 else (413,)
            answer = self._send("POST", f"{self._index.name}/_bulk", body, allowed, "application/x-ndjson")
            if not answer.ok and len(batch) == 1:
                yield batch[0][0], "it is larger than the server takes"
                return
            if not answer.ok:
                _pause(_WAITS[0] * (answer.status_code == 429))
                yield from self._bulk(batch[: len(batch) // 2])
                yield from self._bulk(batch[len(batch) // 2 :])
                return
            again = []
            for action, item in zip(batch, self._parsed(answer)["items"], strict=True):
                (result,) = item.values()
                if result["status"] in _BUSY:
                    again.append(action)
                    cause = _reason(result)
                else:
                    yield action[0], _reason(result) if "error" in result else None
            if not (batch := again):
                return
            if wait is None:
                raise WarcmillError(f"{self._index.url} stays too busy or too full ({cause}). Export again later.")
            _pause(wait)

    def _json(self, method: str, path: str, document: dict[str, Any]) -> Any:
        return self._parsed(self._send(method, path, orjson.dumps(document)))

    def _parsed(self, answer: requests.Response) -> Any:
        try:
            return orjson.loads(answer.content)
        except orjson.JSONDecodeError:
            raise UsageError(
                f"{self._index.server} does not answer as OpenSearch does. Check the URL's port."
            ) from None

    def _send(
        self, method: str, path: str, body: bytes = b"", allowed: tuple[int, ...] = (), kind: str = "application/json"
    ) -> requests.Response:
        server, headers = self._index.server, {"Content-Type": kind}
        for wait in _WAITS:
            try:
                answer = self.request(
                    method, f"{server}/{path}", data=body, headers=headers, timeout=_TIMEOUT, allow_redirects=False
                )
            except requests.exceptions.SSLError:
                raise UsageError(
                    f"TLS with {server} failed. If it has its own authority, name that file in REQUESTS_CA_BUNDLE."
                ) from None
            except requests.RequestException as error:
                problem = f"does not answer ({type(error).__name__})"
                if method == "HEAD":  # the export's first request
                    break
            else:
                if answer.status_code < 300 or answer.status_code in allowed:
                    return answer
                problem = f"answers with HTTP {answer.status_code} {_reason_in(answer)}".strip()
                if answer.status_code in (401, 403):
                    raise UsageError(f"{server} {problem}. Put USER:PASSWORD or an API key in {CREDENTIALS}.")
                if answer.status_code not in _BUSY:
                    break
            _pause(wait)
        raise WarcmillError(f"{server} {problem}. Check the server and its URL. The next export sends what is missing.")


def _pause(seconds: float) -> None:
    time.sleep(seconds * random.uniform(0.5, 1.5))  # Tasks that were refused together must not come back together.


def _reason(result: dict[str, Any]) -> str:
    error = result.get("error")
    return (f"{error.get('type')}: {error.get('reason')}" if isinstance(error, dict) else str(error or ""))[:300]


def _reason_in(answer: requests.Response) -> str:
    with suppress(ValueError, AttributeError):
        return _reason(answer.json())
    return ""
