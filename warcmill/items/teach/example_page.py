"""A page to learn from, in both trees: the one that locators search, and the flat one that the layout describes.

One parser builds both, so an element has the same number in each.
"""

from functools import cached_property

from warcmill.items.extract.markup.attributes import read_open_graph
from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.tree import UNSEEN, Element
from warcmill.items.rules.dom import Dom, Node
from warcmill.items.rules.price_text import is_struck


class ExamplePage:
    def __init__(self, html: str, url: str) -> None:
        self.dom = Dom(html, url)
        self.elements: list[Node] = list(self.dom.root.iter())
        self.numbers = {element: number for number, element in enumerate(self.elements)}
        self.layout = Layout(self.dom.flat, read_open_graph(self.dom.flat).text("title"))
        headings = self.dom.root.findall(".//h1")
        self.only_h1: Node | None = headings[0] if len(headings) == 1 else None

    @cached_property
    def shown(self) -> list[tuple[Node, int, int]]:
        """Each element that shows text, with the number of elements and of characters in it."""
        sizes = dict.fromkeys(self.elements, (1, 0))
        for element in reversed(self.elements):
            count, length = sizes[element]
            length = 0 if element.tag in UNSEEN else length + len((element.text or "").strip())
            sizes[element] = count, length
            if (parent := element.getparent()) is not None:
                sizes[parent] = sizes[parent][0] + count, sizes[parent][1] + length + len((element.tail or "").strip())
        return [(element, count, length) for element, (count, length) in sizes.items() if length]

    def element(self, number: int | None) -> Node | None:
        return self.elements[number] if number is not None and 0 <= number < len(self.elements) else None

    def node(self, twin: Element) -> Node:
        return self.elements[min(twin.index, len(self.elements) - 1)]

    def twin(self, node: Node) -> Element:
        flat = self.dom.flat.elements
        return flat[min(self.numbers[node], len(flat) - 1)]

    def prominence(self, element: Node, *, as_text: bool) -> float:
        twin = self.twin(element)
        if element.tag in ("meta", "script", "link", "title", "html", "body"):
            return 0
        unseen = as_text * (2 * self.layout.is_hidden(twin) + is_struck(element))
        return 2 * as_text - unseen - 3 * self.layout.is_aside(twin) - min(2, self.layout.distance(twin) / 150)
