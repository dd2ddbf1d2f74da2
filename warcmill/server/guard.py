"""What every request must pass, and the headers that every response carries."""

import logging
import re
from collections.abc import Iterable

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from warcmill.server.replay_paths import REPLAY
from warcmill.urls import is_address

_HOST = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(?::[0-9]{1,5})?")
# A route that shows a page replaces the policy.
_DEFAULTS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}

logger = logging.getLogger(__name__)


class Guard:
    """Middleware that refuses unknown host names and cross-site requests, and adds security headers."""

    def __init__(self, app: ASGIApp, names: Iterable[str]) -> None:
        self._app = app
        self._names = {"localhost", *(name.lower() for name in names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_defaults(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _DEFAULTS.items():
                    headers.setdefault(name, value)
            await send(message)

        logger.debug("%s %s", scope.get("method"), scope["path"])
        refusal = self._refusal(scope["path"], Headers(scope=scope))
        await (PlainTextResponse(refusal, 403) if refusal else self._app)(scope, receive, send_with_defaults)

    def _refusal(self, path: str, headers: Headers) -> str | None:
        # A stranger's name that points here would make their page our origin (DNS rebinding). An IP address cannot.
        host = _HOST.fullmatch(headers.get("host", "").lower())
        if not host or not (host[1] in self._names or is_address(host[1])):
            return (
                "This server does not answer to that host name. Use its IP address, or start it with --allow-host NAME."
            )
        # An archived page is of no origin, so that its own images come as from another site.
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_foreign and headers.get("sec-fetch-dest") != "document" and not path.startswith(REPLAY):
            return "Pages of other sites, and archived ones, may not use this server."
        return None
