"""Rewrites any markup, in linear time, as shallow markup with the same text, links and metadata.

A tag that carries nothing gives way to the white space it stands for. The others are closed at once, or before the
next of their kind, and keep only the attributes that are read.
"""

import re
from collections.abc import Iterable

from warcmill.parse.html import tags
from warcmill.parse.html.metadata import EXTRA_ATTRIBUTES, LINK_ATTRIBUTES, META_ATTRIBUTES
from warcmill.parse.html.text import LINE_MARK

# Both are checked between batches.
MAX_ANCHORS = 50_000
_MAX_OTHER_TAGS = 20_000
_BATCH_TOKENS = 10_000
_MAX_ATTRIBUTES = 16
_SLASH = ord("/")


def _any_of(names: Iterable[str]) -> bytes:
    return b"(?:%b)" % "|".join(sorted(names)).encode()


_RAW_TEXT = tags.HIDDEN | {"textarea", "xmp"}
_KEEPS_CONTENT = (b"title", b"style", b"textarea", b"xmp")
_WRAPPERS = {b"pre", b"noscript"}
_NEVER_KEPT = (b"plaintext", b"frameset")  # They would swallow the rest of the page.
_SPACING = {name.encode(): b" " for name in tags.WORD_STARTS | tags.SPACED} | {
    name.encode(): LINE_MARK for name in tags.BLOCKS | tags.LINE_STARTS | tags.PREFORMATTED
}

_REST_OF_TAG = rb"(?:>|(?:%b)*+[\s/]*+>?)" % tags.ATTRIBUTE
_RAW_ELEMENTS = b"|".join(
    rb"%b(?=[\s/>])%b(?:[^<]++|<(?!/%b[\s/>]))*+" % (name.encode(), _REST_OF_TAG, name.encode())
    for name in sorted(_RAW_TEXT)
)
_COMMENT = rb"!--(?:-?>|.*?(?:--!?>|\Z))|[!?/][^>]*+>?"
_RAW_INITIALS = "".join(sorted({name[0] for name in _RAW_TEXT})).encode()  # spares other tags the list of names
_TOKEN = re.compile(
    b"(<(?:(?=[%b])(?:%b)|/?+%b%b|%b|<*(?![a-z/!?])))"
    % (_RAW_INITIALS, _RAW_ELEMENTS, tags.TAG_NAME, _REST_OF_TAG, _COMMENT),
    re.DOTALL | re.IGNORECASE,
)
_NAME = re.compile(b"</?(%b)" % tags.TAG_NAME)
_REST = re.compile(b"(%b)(.*)" % _REST_OF_TAG, re.DOTALL)  # the rest of the tag, and the text of a raw element
_READ = _any_of({*LINK_ATTRIBUTES, *EXTRA_ATTRIBUTES, *META_ATTRIBUTES, "lang"}) + rb"(?![^\s/>=])"
_READ_ATTRIBUTE = re.compile(
    rb"(?:(?![\s/]*+%b)%b)*+[\s/]*+(%b%b)?" % (_READ, tags.ATTRIBUTE, _READ, tags.ATTRIBUTE_VALUE), re.IGNORECASE
)
_PLAIN_ANCHOR = re.compile(
    rb"""<a(?: (?:class|title|rel)="[^"<]*+")?+ href="[^"<]*+"(?: (?:class|title)="[^"<]*+")?+>"""
)
_MAY_CARRY = re.compile(rb"%b\s*+=" % _any_of({*LINK_ATTRIBUTES, "content"}))


def flatten(markup: bytes) -> bytes:
    """Rewrites markup as shallow markup that is safe to build a tree from."""
    batches = [b"<body>"]
    anchors = others = 0
    while markup:
        parts = _TOKEN.split(markup, _BATCH_TOKENS)
        markup = parts.pop() if len(parts) > 2 * _BATCH_TOKENS else b""
        tokens = parts[1::2]
        rewritten = {token: _rewrite(token, anchors < MAX_ANCHORS, others < _MAX_OTHER_TAGS) for token in set(tokens)}
        parts[1::2] = map(rewritten.__getitem__, tokens)
        batch = b"".join(parts)
        new_anchors = batch.count(b"<a ")
        anchors += new_anchors
        others += batch.count(b"<") - batch.count(b"</") - batch.count(b"<wbr>") - new_anchors
        batches.append(batch)
    return b"".join(batches)


def _rewrite(token: bytes, keep_anchors: bool, keep_others: bool) -> bytes:
    tag = _NAME.match(token)
    if not tag:
        return b"" if token.strip(b"<") else b"&lt;" * len(token)
    name = tag[1].lower()
    if name == b"a":
        return b"</a>" + _anchor(token) if keep_anchors and token[1] != _SLASH else b"</a>"
    spacing = _SPACING.get(name, b"")
    is_kept = keep_others and token[1] != _SLASH
    if name in _WRAPPERS:
        return b"</a></%b>%b" % (name, b"<%b>" % name if is_kept else spacing)
    return _closed_element(name, token[tag.end() :]) + spacing if is_kept else spacing


def _anchor(token: bytes) -> bytes:
    if _PLAIN_ANCHOR.fullmatch(token):
        return token
    attributes = _read_attributes(token[2:])
    return b"<a %b>" % attributes if b"href" in attributes.lower() else b""


def _closed_element(name: bytes, after_name: bytes) -> bytes:
    """Nothing, unless it has something to give."""
    if name in _KEEPS_CONTENT:
        return b"<%b>%b</%b>" % (name, _REST.findall(after_name)[0][1], name)
    if name in _NEVER_KEPT or not (name == b"html" or _MAY_CARRY.search(after_name.lower())):
        return b""
    name = b"iframe" if name == b"frame" else name
    attributes = _read_attributes(_REST.findall(after_name)[0][0])
    # Where the builder ignores the tag, <wbr> keeps it from joining the text on either side.
    return b"<%b %b></%b><wbr>" % (name, attributes, name)


def _read_attributes(rest_of_tag: bytes) -> bytes:
    return b" ".join(_READ_ATTRIBUTE.findall(rest_of_tag.removesuffix(b">"))[:_MAX_ATTRIBUTES])
