"""Links that keep their text and lead elsewhere."""

import re
from collections import defaultdict
from collections.abc import Mapping

import orjson

from warcmill.items.changes.history import Change, History, Pair, final_url
from warcmill.items.changes.of_items import is_listing
from warcmill.urls import Normaliser

# A session, a signature or a time in the query, which is another at each visit. It is known by its name too, since
# an account number looks no different.
_NAMES = r"[\w.-]*(?:sess|sid|token|sig|hash|nonce|csrf|expire|time|cache|policy|x-amz-)[\w.-]*|_|s|t|ts|v|ver|cb|e|h"
_TOKEN = re.compile(rf"(?i)(?<=[?&])(?:{_NAMES})=(?:[0-9]{{10,13}}|[\w%+/=.-]{{16,}})(?=&|$)")
# "Next", "Random page" and the like lead somewhere else from each page.
_MAX_TARGETS = 2


def link_changes(pairs: list[Pair], histories: Mapping[str, History]) -> list[Change]:
    """One change for each text with its old and new target, however many pages show it."""
    normalise = Normaliser().normalise
    found: dict[str, dict[tuple[str, str], Change]] = defaultdict(dict)
    for pair in pairs:
        if not (pair.is_checked and pair.old and pair.new and pair.old.links and pair.new.links):
            continue
        if pair.old.links == pair.new.links or is_listing(pair.old) or is_listing(pair.new):
            continue
        olds, news = orjson.loads(pair.old.links), orjson.loads(pair.new.links)
        for text in (text for text in news if olds.get(text, news[text]) != news[text]):
            targets = olds[text], news[text]
            if len({_TOKEN.sub("", final_url(normalise(url), histories)) for url in targets}) == 1:
                continue
            new = Change(
                "changed", "page", pair.new.title or None, pair.url, pair.time, f"link ({text})", *targets, pages=0
            )
            found[text].setdefault(targets, new).pages += 1
    return [change for own in found.values() if len(own) <= _MAX_TARGETS for change in own.values()]
