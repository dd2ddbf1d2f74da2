"""Proposes extraction rules from pages alone: what the pages share is their template, and the rest is data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from statistics import mean

from warcmill.errors import UsageError
from warcmill.items.extract import items_in
from warcmill.items.extract.page.skeleton import skeleton_likeness, skeleton_of
from warcmill.items.extract.page.tree import Element
from warcmill.items.proposal.fields import (
    bodies_of,
    body_locators,
    descriptions_of,
    field_for_slot,
    field_for_values,
    titles_of,
    values_of,
)
from warcmill.items.proposal.slots import (
    MAX_LEARNT,
    Sample,
    Scope,
    Slot,
    name_of,
    records_in,
    samples_of,
    share_of,
    slots_of,
    type_of,
)
from warcmill.items.rules import Field, Locator, Rule, url_patterns
from warcmill.items.rules.model import fault_in_name, free_name, item_type_for
from warcmill.items.teach.records import Record, each_for
from warcmill.items.teach.rule_urls import patterns_for

MAX_PAGES = 8
_MAX_FIELDS = 16
_MAX_TRIED = 30  # slots
_BUSY = 8
_USUAL_NAME = re.compile(r"author|brand|category|date|published|location|locality|address|rating|opening_hours|salary")
_SIBLING = 0.75  # skeleton_likeness
_MOSTLY_RECORDS = 0.6  # of a page's data
_OF_A_PRODUCT = "name", "price", "sku", "availability", "brand", "gtin"

Source = tuple[str, str]  # a URL and its HTML


def propose(pages: Sequence[Source]) -> list[Rule]:
    """Proposes a rule for the pages' own fields, one for the records that they list, or both."""
    distinct = {html: (url, html) for url, html in reversed(pages) if html.strip()}
    samples = [each for each in samples_of(list(distinct.values())[::-1][:MAX_PAGES]) if each.tree.elements]
    own = [_own_product(sample) for sample in samples]
    are_products = 2 * sum(map(bool, own)) > len(samples)
    runs = [(sample, run) for sample in samples if not are_products and (run := records_in(sample))]
    listing = _listing_rule(runs) if runs and len(runs) >= 0.75 * len(samples) else None
    if listing and (
        len(samples) == 1 or listing.type == "product" or mean(share_of(*run) for run in runs) > _MOSTLY_RECORDS
    ):
        return [listing]
    if len(samples) < 2:
        raise UsageError(
            "One page does not show what is template and what is data, and this one lists no records. Give two or "
            'more different pages that look alike, or give values, as in name="Blue kettle".'
        )
    page = _page_rule(samples, own if are_products else [])
    if not page and not listing:
        raise UsageError(
            "These pages have no part in common that holds different data on each. Give pages that look alike, "
            'or give values, as in name="Blue kettle".'
        )
    return [rule for rule in (page, listing) if rule]


def siblings(page: Source, candidates: Iterable[Source]) -> list[Source]:
    """The page, and the first of the candidates that have its template."""
    own = skeleton_of(page[1])

    def is_sibling(other: Source) -> bool:
        skeleton = skeleton_of(other[1])
        # An About page has all its markup in common with a product's, and much less of it.
        is_as_rich = min(len(own), len(skeleton)) >= _SIBLING * max(len(own), len(skeleton))
        return other[1] != page[1] and is_as_rich and skeleton_likeness(own, skeleton) >= _SIBLING

    return [page, *islice(filter(is_sibling, candidates), MAX_PAGES - 1)]


def _own_product(sample: Sample) -> dict[str, str | None]:
    products = [item for item in items_in(sample.layout, sample.url) if item["type"] == "product"]
    titles = f"{sample.layout.title} {sample.layout.heading_text}".lower()
    is_own = len(products) == 1 or (products and (products[0]["name"] or "").lower()[:20] in titles)
    return products[0] if is_own else {}


def _page_rule(samples: list[Sample], products: Sequence[dict[str, str | None]]) -> Rule | None:
    scopes = [Scope(sample, sample.tree.elements[0]) for sample in samples]
    slots = slots_of(scopes, are_records=False)
    if products:
        known = (field_for_values(name, samples, [each.get(name) for each in products]) for name in _OF_A_PRODUCT)
        fields = list(filter(None, known))
    else:
        titles = (field_for_values("title", samples, each) for each in titles_of(samples))
        fields = list(islice(filter(None, titles), 1))
    bodies = descriptions_of(samples) if products else bodies_of(samples)
    if bodies and (locators := body_locators(samples, bodies)):
        fields.append(Field("description" if products else "body", "text", locators))
        slots = [slot for slot in slots if not _is_part_of(slot, bodies)]
    # What has a label comes first, and then what is near the heading.
    slots.sort(
        key=lambda slot: (not slot.label, slot.fillings[0].scope.sample.layout.distance(slot.fillings[0].element))
    )
    # A busy page has dozens of small texts that vary, and their classes seldom say what they are.
    is_busy = sum(not slot.label for slot in slots) > _BUSY
    fields = _with_slots(fields, [slot for slot in slots if _is_worth_having(slot, is_busy=is_busy)], scopes)
    return _rule(samples, fields) if fields else None


def _is_worth_having(slot: Slot, *, is_busy: bool) -> bool:
    name = name_of(slot, type_of(slot))
    if slot.label or _USUAL_NAME.fullmatch(name):
        return True
    is_link = any(each.tag == "a" for each in slot.fillings[0].element.lineage(2))
    return not is_busy and not is_link and name != "title"


def _is_part_of(slot: Slot, bodies: Sequence[Element]) -> bool:
    """A byline within the body is a field of its own, and a paragraph is not."""
    is_inside = any(body in slot.fillings[0].element.lineage(50) for body in bodies)
    is_byline = type_of(slot) != "text" or re.search("author|byline|categor", name_of(slot, "text"))
    return is_inside and not is_byline and (not slot.label or _is_long(slot))


def _is_long(slot: Slot) -> bool:
    return mean(len(filling.text) for filling in slot.fillings) > 80


def _listing_rule(runs: Sequence[tuple[Sample, list[Element]]]) -> Rule | None:
    scopes = [Scope(sample, each) for sample, run in runs for each in run[:MAX_LEARNT]]
    records = [Record(sample.page, sample.node(run[0]), list(map(sample.node, run))) for sample, run in runs]
    fields = _with_slots([], slots_of(scopes, are_records=True), scopes, records[0])
    link = Field("url", "url", (Locator("css", "a[href]"),))
    if len(set(values_of(link, scopes))) > len(scopes) / 2 and all(field.name != "url" for field in fields):
        fields.append(link)
    if len(fields) < 2:
        return None
    return _rule([sample for sample, _ in runs], fields, each_for(records, frozenset()))


def _with_slots(
    fields: list[Field], slots: Sequence[Slot], scopes: Sequence[Scope], record: Record | None = None
) -> list[Field]:
    """A slot that repeats an earlier field is left out."""
    columns = [values_of(field, scopes) for field in fields]
    for slot in slots[:_MAX_TRIED]:
        field_type, taken = type_of(slot), {field.name for field in fields}
        name = name_of(slot, field_type) or ("description" if _is_long(slot) else field_type)
        if len(fields) >= _MAX_FIELDS or (name in taken and name != "text" and not record):
            continue
        name = f"item_{name}"[:60] if fault_in_name(name) else name
        name = free_name(name, "_", taken)
        if field := field_for_slot(name, field_type, slot, record.peers if record else ()):
            column = values_of(field, scopes)
            if len(set(column) - {None}) > 1 and not any(_says_again(column, each, slot) for each in columns):
                fields, columns = [*fields, field], [*columns, column]
    return fields


def _says_again(column: Sequence[str | None], earlier: Sequence[str | None], slot: Slot) -> bool:
    """As "Item no. 4711" does after a field that has 4711."""
    pairs = zip(column, earlier, strict=True)
    return column == earlier or (not slot.label and all(old and new and new.endswith(f" {old}") for new, old in pairs))


def _rule(samples: Sequence[Sample], fields: Sequence[Field], each: tuple[Locator, ...] = ()) -> Rule:
    item_type = item_type_for([field.name for field in fields])
    if item_type != "record" and all(field.name != "name" for field in fields):
        first = next((field for field in fields if field.name in ("title", "text")), None)
        fields = [replace(field, name="name") if field is first else field for field in fields]
    name = f"{url_patterns.split(samples[0].url).host or 'pages'}-{'listing' if each else item_type}"
    # Any page has a title, so it takes a second field to show that the template is this one.
    urls = patterns_for(sample.url for sample in samples)
    return Rule(name, urls, item_type, tuple(fields), each, min(2, len(fields)))
