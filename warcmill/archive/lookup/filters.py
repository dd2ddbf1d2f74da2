"""The CDX API's `filter`, as pywb reads it: `[!][=|~]field:value` is [not] contains, equals or matches."""

from collections.abc import Callable

import regex

from warcmill.archive.index.cdxj import FIELDS, IndexEntry
from warcmill.errors import UsageError

Test = Callable[[IndexEntry], bool]

_NAMES = {name: name for name in ("urlkey", "timestamp", *FIELDS)}
_NAMES |= {"original": "url", "mimetype": "mime", "statuscode": "status"}  # the Wayback Machine's
_MAX_PATTERN = 1000
_MATCH_SECONDS = 0.5
_MAX_REPEATS = 10_000


def parse_filter(text: str) -> Test:
    """With no field, the whole line is tested."""
    is_negated, text = text.startswith("!"), text.removeprefix("!")
    operator = text[:1] if text.startswith(("=", "~")) else ""
    name, colon, value = text.removeprefix(operator).partition(":")
    if colon and name not in _NAMES:
        raise UsageError(f"A filter cannot test the field {name[:60]!r}. The fields are {', '.join(_NAMES)}.")
    accepts = _comparison(operator, value if colon else name)
    if not colon:
        return lambda entry: accepts(entry.line.decode()) != is_negated
    return lambda entry: accepts(entry.as_dict().get(_NAMES[name], "")) != is_negated


def _comparison(operator: str, value: str) -> Callable[[str], bool]:
    if operator == "~":
        return _matcher(value)
    return (lambda found: found == value) if operator else (lambda found: value in found)


def _matcher(source: str) -> Callable[[str], bool]:
    # The compiler unrolls counted repeats, and nested ones multiply.
    repeats = 1
    for count in regex.findall(r"\{([0-9]+)", source[:_MAX_PATTERN]):
        repeats *= max(1, int(count))
    if len(source) > _MAX_PATTERN or repeats > _MAX_REPEATS:
        raise UsageError("The filter's regular expression is too long or repeats too much. Write a simpler one.")
    try:
        pattern = regex.compile(source)
    except (regex.error, RecursionError) as error:
        raise UsageError(f"The filter {source!r} is not a regular expression: {error}.") from None

    def matches(found: str) -> bool:
        try:
            return pattern.match(found, timeout=_MATCH_SECONDS) is not None
        except TimeoutError:
            raise UsageError(f"The filter {source!r} takes too long. Write a simpler one.") from None

    return matches
