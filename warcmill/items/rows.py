"""An outcome and its page as rows of the visits and items tables."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import orjson

from warcmill.archive.bulk_reader import PLACE_COLUMNS
from warcmill.archive.record import Record
from warcmill.crawldb.states import Outcome
from warcmill.items.extract.values.prices import read_price
from warcmill.items.identity import site_of
from warcmill.items.page import Page
from warcmill.items.recipe import short_hash
from warcmill.items.tables import PRICE, Result
from warcmill.records import Truncation, UrlKind
from warcmill.urls import host_of

Row = dict[str, Any]

_RESULTS = {
    Outcome.SUCCESS: Result.READ,
    Outcome.NOT_MODIFIED: Result.SAME,
    Outcome.REDIRECT: Result.MOVED,
    **dict.fromkeys((Outcome.GONE, Outcome.RETRY, Outcome.DENIED, Outcome.NOT_ATTEMPTED), Result.FAILED),
}
# The last three are how a fetch task may end before its list does.
_OUR_OWN_CHOICES = ("opted_out", "host_full", "time_limit", "slow_tail", "stopped")
_GONE = (404, 410)  # Any other refusal says nothing of whether the page is still there.


def is_telling(outcome: Row) -> bool:
    is_ours = outcome["kind"] == UrlKind.REQUISITE or outcome["reason"] in _OUR_OWN_CHOICES
    return outcome["outcome"] in _RESULTS and not is_ours


def flaw_of(outcome: Row, record: Record) -> str | None:
    """Why a capture would make items vanish that the page still has."""
    if record.warc_headers["WARC-Truncated"] not in (None, Truncation.LENGTH):
        return "the answer broke off"
    if (outcome["reason"] or "").startswith("not rendered"):
        return outcome["reason"]
    return None if record.body else "the answer was empty"


def visit_row(outcome: Row, page: Page | str | None) -> Row:
    url = outcome["url"]
    row = {name: outcome[name] for name in ("url", "time", "reason", "redirect_to")}
    row |= {"host": host_of(url), "site": site_of(url), "is_page": not outcome["kind"]}
    row["result"] = Result.GONE if outcome["status"] in _GONE else _RESULTS[outcome["outcome"]]
    if isinstance(page, str):
        row |= {"result": Result.UNUSABLE, "reason": page}
    elif page:
        row |= {"title": page.title, "lines": page.lines, "skeleton": page.skeleton, "broken_rules": page.broken_rules}
    return row


def item_rows(outcome: Row, page: Page) -> Iterator[Row]:
    url = outcome["url"]
    capture = {name: outcome[name] for name in ("url", "time", *PLACE_COLUMNS)}
    capture |= {"host": host_of(url), "signals": page.signals or None}
    for position, item in enumerate(page.items):
        yield capture | {
            "position": position,
            "role": item.role,
            "item_id": short_hash(site_of(url), item.type, next(iter(item.marks.items()), (url, position))),
            "type": item.type,
            "name": item.name,
            "price": amount_of(item.fields.get("price")),
            **{name: _text(item.fields.get(name)) for name in ("currency", "sku", "availability")},
            "link": item.link,
            "fields": orjson.dumps(item.fields).decode(),
            "methods": orjson.dumps(item.methods).decode(),
        }


def amount_of(value: object) -> Decimal | None:
    price = None if value is None else read_price(str(value))
    if price is None or price.amount >= 10 ** (PRICE.precision - PRICE.scale) - 1:
        return None
    return round(-price.amount if str(value).startswith("-") else price.amount, PRICE.scale)


def _text(value: object) -> str | None:
    return None if value is None else str(value)
