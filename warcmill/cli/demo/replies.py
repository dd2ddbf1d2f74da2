"""Building blocks for sites. A site is a function from a request to a reply."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

PORT = "{port}"


@dataclass(frozen=True)
class Request:
    """An HTTP request, as a site sees it."""

    host: str
    port: int
    target: str
    headers: dict[str, str]  # names in lower case
    seen: int  # earlier requests for this target on this host


@dataclass(frozen=True)
class Reply:
    """An HTTP response. The server adds Content-Length, or else sends `wire` as it is and closes the connection."""

    status: int = 200
    headers: Sequence[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""
    wire: Callable[[], Iterable[bytes]] | Iterable[bytes] | None = None
    names_port: bool = False  # "{port}" in the body and the headers stands for the server's port

    def on_port(self, port: int) -> "Reply":
        if not self.names_port:
            return self
        headers = [(name, value.replace(PORT, str(port))) for name, value in self.headers]
        return replace(self, headers=headers, body=self.body.replace(PORT.encode(), b"%d" % port), names_port=False)


Site = Callable[[Request], Reply]


def text(
    body: str | bytes,
    status: int = 200,
    headers: Sequence[tuple[str, str]] = (),
    content_type: str = "text/plain; charset=utf-8",
) -> Reply:
    """Make a plain text reply."""
    if not any(name.lower() == "content-type" for name, _ in headers):
        headers = [("Content-Type", content_type), *headers]
    return Reply(status, list(headers), body.encode() if isinstance(body, str) else body, names_port=True)


def html(
    body: str | bytes,
    status: int = 200,
    headers: Sequence[tuple[str, str]] = (),
    content_type: str = "text/html; charset=utf-8",
) -> Reply:
    """Make an HTML reply."""
    return text(body, status, headers, content_type)


def links(*hrefs: str) -> Reply:
    """Make a page of links. The hrefs go in unescaped, so that a test can write any markup."""
    return html("<title>Links</title>" + "".join(f'<p><a href="{href}">link {n}</a>' for n, href in enumerate(hrefs)))


def redirect(location: str, status: int = 301) -> Reply:
    """Make a redirect."""
    return Reply(status, [("Location", location)], names_port=True)


def static_site(pages: Mapping[str, Reply | Sequence[Reply]], default: Reply | Site | None = None) -> Site:
    """Make a site from replies by target. A list is served in turn, and its last reply then repeats."""

    def site(request: Request) -> Reply:
        found = pages.get(request.target, default)
        if found is None:
            return text("Not found", 404)
        if isinstance(found, Reply):
            return found
        return found(request) if callable(found) else found[min(request.seen, len(found) - 1)]

    return site
