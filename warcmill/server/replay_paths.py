"""Where the server has each capture."""

from warcmill.parse.html.rewriting import Rewriter

REPLAY = "/web/"


def replay_path(timestamp: str, url: str, *, raw: bool = False) -> str:
    """Return the path at which a capture is served."""
    return f"{REPLAY}{timestamp}{'id_' if raw else ''}/{url}"


def into_archive(base: str, timestamp: str, codec: str) -> Rewriter:
    """Make the rewriter that points a capture's references at the captures of its time."""
    return Rewriter(base, lambda url, _: replay_path(timestamp, url), codec)
