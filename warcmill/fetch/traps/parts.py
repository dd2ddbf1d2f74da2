"""The parts that a URL could do without: its parameters, its path's segments, and its origin."""

import re
from collections.abc import Collection
from typing import NamedTuple

from warcmill.urls import origin_of, target_of
from warcmill.urls.patterns import parameters_of

PARAMETER, SEGMENT, TWIN = "parameter", "path part", "twin"
ANY = "*"
_MAX_TEXT = 60
# Long, and with letters and digits mixed as no title has them.
_find_token = re.compile(r"(?=[A-Za-z0-9]{12})(?:[A-Za-z]*+\d++[A-Za-z]){2}").search
_split_path = re.compile(r"(?=[/;])").split


class Part(NamedTuple):
    """A part of a URL. Parts of one `name` differ in their `value`."""

    kind: str
    key: str  # a parameter's name, a segment or * for any random one, or an origin
    value: str

    @property
    def name(self) -> str:
        return f"{self.kind} {self.key[:_MAX_TEXT]}" + (f" of {self.value}" if self.kind == TWIN else "")

    @property
    def full_name(self) -> str:
        return f"{self.name}={self.value[:_MAX_TEXT]}"

    @property
    def is_word(self) -> bool:
        """Whether its value may mean something that the other values do not, as `edit` and `view` do."""
        return self.kind == PARAMETER and not self.is_number and not looks_random(self.value)

    @property
    def is_number(self) -> bool:
        return self.value.lstrip("-").isdigit()


def looks_random(text: str) -> bool:
    """Whether text holds what may be a session id."""
    return len(text) >= 12 and _find_token(text) is not None


def parts_of(url: str) -> list[Part]:
    """A URL's parameters and segments. An index page is left out, since a folder has only one."""
    path, _, query = target_of(url).partition("?")
    segments = [one for one in _split_path(path) if len(one) > 1 and not one.startswith("/index.")]
    parts = [Part(SEGMENT, ANY if looks_random(one) else one.removeprefix("/"), one) for one in segments]
    return parts + [Part(PARAMETER, name, value) for name, value in parameters_of(query)] if query else parts


def without(url: str, parts: Collection[Part]) -> str:
    """The URL without those parts. Without its origin, it is on that origin's twin."""
    origin, (path, _, query) = origin_of(url), target_of(url).partition("?")
    if segments := [part.value for part in parts if part.kind == SEGMENT]:
        path = "".join(one for one in _split_path(path) if one not in segments) or "/"
    if dropped := [(part.key, part.value) for part in parts if part.kind == PARAMETER]:
        pairs = re.findall(r"([&;]?)([^&;]+)", query)
        query = "".join(mark + pair for mark, pair in pairs if pair.partition("=")[::2] not in dropped).lstrip("&;")
    origin = next((part.value for part in parts if part.kind == TWIN), origin)
    return origin + "/" * (path[0] != "/") + path + (f"?{query}" if query else "")


def parts_between(url: str, shorter: str) -> list[Part]:
    """The parts without which `url` is `shorter`. None if the two differ in any other way."""
    kept = parts_of(shorter)
    parts = [part for part in parts_of(url) if part not in kept]
    if origin_of(url) != origin_of(shorter):
        parts.append(Part(TWIN, origin_of(url), origin_of(shorter)))
    return parts if without(url, parts) == shorter else []
