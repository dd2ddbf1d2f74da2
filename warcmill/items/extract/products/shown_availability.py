"""Whether a product can be ordered, where markup does not say."""

import re
from itertools import takewhile

from warcmill.items.extract.item import Found
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.tree import Element, Tree
from warcmill.items.extract.values.availability import OUT_OF_STOCK, read_notice

_MAX_DISTANCE = 250
_OUT_CLASS = re.compile(r"(?:^| |--|is-)(?:out[_-]?of[_-]?stock|sold[_-]?out)(?: |$)")


def shown_availability(layout: Layout) -> Found | None:
    """The notice that is nearest to the heading. One that is repeated belongs to a list of sizes or other products."""
    notices: dict[tuple[str, str], set[int]] = {}
    for element, text in takewhile(lambda each: layout.distance(each[0]) < _MAX_DISTANCE, layout.short_texts):
        state = read_notice(text)
        if state and not any(map(layout.is_hidden, layout.tree.within(element)[:20])):
            notices.setdefault((state, text), set()).add(element.first_piece)
    repeated = [state for (state, _), places in notices.items() if len(places) > 2]
    return next((Found(state, "text") for state, _ in notices if state not in repeated), None)


def availability_in(tree: Tree, card: Element) -> Found | None:
    """Of one entry of a listing."""
    texts = (tree.text(part) for part in tree.within(card) if part.size < 4)
    named = Found(OUT_OF_STOCK, "heuristic") if _OUT_CLASS.search(card.get("class").lower()) else None
    return next((Found(state, "text") for state in map(read_notice, texts) if state), named)
