"""What becomes of a page once the browser is done: it is stored, deferred to a later round, or tried again."""

import re
import time
from typing import NamedTuple

from warcmill.crawldb.states import Outcome
from warcmill.fetch.parsing.found_links import Hint
from warcmill.fetch.render.choice import looks_like_a_shell
from warcmill.fetch.render.chromium.messages import Rendering
from warcmill.fetch.render.request_handler import Supplies
from warcmill.fetch.render.subresources import needs_of
from warcmill.fetch.results import Visit
from warcmill.urls import host_of, registered_domain

_FORM = re.compile(r"rendering waits \(try (\d+), round (\d+)\) for (.*)")
_NOTHING = "the next round"
_URLS_KEPT = 5


class Wait(NamedTuple):
    tries: int = 0  # renderings so far
    rounds: int = 0  # since the last of those
    urls: tuple[str, ...] = ()

    def __str__(self) -> str:
        subject = " ".join(self.urls[:_URLS_KEPT]) or _NOTHING
        return f"rendering waits (try {self.tries}, round {self.rounds}) for {subject}"

    @classmethod
    def of(cls, reason: str | None) -> "Wait":
        if not (found := _FORM.fullmatch(reason or "")):
            return cls()
        return cls(int(found[1]), int(found[2]), () if found[3] == _NOTHING else tuple(found[3].split()))


# Of `fetch.retry_waits`. After these the page is stored as it is, well before it would count as gone.
_RETRIES = 2


def judge(visit: Visit, supplies: Supplies, rendering: Rendering, seconds: float) -> None:
    settings, page = supplies.sources.settings, supplies.page
    wait = Wait.of(page.reason)
    visit.reason = supplies.answerer.in_words(rendering)
    # A page that has had most of a round would do no better in the next.
    lacked_time = supplies.is_cut_short and seconds < settings.round_seconds / 2
    if wait.tries < settings.render.max_waits and (lacked_time or _is_worth_waiting(wait, supplies)):
        defer(visit, Wait(wait.tries + 1, 0, tuple(supplies.missing)))
        if supplies.missing:
            visit.needs = needs_of(page, list(supplies.missing), now := time.time())
            visit.needs.found.hints = dict.fromkeys(supplies.missing, Hint(now, None, None))
    elif page.retries < min(_RETRIES, len(settings.fetch.retry_waits)) and _may_do_better(supplies, rendering):
        visit.outcome, visit.is_aside = Outcome.RETRY, True
    else:
        visit.outcome, visit.rendered = Outcome.SUCCESS, rendering.html


def defer(visit: Visit, wait: Wait) -> None:
    visit.outcome, visit.reason, visit.is_aside = Outcome.DEFERRED, str(wait), True
    visit.host.urls_tried -= bool(visit.target and visit.target.is_new)  # it will count as new once more


def _is_worth_waiting(wait: Wait, supplies: Supplies) -> bool:
    """Not if the last wait brought nothing: its URLs never came, or they differ each time, as those of adverts do."""
    has_gained = any(url in supplies.looked_up and url not in supplies.missing for url in wait.urls)
    return bool(supplies.missing) and (has_gained or not wait.urls)


def _may_do_better(supplies: Supplies, rendering: Rendering) -> bool:
    """A passing trouble should not put an empty page in the place of a full one."""
    if rendering.html is None:
        return supplies.page.earlier is not None
    passing = {registered_domain(host_of(url)) for url, lack in supplies.answerer.lacks.items() if lack.may_pass}
    if supplies.is_cut_short or not passing:
        return False
    return registered_domain(supplies.host.name) in passing or looks_like_a_shell(rendering.html)
