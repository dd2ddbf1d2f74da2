"""A listing's records, where no value has been given and they need not have prices."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

from warcmill.items.extract.page.names import kind_of
from warcmill.items.extract.page.repeats import repeated
from warcmill.items.extract.page.tree import Element
from warcmill.items.extract.products.cards import LOOSE
from warcmill.items.extract.products.listing import listed_cards
from warcmill.items.extract.products.shown_price import shown_prices
from warcmill.items.proposal.samples import Sample
from warcmill.items.proposal.slots import Scope, slots_of

MAX_LEARNT = 40  # records of a page
_FEWEST = 3
_MAX_TRIED = 8
_MIN_SHARE = 0.25  # of the page's data
_LONGEST = 700  # characters. Longer parts are the sections of a text.


def records_in(sample: Sample) -> list[Element]:
    """Its priced products, or else the run of parts with the most data that have two slots in common."""
    if (cards := listed_cards(sample.layout, shown_prices(sample.layout))) and cards[0].element.tag != LOOSE:
        return [card.element for card in cards]
    runs = sorted(_runs(sample), key=lambda run: -_promise(sample, run))
    return next((run for run in runs[:_MAX_TRIED] if _is_regular(sample, run)), [])


def share_of(sample: Sample, run: Sequence[Element]) -> float:
    return sum(map(sample.data_in, run)) / max(sample.data_in(sample.tree.elements[0]), 1)


def _promise(sample: Sample, run: Sequence[Element]) -> float:
    is_mixed = len(set(map(kind_of, run))) > 1
    return share_of(sample, run) * math.sqrt(min(len(run), 10)) * (0.6 if is_mixed else 1)


def _runs(sample: Sample) -> Iterator[list[Element]]:
    for found in repeated(sample.layout):
        run = [each for each in found if each.size > 2 and sample.data_in(each) and not _is_head(sample, each)]
        is_listed = len(run) >= _FEWEST and run[0].tag not in ("p", "pre", "dd", "section")
        if is_listed and share_of(sample, run) >= _MIN_SHARE and median(map(sample.data_in, run)) <= _LONGEST:
            yield run


def _is_head(sample: Sample, row: Element) -> bool:
    return row.tag == "tr" and all(cell.tag == "th" for cell in sample.node(row))


def _is_regular(sample: Sample, run: Sequence[Element]) -> bool:
    return len(slots_of([Scope(sample, each) for each in run[:MAX_LEARNT]], are_records=True)) >= 2
