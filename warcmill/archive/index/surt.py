"""The sort key of the Wayback Machine and pywb. A replay tool computes it for itself, so ours must equal theirs."""

import re
from functools import lru_cache
from string import punctuation
from urllib.parse import quote_from_bytes, unquote_to_bytes

_UNESCAPED = punctuation.replace("#", "").replace("%", "")
_WWW = re.compile(r"^www\d*\.")
# ASP.NET's sessions without cookies, in both its spellings.
_PATH_SESSIONS = [
    re.compile(rf"(.*/)\({session}\)/([^?]+\.aspx.*)") for session in (r"(?:[a-z]\([0-9a-z]{24}\))+", "[0-9a-z]{24}")
]
_QUERY_SESSIONS = [
    re.compile(rf"(.*){session}(?:&(.*))?")
    for session in (
        "jsessionid=[0-9a-z]{32}",
        "phpsessid=[0-9a-z]{32}",
        "sid=[0-9a-z]{32}",
        "aspsessionid[a-z]{8}=[a-z]{24}",
        "cfid=[^&]+&cftoken=[^&]+",
    )
]


def surt_key(url: str) -> str:
    """`https://www.a.test/Docs/?b=1&a=2` as `test,a)/docs?a=2&b=1`. The URL is one that `urls.resolve` has made."""
    scheme, _, authority, target = url.split("/", 3)
    path, _, query = target.partition("?")
    key = _site(scheme, authority) + _path(f"/{path}")
    return f"{key}?{query}" if query and (query := _query(query)) else key


@lru_cache(maxsize=4096)
def _site(scheme: str, authority: str) -> str:
    host, colon, port = authority.rpartition(":")
    if not colon or authority.endswith("]"):
        host, port = authority, ""
    host = _WWW.sub("", host.strip("[]").replace("..", ".").strip("."))
    is_usual = port in ("", "443" if scheme == "https:" else "80")
    return ",".join(reversed(host.split("."))) + ("" if is_usual else f":{port}") + ")"


def _path(path: str) -> str:
    path = _escaped_once(path).lower()
    if "//" in path or "/." in path:
        path = _without_dots(path)
    if ".aspx" in path:
        path = _without_sessions(path, _PATH_SESSIONS)
    return path.removesuffix("/") or "/"


def _without_dots(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == ".." and kept:
            kept.pop()
        elif segment != ".":
            kept.append(segment)
    return "/" + "/".join(filter(None, kept))


def _query(query: str) -> str:
    query = _escaped_once(query).lower()
    if "id" in query:
        query = _without_sessions(query, _QUERY_SESSIONS)
    return "&".join(sorted(query.split("&"), key=lambda parameter: parameter.split("=", 1)))


def _without_sessions(text: str, patterns: list[re.Pattern[str]]) -> str:
    for pattern in patterns:
        if found := pattern.fullmatch(text):
            text = found[1] + (found[2] or "")
    return text


def _escaped_once(text: str) -> str:
    if "%" not in text and " " not in text and text.isascii():
        return text
    data = text.encode()
    while (plain := unquote_to_bytes(data)) != data:
        data = plain
    return quote_from_bytes(data, _UNESCAPED)
