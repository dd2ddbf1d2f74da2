"""Whether extract is up to date."""

from typing import NamedTuple

from warcmill.crawldb.crawl import Crawl
from warcmill.items.recipe import Recipe
from warcmill.items.state import Extracted, waiting_segments


class Backlog(NamedTuple):
    """What `extract` would have to do."""

    visits: int
    reason: str | None  # in a sentence, if there is anything
    has_run: bool


def backlog(crawl: Crawl, *, load_plugins: bool = False) -> Backlog:
    """Measure what extract has yet to do. Only with `load_plugins` is a change of code noticed."""
    state, recipe = Extracted.newest(crawl.store), Recipe.of(crawl)
    is_outdated = state.rules != recipe.rules_hash() or (load_plugins and state.code != recipe.code_hash())
    ready, _ = waiting_segments(crawl.store, () if is_outdated else state.segments)
    visits = sum(file.rows for files in ready.values() for file in files)
    if not visits:
        reason = None
    elif not state.version:
        reason = "No items have been extracted from this crawl yet."
    elif is_outdated:
        reason = "The rules have changed since the items were extracted."
    else:
        reason = "More has been crawled since the items were extracted."
    return Backlog(visits, reason, bool(state.version))
