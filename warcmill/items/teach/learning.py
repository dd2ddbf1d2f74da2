"""Learns an extraction rule from example pages and values."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from warcmill.errors import UsageError
from warcmill.items.rules import url_patterns
from warcmill.items.rules.applying import items_by, located_items
from warcmill.items.rules.dom import Dom, Node
from warcmill.items.rules.model import Field, Locator, Rule, field_type_for, free_rule_name, item_type_for, raw_of
from warcmill.items.rules.toml_file import MAX_FIELDS, MAX_LOCATORS
from warcmill.items.teach.choosing import Case, locators_for
from warcmill.items.teach.examples import ExamplePage, Value, Wanted
from warcmill.items.teach.records import Record, each_for, record_of
from warcmill.items.teach.rule_urls import patterns_for
from warcmill.items.teach.spots import Spot, spots_of

MAX_EXAMPLES = 20
_MAX_SOUGHT = 1_000  # characters. A longer text is only where it was pointed at.


class Example(NamedTuple):
    """A page, and the values that a rule is to find on it."""

    url: str
    html: str
    values: Sequence[Value]  # A field that comes again belongs to another record of a listing.


def learn(examples: Sequence[Example], known: Sequence[Rule] = (), *, listing: bool | None = None) -> Rule:
    """Learns a rule from examples, or extends the known rule for such pages. `listing` is guessed if None."""
    if len(examples) > MAX_EXAMPLES or sum(len(each.values) for each in examples) > MAX_FIELDS:
        raise UsageError(f"That is over {MAX_EXAMPLES} pages or {MAX_FIELDS} values. Teach a few at a time.")
    types = {field.name: field.type for rule in known if rule.fits(examples[0].url) for field in rule.fields}
    groups = [group for example in examples for group in _groups(example, types)]
    if len(groups) > len(examples) and listing is False:
        raise UsageError("A field has two values on one page, which only a listing can. Give it one.")
    is_certain = bool(listing) or len(groups) > len(examples)
    records = [] if listing is False else _records(groups, is_certain=is_certain)
    rule = _rule(groups, records, known)
    if records and not is_certain and not _lists_others(rule, records[0]):
        return _rule(groups, [], known)
    return rule


def misread(rule: Rule, examples: Sequence[Example]) -> Iterator[str]:
    """A warning for each value that the rule does not give back, as when two examples contradict each other."""
    types = {field.name: field.type for field in rule.fields}
    for url, html, values in examples:
        dom = Dom(html, url)
        items = items_by(rule, dom)
        for value in values:
            wanted = Wanted(value._replace(type=types[value.field]), dom.base)
            given = [item[value.field] for item in items if item[value.field]]
            if not any(wanted.is_given_by(one) or wanted.is_part_of(one) for one in given):
                found = repr(given[0])[:80] if given else "nothing"
                yield f"On {url} the rule gives {found} for {value.field}, not {value.text[:80]!r}. Check the examples."


def _rule(groups: list[list[Case]], records: list[Record], known: Sequence[Rule]) -> Rule:
    cases = [
        _within(case, records[number]) if records else case for number, group in enumerate(groups) for case in group
    ]
    data = frozenset(case.wanted.text.lower() for case in cases)
    before = _known_rule(known, cases, is_listing=bool(records))
    fields = {field.name: field for field in before.fields} if before else {}
    for name in dict.fromkeys(case.wanted.field for case in cases):
        fields[name] = _field([case for case in cases if case.wanted.field == name], data, fields.get(name))
    rule = Rule("", (), item_type_for(fields), tuple(fields.values()), each_for(records, data) if records else ())
    urls = [group[0].page.dom.url for group in groups]
    if before:
        return _added_to(before, rule, urls, records)
    name = free_rule_name(f"{url_patterns.split(urls[0]).host}-{'listing' if records else rule.type}", known)
    return replace(rule, name=name, urls=patterns_for(urls), min_fields=_min_fields(rule, records))


def _lists_others(rule: Rule, record: Record) -> bool:
    """Parts of a page about one thing may look alike too, but they do not hold the same fields."""
    items = [item for _, item in located_items(rule, record.page.dom)]
    whole = {str(item) for item in items if len(item["methods"]) >= min(len(rule.fields), 2)}
    return len(whole) >= max(2, len(record.peers) / 2)


def _groups(example: Example, types: dict[str, str]) -> list[list[Case]]:
    """The values of each record."""
    page, seen = ExamplePage(example.html, example.url), Counter[str]()
    groups: dict[int, list[Case]] = {}
    for value in example.values:
        seen[value.field] += 1
        case = _case(page, value._replace(type=value.type or types.get(value.field)))
        types[value.field] = case.wanted.type
        groups.setdefault(seen[value.field], []).append(case)
    if not groups:
        raise UsageError(f'{example.url} has no values. Follow each page with its own, as in name="Blue kettle".')
    return list(groups.values())


def _case(page: ExamplePage, value: Value) -> Case:
    if not value.text and (element := page.element(value.element)) is not None:
        return _case_of_element(page, value, element)
    wanted = Wanted(value, page.dom.base)
    try:
        return Case(page, page.dom.root, wanted, spots_of(page, wanted))
    except UsageError as missing:
        # 2027-02-01 tells in which order the page means 01/02/2027, and a field called link may hold plain words.
        instead = {"date": ("date-dmy", "date-mdy"), "url": () if value.type else ("text",)}
        for field_type in instead.get(wanted.type, ()):
            with suppress(UsageError):
                return _case(page, value._replace(type=field_type))
        raise missing from None


def _case_of_element(page: ExamplePage, value: Value, element: Node) -> Case:
    field_type = value.type or ("url" if element.tag == "img" else field_type_for(value.field))
    is_in_link = field_type == "url" and element.tag not in ("a", "img")
    link = next(element.iterancestors("a"), element) if is_in_link else element
    if not (text := raw_of(link, None, field_type).text):
        raise UsageError(f"What was chosen for {value.field} holds no text. Choose another part of the page.")
    if len(text) <= _MAX_SOUGHT:
        return _case(page, value._replace(text=text, type="url" if element.tag == "img" else value.type))
    start = Wanted(value._replace(text=" ".join(text.split()[:5])[:_MAX_SOUGHT], type="text"), page.dom.base)
    return Case(page, page.dom.root, start, [Spot(element, Locator("css", ""), 0, is_loose=True)])


def _records(groups: list[list[Case]], *, is_certain: bool) -> list[Record]:
    records = []
    for group in groups:
        record = record_of(group[0].page, [case.spots for case in group], is_certain=is_certain)
        if not record and is_certain:
            values = " ".join(f"{case.wanted.field}={case.wanted.text[:60]!r}" for case in group)
            raise UsageError(
                f"No repeated part of {group[0].page.dom.url} holds {values}. Take each record's values from one "
                "entry of the list. If the page is about one thing, give each field once."
            )
        if not record:
            return []
        records.append(record)
    return records


def _within(case: Case, record: Record) -> Case:
    inside = set(record.element.iter())
    spots = [spot for spot in case.spots if spot.element in inside]
    return case._replace(scope=record.element, spots=spots, peers=record.peers)


def _field(cases: list[Case], data: frozenset[str], before: Field | None) -> Field:
    wanted = cases[-1].wanted
    known = before.locators if before and before.type == wanted.type else ()
    if not (locators := locators_for(cases, data, known)):
        raise UsageError(
            f"{wanted.field}={wanted.text[:200]!r} is on the page, but nothing tells it from what stands around it. "
            "Give the whole of its line, or write this field by hand."
        )
    specific = [locator for locator in locators if locator in known or not _is_on_any_page(locator)]
    if len(cases) == 1 and not cases[0].peers and len(specific) > 1 and cases[0].verdict(specific[0]):
        locators = tuple(specific)
    return Field(wanted.field, wanted.type, locators[:MAX_LOCATORS])


def _is_on_any_page(locator: Locator) -> bool:
    # Every page's title has the site's name to cut off. Only a word or a digit in the cut tells pages apart.
    is_cut = locator.regex and (locator.path != "title" or re.search(r"[^\W\d_]{2}|\\d", locator.regex))
    is_bare = locator.kind == "css" and locator.path.isalnum() and not is_cut
    return is_bare or any(word in locator.path for word in ('"og:', '"twitter:', 'name="title', 'name="description'))


def _min_fields(rule: Rule, records: list[Record]) -> int:
    """Enough to leave out an About page that has a heading too, and an advert between the records."""
    if not records:
        return min(len(rule.fields), 1 + sum(any(map(_is_on_any_page, field.locators)) for field in rule.fields))
    found = {element for element, _ in located_items(rule, records[0].page.dom)}
    return min(len(rule.fields), 2) if found - {peer for record in records for peer in record.peers} else 1


def _known_rule(known: Sequence[Rule], cases: list[Case], *, is_listing: bool) -> Rule | None:
    url, names = cases[0].page.dom.url, {case.wanted.field for case in cases}
    item_type, site = item_type_for(names), url_patterns.split(url).site

    def is_for_these(rule: Rule) -> bool:
        if rule.fits(url):
            return item_type == rule.type or "record" in (item_type, rule.type)
        is_of_site = any(url_patterns.split(pattern).site == site for pattern in rule.urls)
        return is_of_site and names <= {field.name for field in rule.fields}

    alike = [rule for rule in known if bool(rule.each) == is_listing and is_for_these(rule)]
    return max(alike, key=lambda rule: rule.fits(url), default=None)


def _added_to(before: Rule, rule: Rule, urls: list[str], records: list[Record]) -> Rule:
    patterns = before.urls + patterns_for(url for url in urls if not before.fits(url))
    item_type = rule.type if before.type == "record" else before.type
    merged = replace(before, urls=patterns, fields=rule.fields, type=item_type)
    if all(any(one.element in own.iter() for own, _ in located_items(merged, one.page.dom)) for one in records):
        return merged
    return replace(merged, each=tuple(dict.fromkeys(before.each + rule.each)))
