"""The rows that a task gathers between two checkpoints."""

from typing import Any

import pyarrow as pa

from warcmill.crawldb.parquet import conform
from warcmill.crawldb.schemas import OUTCOMES, PAGES, REQUESTS, STAGED_LINKS
from warcmill.fetch.output.outlinks import Outlinks, Place
from warcmill.fetch.parsing.page_parser import ParseResult
from warcmill.records import ON_TOPIC, LinkKind


class Rows:
    """The rows of `requests`, `outcomes`, `pages` and `links` in one part."""

    def __init__(self) -> None:
        self.requests: list[dict[str, Any]] = []
        self.outcomes: list[dict[str, Any]] = []
        self._pages: list[dict[str, Any]] = []
        self._links: list[Outlinks] = []
        self.size = 0  # of the links, roughly in bytes

    def add_page(self, url: str, host_key: str, time: int, parsed: ParseResult) -> None:
        derived = parsed.derived
        languages = (derived and derived.languages) or None
        self._pages.append(
            {
                "url": url,
                "host_key": host_key,
                "time": time,
                "kind": parsed.kind,
                "topic": parsed.topic,
                "simhash": parsed.signature.simhash if parsed.signature else None,
                "minhash": parsed.signature.minhash if parsed.signature else None,
                "fingerprint": parsed.fingerprint,
                "title": parsed.title,
                "charset": parsed.charset,
                "language": languages and languages.partition(",")[0],
                "languages": languages,
                "text_length": len(derived.text) if derived else None,
                "canonical": parsed.canonical,
                "next_page": parsed.links.next_page,
                "signals": parsed.signals,
                "parse_error": parsed.error,
            }
        )

    def add_links(self, links: Outlinks) -> None:
        if targets := links.found.anchors:
            self._links.append(links)
            self.size += sum(map(len, targets)) + (100 + len(links.source.url)) * len(targets)

    def tables(self) -> dict[str, pa.Table]:
        plain = (REQUESTS, self.requests), (OUTCOMES, self.outcomes), (PAGES, self._pages)
        tables = {spec.name: pa.Table.from_pylist(rows, spec.schema) for spec, rows in plain if rows}
        return tables | ({STAGED_LINKS.name: _link_table(self._links)} if self._links else {})


def parse_counters(parsed: ParseResult) -> dict[str, int]:
    """What one parse result adds to a task's counters."""
    counters = {"parse_errors": 1} if parsed.error else {}
    if LinkKind.NOFOLLOW in parsed.links.kinds.values():
        counters["with_nofollow"] = 1
    if parsed.topic is not None:
        counters |= {"judged": 1, "on_topic": int(parsed.topic >= ON_TOPIC)}
    return counters


def _link_table(pages: list[Outlinks]) -> pa.Table:
    """Most columns are the same for all links of one kind on one page, so they are built once for each such group."""
    groups: list[dict[str, Any]] = []
    group_of_link: list[int] = []
    columns: dict[str, list[Any]] = {
        name: [] for name in ("target", "anchor", "score", "trap", "modified", "interval_hint")
    }
    for page in pages:
        found, kinds = page.found, page.kinds()
        numbers = {}
        for kind in dict.fromkeys(kinds):
            numbers[kind] = len(groups)
            shared = {"source": page.source.url, "kind": kind, "time": page.time, "adds_up": page.adds_up(kind)}
            groups.append(shared | dict(zip(Place._fields, page.place(kind), strict=True)))
        group_of_link += map(numbers.__getitem__, kinds)
        columns["target"] += found.anchors
        columns["anchor"] += found.anchors.values()
        columns["score"] += page.scores()
        if found.hints:
            _add_hints(columns, page)
        if found.traps:
            columns["trap"] += [None] * (len(columns["target"]) - len(found.anchors) - len(columns["trap"]))
            columns["trap"] += map(found.traps.get, found.anchors)
    schema = STAGED_LINKS.schema
    table = pa.Table.from_pylist(groups, pa.schema(map(schema.field, groups[0]))).take(
        pa.array(group_of_link, pa.int32())
    )
    for name, values in columns.items():
        array = pa.array(values, schema.field(name).type)
        table = table.append_column(name, pa.concat_arrays([array, pa.nulls(len(table) - len(array), array.type)]))
    return conform(table, schema)


def _add_hints(columns: dict[str, list[Any]], page: Outlinks) -> None:
    """Few pages have hints, so these columns are filled up only when one comes."""
    hints = [page.found.hints.get(url) for url in page.found.anchors]
    gap = [None] * (len(columns["target"]) - len(hints) - len(columns["modified"]))
    columns["modified"] += gap + [int(hint.modified * 1000) if hint and hint.modified else None for hint in hints]
    columns["interval_hint"] += gap + [
        min(hint.interval, 2**31 - 1) if hint and hint.interval else None for hint in hints
    ]
