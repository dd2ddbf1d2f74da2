"""Ways to name an element that may still find its like on another page, each with a guess at how likely that is."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import NamedTuple

from warcmill.items.rules.dom import Node
from warcmill.items.rules.model import Kind, Locator

_MAX_ANCESTORS = 8
_MAX_LABELLED_WORDS = 6  # in a line such as `Brand: Smith and Sons`
_IDENTIFIER = re.compile(r"[A-Za-z][\w-]*", re.ASCII)
_NAMING_ATTRIBUTES = re.compile(r"itemprop|itemtype|property|name|rel|data-(?:test|qa|cy|auto|role|hook|name|comp).*")
_GENERATED = re.compile(
    r"\d{3}|[_-]\d+[_-]|^(?:css|sc|jsx|svelte|ng)-|\d[A-Za-z]+\d|[a-z]\d[A-Z]|[A-Z]\d?[a-z]?[A-Z][a-z]?[A-Z][a-z]"
)
_GENERATED_ENDING = re.compile(r"([A-Za-z][A-Za-z_-]{3,}?(?:__|--|-sc-|[_-](?=\d)))[\w-]+", re.ASCII)
# They describe this page's product, and another's will differ.
_STATE = re.compile(
    r"(?:^|[_-])(?:is|has|active|selected|current|odd|even|first|last|featured|new|(?:un)?available|success|green|red"
    r"|in[_-]?stock|out[_-]?of[_-]?stock|sold[_-]?out)(?:$|--)|^(?:is|has)-",
    re.IGNORECASE,
)
_LOOKS = re.compile(
    r"(?:^|-)(?:col|row|grid|flex|text|font|size|color|bold|clearfix|left|right|center|[mp][trblxy]?|d|w|h)(?:-|$)"
)
_LABEL = re.compile(r"(?=.*[^\W\d_]{2})[^\d\"]{2,40}")


class Selector(NamedTuple):
    """A candidate path to an element, scored by how likely it is to work on other pages."""

    kind: Kind
    path: str
    score: float
    family: str  # Selectors of one family tend to break together.


def selectors_of(element: Node, scope: Node, data: frozenset[str]) -> Iterator[Selector]:
    """Selectors for an element within `scope`. Names that hold `data`, the examples' values, are avoided."""
    if element is scope and scope.getparent() is not None:
        yield Selector("xpath", ".", 1, "own")
        return
    own, tag = own_selectors(element, data), tag_of(element)
    yield from (Selector("css", name, score, "own") for name, score in own)
    yield Selector("css", tag, 1.2 if re.fullmatch(r"h\d|time", tag) else -0.5, "tag")
    # A template often has a family of them: price_normal, price_deal.
    if (start := re.fullmatch(r"([A-Za-z]{4,}[_-])[A-Za-z]+", element.get("id", ""))) and _is_stable(start[1], data):
        yield Selector("css", f'{tag}[id^="{start[1]}"]', 0.9, "kin")
    ancestors = takewhile(lambda each: each is not scope, element.iterancestors())
    inner = next((name for name, _ in own if "#" not in name), tag)
    for steps, ancestor in enumerate(islice(ancestors, _MAX_ANCESTORS)):
        for name, score in own_selectors(ancestor, data)[:2] if ancestor.tag != "body" else ():
            score = min(score, 2) / 2 + (inner != tag) * 0.6 - 0.1 * steps
            yield Selector("css", f"{name} {inner}", score, "within")
            if not steps:
                yield Selector("css", f"{name} > {inner}", score - 0.1, "within")
    yield from _labelled(element, scope, data)
    yield _by_position(element, scope, data)


def own_selectors(element: Node, data: frozenset[str] = frozenset()) -> list[tuple[str, float]]:
    """CSS selectors from an element's own attributes, the best first."""
    tag, names = tag_of(element), []
    for name, value in element.items():
        is_plain = re.fullmatch(r"[\w :./#-]{1,60}", value) and _IDENTIFIER.fullmatch(name)
        if is_plain and _NAMING_ATTRIBUTES.fullmatch(name) and _is_stable(value, data):
            names.append((f'{tag}[{name}="{value}"]', 3 if name == "itemprop" else 2.2))
    words = [("id", element.get("id", "")), *(("class", word) for word in element.get("class", "").split()[:10])]
    for name, word in words:
        if _IDENTIFIER.fullmatch(word) and _is_stable(word, data):
            names.append((f"#{word}", 2.5) if name == "id" else (f"{tag}.{word}", 0.5 if _LOOKS.search(word) else 1.6))
        elif (start := _GENERATED_ENDING.fullmatch(word)) and _is_stable(start[1], data):
            names.append((f'{tag}[{name}*="{start[1]}"]', 1.3))
    if len(stable := classes_of(element, data)) > 1:
        names.append((".".join([tag, *stable[:3]]), 0.3 if all(map(_LOOKS.search, stable[:3])) else 1))
    return sorted(names, key=lambda name: -name[1])


def classes_of(element: Node, data: frozenset[str] = frozenset()) -> list[str]:
    """Those of an element's classes that are likely to be the same on other pages."""
    words = element.get("class", "").split()[:10]
    return [word for word in words if _IDENTIFIER.fullmatch(word) and _is_stable(word, data)]


def tag_of(element: Node) -> str:
    """An element's tag, or * if a selector cannot spell it, as with <o:p>."""
    return element.tag if _IDENTIFIER.fullmatch(element.tag) else "*"


def css_step(element: Node) -> str:
    """A CSS selector for an element by its place among its siblings."""
    tag = tag_of(element)
    return f"{tag}:nth-{'child' if tag == '*' else 'of-type'}({_number(element)})"


def path_to(element: Node, scope: Node) -> list[Node]:
    """The elements from a child of `scope` down to `element`."""
    return [*takewhile(lambda each: each is not scope, [element, *element.iterancestors()])][::-1]


def _is_stable(word: str, data: frozenset[str]) -> bool:
    is_data = any(len(value) > 3 and value.replace(" ", "-") in word.lower() for value in data)
    return not (is_data or _GENERATED.search(word) or _STATE.search(word))


def _labelled(element: Node, scope: Node, data: frozenset[str]) -> Iterator[Selector]:
    """As in <th>Brand</th><td>, and in <li>Brand: <b>."""
    start = "//" if scope.getparent() is None else ".//"
    below = ""
    for holder in path_to(element, scope)[:-4:-1]:
        opening = " ".join((holder.text or "").split()).partition(":")
        if (
            opening[1]
            and _LABEL.fullmatch(opening[0])
            and f"{opening[0]}:" in holder.text
            and not _opens_prose(opening[0], data)
        ):
            path = f'{start}{tag_of(holder)}[starts-with(normalize-space(), "{opening[0]}:")]{below}'
            yield Selector("xpath", path, 2.2, "label")
        if (label := holder.getprevious()) is not None and len(label) < 3 and label.tag not in ("h1", "script", "a"):
            text = label.xpath("normalize-space()")
            if _LABEL.fullmatch(text) and text.lower() not in data:
                is_sure = text.rstrip().endswith((":", "：")) or label.tag in ("th", "dt", "label")
                if is_sure or label.tag == "td" or re.search("label|key", label.get("class", "")):
                    path = f'{start}{tag_of(label)}[normalize-space()="{text}"]/following-sibling::{tag_of(holder)}[1]'
                    yield Selector("xpath", path + below, 2.6 if is_sure else 1.5, "label")
        below = f"/{_xpath_step(holder)}{below}"


def _opens_prose(words: str, data: frozenset[str]) -> bool:
    """What stands before a colon in a wanted paragraph is a part of it, which another page words differently."""
    return any(value.startswith(f"{words.lower()}:") and len(value.split()) > _MAX_LABELLED_WORDS for value in data)


def _by_position(element: Node, scope: Node, data: frozenset[str]) -> Selector:
    """From the nearest ancestor that has a name."""
    path = path_to(element, scope)
    if scope.getparent() is not None:
        return Selector("xpath", "/".join([".", *map(_xpath_step, path)]), -1, "position")
    steps: list[str] = []
    for each in reversed(path):
        if steps and (names := own_selectors(each, data)) and len(Locator("css", names[0][0]).matches(scope)) == 1:
            return Selector("css", " > ".join([names[0][0], *steps]), -1, "position")
        steps.insert(0, tag_of(each) if _is_only(each) else css_step(each))
    return Selector("css", " > ".join(steps) or "html", -2, "position")


def _xpath_step(element: Node) -> str:
    return tag_of(element) if _is_only(element) else f"{tag_of(element)}[{_number(element)}]"


def _number(element: Node) -> int:
    return 1 + sum(1 for _ in element.itersiblings(tag_of(element), preceding=True))


def _is_only(element: Node) -> bool:
    return _number(element) == 1 and next(element.itersiblings(tag_of(element)), None) is None
