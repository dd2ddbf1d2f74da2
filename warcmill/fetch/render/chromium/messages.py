"""The messages between a task and its browser process."""

from typing import NamedTuple

# How long a browser process that is no longer wanted waits for Chromium to finish starting, so as to end it.
PARTING_SECONDS = 15
NO_SANDBOX = "its sandbox cannot work here"
Headers = tuple[tuple[str, str], ...]

# To the browser process.


class Launch(NamedTuple):
    """Start Chromium so."""

    program: str
    folder: str  # for all that the browser writes
    sandbox: bool
    user_agent: str
    max_events: int
    max_bytes: int


class Open(NamedTuple):
    """Render this page."""

    url: str
    content_type: str | None
    body: bytes


class BrowserResponse(NamedTuple):
    """An HTTP response for the browser."""

    status: int
    headers: Headers = ()
    body: bytes = b""


class Reply(NamedTuple):
    """What came of the `BrowserRequest` with this number."""

    number: int
    answer: BrowserResponse | None  # None makes the request fail


class Hurry(NamedTuple):
    """Wait for nothing more, and fire no further event."""


# From it.


class Ready(NamedTuple):
    """Chromium has started."""

    version: str
    process: int  # Chromium's, which leads a process group of its own


class BrowserRequest(NamedTuple):
    """A page wants a subresource."""

    number: int
    url: str
    is_script: bool  # else it is data, from fetch or XMLHttpRequest
    headers: Headers = ()


class Snapshot(NamedTuple):
    """The page so far. One is sent whenever it has more to show, so that a later hang loses little."""

    html: bytes


class Done(NamedTuple):
    """The page is finished, or the browser has failed."""

    failure: str | None = None
    is_sound: bool = False  # despite the failure, which was the page's own


class Rendering(NamedTuple):
    """The last snapshot and the end. With both, the browser failed after it had shown that much."""

    html: bytes | None
    failure: str | None = None
