"""Where captures are served."""

from urllib.parse import quote

from warcmill.urls import resolve

REPLAY = "/web/"


def replay_path(timestamp: str, url: str, *, raw: bool = False) -> str:
    return f"{REPLAY}{timestamp}{'id_' if raw else ''}/{url}"


def into_archive(href: str, base: str, timestamp: str, codec: str = "utf-8") -> str | None:
    """What a reference on an archived page becomes. None if the archive can hold nothing of its kind."""
    if href.strip().startswith("#"):
        return href.strip()
    url, fragment = resolve(href, base, codec), href.partition("#")[2].strip()
    return url and replay_path(timestamp, url) + (f"#{quote(fragment, safe='%/=&:!')}" if fragment else "")
