"""The parts of a page that a template has stamped out several times.

These are only candidates. products.cards chooses among them by prices, and proposal.records by varying text.
"""

from collections import defaultdict
from collections.abc import Iterator

from warcmill.items.extract.page.layout import Layout
from warcmill.items.extract.page.names import kind_of
from warcmill.items.extract.page.tree import Element

_MAX_RECORD = 300  # elements


def repeated(layout: Layout) -> Iterator[list[Element]]:
    """Runs of elements of one kind in one place, the outer first. Cousins count too, since a grid has rows."""
    places: dict[Element | None, int] = {None: 0}
    numbers: dict[tuple[int, str], int] = {}
    runs: dict[tuple[int, str], list[Element]] = defaultdict(list)
    for element in layout.tree.elements:
        if element.parent in places and element.tag != "aside" and not layout.is_aside(element):
            place = places[element] = numbers.setdefault((places[element.parent], element.tag), len(numbers) + 1)
            if element.end_piece > element.first_piece and element.size <= _MAX_RECORD:
                # Stripes and badges give records different classes, so their tag alone is tried as well.
                runs[place, kind_of(element)].append(element)
                runs[place, ""].append(element)
    for (place, kind), run in runs.items():
        if len(run) > 1 and (kind or len(run) > len(runs[place, kind_of(run[0])])):
            yield run
