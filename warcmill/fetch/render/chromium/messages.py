"""What a task and its browser process say to each other, as pickles that each follow their length."""

import pickle
from typing import NamedTuple

LENGTH_BYTES = 4
# How long a browser process that is no longer wanted waits for Chromium to finish starting, so as to end it.
PARTING_SECONDS = 15
NO_SANDBOX = "its sandbox cannot work here"
Headers = tuple[tuple[str, str], ...]

# To the browser process.


class Launch(NamedTuple):
    program: str
    folder: str  # for all that the browser writes
    sandbox: bool
    user_agent: str
    max_events: int
    max_bytes: int


class Open(NamedTuple):
    url: str
    content_type: str | None
    body: bytes


class Answer(NamedTuple):
    status: int
    headers: Headers = ()
    body: bytes = b""


class Reply(NamedTuple):
    number: int
    answer: Answer | None  # None makes the request fail


class Hurry(NamedTuple):
    """Wait for nothing more, and fire no further event."""


# From it.


class Ready(NamedTuple):
    version: str
    process: int  # Chromium's, which leads a process group of its own


class Ask(NamedTuple):
    number: int
    url: str
    is_script: bool  # else it is data, from fetch or XMLHttpRequest
    headers: Headers = ()


class Snapshot(NamedTuple):
    """Sent whenever the page has more to show, so that a later hang loses only what would have followed."""

    html: bytes


class Done(NamedTuple):
    failure: str | None = None
    is_sound: bool = False  # despite the failure, which was the page's own


class Rendering(NamedTuple):
    """The last snapshot and the end. With both, the browser failed after it had shown that much."""

    html: bytes | None
    failure: str | None = None


def pack(message: object) -> bytes:
    data = pickle.dumps(message)
    return len(data).to_bytes(LENGTH_BYTES) + data
