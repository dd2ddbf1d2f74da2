"""An archived response made safe to show. Of its headers, only a checked type and coding pass."""

import html
import re
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from warcmill.archive.lookup import Capture
from warcmill.parse import is_html, sniff_type
from warcmill.parse.charset import decode
from warcmill.reports.explain import explain
from warcmill.server.context import served
from warcmill.server.replay_paths import REPLAY, into_archive

_HEADER_VALUE = re.compile(r"[\w.+-]+/[\w.+-]+(?:; ?charset=\"?[\w.:-]+\"?)?", re.ASCII | re.IGNORECASE)
# Types that hold no link. SVG, XML and PDF do.
_INERT = re.compile(r"(?:image|audio|video|font)/[a-z0-9.-]+")
_TEXTUAL = re.compile(r"text/.*|application/.*(?:json|xml|javascript)")
_SAVE = {"Content-Disposition": "attachment"}
_BINARY = "application/octet-stream"


def confinement(request: Request, *, readable: bool = False) -> dict[str, str]:
    """Return the headers that sandbox an archived page. No script may run, since it could navigate to the live web.

    A `readable` page may be framed by ours alone, whose script can then see where it is clicked.
    """
    sandbox = "sandbox allow-same-origin; frame-ancestors 'self'" if readable else "sandbox"
    host = request.headers["host"]
    archive = "'self'" if host.startswith("[") else host + REPLAY  # a policy cannot name an IPv6 address
    policy = (
        f"{sandbox}; default-src 'none'; style-src {archive} data: 'unsafe-inline'; frame-src {archive}; "
        + "".join(f"{kind}-src {archive} data:; " for kind in ("img", "font", "media"))
        + "form-action 'none'; base-uri 'none'"
    )
    # A browser loads fonts only with CORS. No page can set this request header, or read a font's bytes back.
    is_font = request.headers.get("sec-fetch-dest") == "font"
    for_fonts = {"Access-Control-Allow-Origin": "null", "Cache-Control": "no-store"} if is_font else {}
    return {"Content-Security-Policy": policy} | for_fonts


def as_it_looked(capture: Capture) -> Response:
    """Serve a capture for viewing, with its links pointed at the archive."""
    response = capture.response
    if response.still_encoded:
        return as_stored(capture)
    declared, status = response.header("content-type"), _status(capture)
    mime = sniff_type(declared, response.body)
    if _INERT.fullmatch(mime):
        return Response(response.body, status, media_type=mime)
    if not (is_html(mime) or _TEXTUAL.fullmatch(mime)):
        return Response(response.body, status, _SAVE, mime if _HEADER_VALUE.fullmatch(mime) else _BINARY)
    text, _, codec = decode(response.body, declared)
    rewriter = into_archive(capture.entry.url, capture.entry.timestamp, codec)
    if is_html(mime):
        return HTMLResponse(rewriter.page(text), status)
    if mime == "text/css":
        return Response(rewriter.style_sheet(text), status, media_type="text/css")
    return Response(text, status, media_type="text/plain")


def as_stored(capture: Capture) -> Response:
    """Serve a capture's exact body as a download, since its links still lead to the live web."""
    response = capture.response
    declared = _HEADER_VALUE.match(response.header("content-type") or "")
    headers = _SAVE | {"Content-Type": declared[0] if declared else _BINARY}
    coding = response.header("content-encoding") or ""
    if response.still_encoded and re.fullmatch(r"[a-zA-Z0-9-]+(?:, ?[a-zA-Z0-9-]+)*", coding):
        headers["Content-Encoding"] = coding
    return Response(response.body, _status(capture), headers)


def absent(request: Request, url: str) -> Response:
    """Serve the page for a URL with no capture. A person is told why, which would cost too much for each image."""
    is_page = request.headers.get("sec-fetch-dest", "document") == "document" and "text/html" in request.headers.get(
        "accept", ""
    )
    reasons = "".join(f"<p>{html.escape(reason)}" for reason in (_reasons(request, url) if is_page else ()))
    return HTMLResponse(
        '<!doctype html><title>Not in the archive</title><body style="font: 16px system-ui; margin: 3em">'
        f"<h1>Not in the archive</h1><p>This crawl has no capture of <code>{html.escape(url)}</code>.{reasons}"
        f'<p><a href="/url?{urlencode({"url": url})}">What happened to this URL</a>',
        404,
    )


def _reasons(request: Request, url: str) -> list[str]:
    report = explain(served(request).crawl(), url)
    reasons = [obstacle["message"] for obstacle in report["obstacles"]]
    if report["last_fetch"]:
        reasons.append(f"Its last request ended with {report['reason'] or report['outcome']}.")
    return [*(reasons or ["It waits for its turn."]), *(f"The crawl knows {one}" for one in report["similar"])]


def _status(capture: Capture) -> int:
    """Choose the status to replay. Some would forbid the body, or make the browser ask for a password."""
    status = capture.response.status
    return 403 if status in (401, 407) else status if 400 <= status < 600 else 200
