"""Resolves links to absolute URLs as a browser does (the WHATWG URL standard), and slices resolved URLs."""

import atexit
import codecs
import re
from functools import lru_cache
from urllib.parse import quote_from_bytes

import can_ada

MAX_LINK_LENGTH = 65_536
_MAX_HOST_LENGTH = 253
_MAX_LABEL_LENGTH = 63

# Nearly every URL: no userinfo, and a host too short to break a DNS limit, with no empty label.
_has_plain_authority = re.compile(r"https?://(?=[^/@]{1,63}/)(?:[^./:]++\.)*+[^./:]++[:/]").match
_match_parts = re.compile(r"(?P<scheme>https?://)(?:[^/@]*+@)?(?P<host>\[[^/]*\]|[^/:]*+)(?P<rest>.*)").match
_BEFORE_AUTHORITY = r"(?:[^/\\?#:]*+:[/\\\t\r\n]*+|[\x00- ]*+[/\\][\t\r\n]*+[/\\][/\\\t\r\n]*+)"
_has_vast_authority = re.compile(_BEFORE_AUTHORITY + r"[^/\\?#]{1024}").match
_has_international_host = re.compile(_BEFORE_AUTHORITY + r"[^/\\?#%\x80-\U0010ffff]*+[^/\\?#]").match

_CONTROLS_AND_SPACE = "".join(map(chr, range(0x21)))
_TABS_AND_NEWLINES = dict.fromkeys(b"\t\r\n")
_PRINTABLE = bytes(range(0x21, 0x7F))
_PRINTABLE_IN_QUERY = _PRINTABLE.replace(b"#", b"")
# Python's encoders take these; the Encoding standard's do not.
_REFUSED_BY_BROWSERS = {"iso2022_jp": dict.fromkeys(b"\x0e\x0f\x1b", "\ufffd"), "gb18030": {0xE5E5: "%26%2358853%3B"}}
_UNENCODABLE = "warcmill.query"


def resolve(href: str, base: str | None = None, encoding: str = "utf-8") -> str | None:
    """The http(s) URL that `href` names on a page at `base` in charset `encoding`, or None if it names none.

    The result is printable ASCII, with no fragment, userinfo or trailing dot on its host.
    """
    if len(href) > 1024 and not _is_short(href):
        return None
    try:
        if encoding != "utf-8" and "?" in href and not (href.isascii() and href.isprintable()):
            href = _escape_query(href, encoding)
        url = _parse(href, base).partition("#")[0]
    except ValueError:
        return None
    return url if _has_plain_authority(url) else _with_plain_authority(url)


def resolve_location(header_value_latin1: str, base: str) -> str | None:
    """The target of a Location header. Raw bytes are escaped one by one, so the server gets back what it sent."""
    return resolve(re.sub(r"[\x80-\xff]", lambda byte: f"%{ord(byte[0]):02X}", header_value_latin1), base)


def _parse(href: str, base: str | None) -> str:
    """Both libraries wrap ada. can_ada is four times as fast, but has older rules for international hosts."""
    if (href.isascii() and "%" not in href) or not _has_international_host(href):
        try:
            return (_parse_base(base) + href if base else can_ada.parse(href)).href
        except (ValueError, TypeError):  # TypeError is how can_ada refuses a lone surrogate.
            pass
    import ada_url  # Takes 35 ms, which most commands need not pay.

    return (ada_url.URL(href, base) if base and _is_short(base) else ada_url.URL(href)).href


@lru_cache(maxsize=16)
def _parse_base(base: str) -> can_ada.URL:
    return can_ada.parse(base if _is_short(base) and not _has_international_host(base) else "")


# nanobind reports a URL that is still cached at exit as a leak, on the user's terminal.
atexit.register(_parse_base.cache_clear)


def _is_short(link: str) -> bool:
    """Converting an international host takes quadratic time, so one that cannot be real never reaches a parser."""
    return len(link) <= MAX_LINK_LENGTH and not _has_vast_authority(link)


def _with_plain_authority(url: str) -> str | None:
    parts = _match_parts(url)
    if parts is None:
        return None
    host = parts["host"].removesuffix(".")
    if len(host) > _MAX_HOST_LENGTH or not all(0 < len(label) <= _MAX_LABEL_LENGTH for label in host.split(".")):
        return None
    return parts["scheme"] + host + parts["rest"]


def _escape_query(href: str, encoding: str) -> str:
    """Escapes the query in the page's charset, which the parser would do in UTF-8."""
    codec = _query_codec(encoding)
    front, mark, query = href.strip(_CONTROLS_AND_SPACE).partition("#")[0].partition("?")
    if codec is None or not mark:
        return href
    query.encode()  # Refuses lone surrogates, as the parser would.
    query = query.translate(_TABS_AND_NEWLINES | _REFUSED_BY_BROWSERS.get(codec.name, {}))
    escaped = quote_from_bytes(codec.encode(query, _UNENCODABLE)[0], _PRINTABLE_IN_QUERY)
    return f"{front}?{escaped}"


@lru_cache(maxsize=64)
def _query_codec(encoding: str) -> codecs.CodecInfo | None:
    """The codec for a browser's or Python's name of a charset, or None where queries are in UTF-8."""
    import webencodings  # Few links need it, and no command should wait for it.

    known = webencodings.lookup(encoding)
    try:
        codec = known.codec_info if known else codecs.lookup(encoding)
    except LookupError:
        return None
    return None if codec.name.startswith(("utf", "replacement")) else codec


def _as_character_references(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(f"%26%23{ord(letter)}%3B" for letter in error.object[error.start : error.end]), error.end


codecs.register_error(_UNENCODABLE, _as_character_references)


# The earliest place for the slash that starts the path: after "https://", or after "http://" and one letter.
_PAST_SCHEME = 8


def host_of(url: str) -> str:
    """The host without its port. An IPv6 address keeps its brackets."""
    authority = url.split("/", 3)[2]
    if ":" not in authority or authority[-1] == "]":
        return authority
    return authority.rpartition(":")[0]


def origin_of(url: str) -> str:
    """Scheme, host and port, such as `http://a.test:81`."""
    return url[: url.index("/", _PAST_SCHEME)]


def authority_of(url: str) -> str:
    """Host and port, such as `a.test:81`."""
    return origin_of(url).partition("://")[2]


def port_of(url: str) -> str:
    """The port, or empty text for the scheme's usual one."""
    port = origin_of(url).rpartition(":")[2]
    return port if port.isdigit() else ""


def target_of(url: str) -> str:
    """Path and query, as they stand in the request line."""
    return url[url.index("/", _PAST_SCHEME) :]
