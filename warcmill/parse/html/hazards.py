"""Spots markup on which the tree builder would spend seconds or gigabytes. Once started, it cannot be stopped.

The checks err on the safe side, because a page that fails one is only flattened.
"""

import re
from itertools import pairwise

from warcmill.parse.html.tags import ATTRIBUTE, TAG_NAME

# Most tags search the stack of open elements, so time is tags times depth: half a second at worst for this many.
MAX_TAGS = 16_000
_MAX_BYTES = 140_000_000  # of nodes and text that the builder copies
_NODE_BYTES = 180  # an element or an attribute

# Each attribute is compared with the others in its tag, and each new name with many of the page's.
_MAX_TAG_ATTRIBUTES = 1_000
_MAX_PAGE_ATTRIBUTES = 60_000
_FEW_ATTRIBUTES_BYTES = 40_000  # no shorter page has room for enough of them
_PROBE_STRIDE = 16_384
_ATTRIBUTE = re.compile(ATTRIBUTE)
_TAG = re.compile(b"<(%b)((?:%b){0,%d}+)" % (TAG_NAME, ATTRIBUTE, _MAX_TAG_ATTRIBUTES + 1))

# b, big, code, em, font, i, nobr, s, small, strike, strong, tt and u, factored for speed, with attributes and no end
# tag soon after. Without attributes there are too few kinds to do harm. Only one <a> is open at a time, so only a
# long one can.
_UNCLOSED_FORMATTING = re.compile(
    rb"""<( [bcefinstu](?:ig|ode|m|ont|obr|mall|trike|trong|t|) | a(?=\s[^>]{200}) )[\s/]
    (?! (?:[^<]*+<(?!/?\1[\s/>])){0,16}+ [^<]*+</\1[\s>] )""",
    re.VERBOSE,
)
_IDENTICAL_KEPT = 3  # the HTML Standard's "Noah's Ark clause"

# Comments, and tags that may be ignored or put elsewhere, so that the text on either side of them is joined.
_MAY_JOIN_TEXT = re.compile(
    rb"<(?:!|t(?:[dhr]|body|foot)|c(?:ol|aption)|f(?:orm|rame)|body|h(?:tml|ead)|/(?:body|html|[a-z]++\s))"
)


def is_hazardous(lower_markup: bytes, tags: int) -> bool:
    """Whether building this markup's tree could take too long. `tags` is the number of `<` in it."""
    return (
        tags > MAX_TAGS
        or _has_crowded_tags(lower_markup)
        or _reopens_formatting(lower_markup, tags)
        or _recopies_text(lower_markup, tags)
    )


def _has_crowded_tags(markup: bytes) -> bool:
    """Looks only at the tags that lie across evenly spaced points: a long one cannot miss them all."""
    if len(markup) < _FEW_ATTRIBUTES_BYTES:
        return False
    estimate, merged = 0.0, 0
    for point in range(_PROBE_STRIDE, len(markup), _PROBE_STRIDE):
        start = markup.rfind(b"<", point - _PROBE_STRIDE, point)
        if start < 0 or not (tag := _TAG.match(markup, start, point + _PROBE_STRIDE)):
            continue
        attributes = len(_ATTRIBUTE.findall(tag[2]))
        if tag.end() >= point:
            estimate += attributes * max(_PROBE_STRIDE / len(tag[0]), 1)
        merged += tag[1] in (b"html", b"body")  # The attributes of all of these land on one element.
        if attributes > _MAX_TAG_ATTRIBUTES or estimate > _MAX_PAGE_ATTRIBUTES or merged > 2:
            return True
    return False


def _reopens_formatting(markup: bytes, tags: int) -> bool:
    """A formatting element that is never closed is copied, with its attributes, into every later block."""
    allowed = _MAX_BYTES // max(tags, 1)
    copies: dict[bytes, int] = {}
    for unclosed in _UNCLOSED_FORMATTING.finditer(markup):
        if tag := _TAG.match(markup, unclosed.start()):
            copies[tag[0]] = copies.get(tag[0], 0) + 1
            if copies[tag[0]] <= _IDENTICAL_KEPT:
                allowed -= len(tag[0]) + _NODE_BYTES * (1 + len(_ATTRIBUTE.findall(tag[2])))
            if allowed < 0:
                return True
    return False


def _recopies_text(markup: bytes, tags: int) -> bool:
    """A text node is copied whenever more is joined to it. On average a quarter of the final size is left behind."""
    allowed = 4 * _MAX_BYTES
    if tags * len(markup) < allowed:
        return False
    joints = [match.start() for match in _MAY_JOIN_TEXT.finditer(markup)]
    if len(joints) * len(markup) < allowed:
        return False
    text_bytes = sum(end - max(markup.rfind(b">", start, end), start) for start, end in pairwise([0, *joints]))
    return len(joints) * text_bytes > allowed
