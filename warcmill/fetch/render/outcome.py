"""What becomes of a page once the browser is done: it is stored, deferred to a later round, or tried again."""

import re
import time
from typing import NamedTuple

from warcmill.crawldb.states import Outcome
from warcmill.fetch.parsing.found_links import Hint
from warcmill.fetch.render.chromium.messages import Rendering
from warcmill.fetch.render.request_handler import RequestHandler, requisite_links
from warcmill.fetch.render.rules import looks_like_a_shell
from warcmill.fetch.results import PageResult, RenderResult
from warcmill.urls import host_of, registered_domain

_FORM = re.compile(r"rendering waits \(try (\d+), round (\d+)\) for (.*)")
_NOTHING = "the next round"
_URLS_KEPT = 5


class Wait(NamedTuple):
    """What a deferred page waits for. It is stored as the reason in the page's row, where `explain` shows it."""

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


def result_of(page: PageResult, handler: RequestHandler, rendering: Rendering, seconds: float) -> RenderResult:
    """The result of a page that has been in a browser for so many seconds."""
    settings, wait = handler.sources.settings, Wait.of(page.item.reason)
    # A page that has had most of a round would do no better in the next.
    lacked_time = handler.is_cut_short and seconds < settings.round_seconds / 2
    if wait.tries < settings.render.max_waits and (lacked_time or _is_worth_waiting(wait, handler)):
        result = deferred(page, Wait(wait.tries + 1, 0, tuple(handler.missing)))
        if handler.missing:
            result.requisites = requisite_links(page.item, list(handler.missing), now := time.time())
            result.requisites.found.hints = dict.fromkeys(handler.missing, Hint(now, None, None))
        return result
    summary = handler.responder.summary(rendering)
    if page.item.retries < min(_RETRIES, len(settings.fetch.retry_waits)) and _may_do_better(page, handler, rendering):
        return _result(page, Outcome.RETRY, summary)
    return _result(page, Outcome.SUCCESS, summary, rendering.html)


def deferred(page: PageResult, wait: Wait) -> RenderResult:
    """The result of a page that is left for a later round."""
    page.host.after_deferral(page.item)
    return _result(page, Outcome.DEFERRED, str(wait))


def _result(page: PageResult, outcome: Outcome, reason: str, html: bytes | None = None) -> RenderResult:
    request = page.host, page.item, page.exchange, page.mime
    is_final = outcome is Outcome.SUCCESS
    return RenderResult(*request, outcome, reason, None, page.site_signals, html, only_for_rendering=not is_final)


def _is_worth_waiting(wait: Wait, handler: RequestHandler) -> bool:
    # Not if the last wait brought nothing: its URLs never came, or they differ each time, as those of adverts do.
    has_gained = any(url in handler.looked_up and url not in handler.missing for url in wait.urls)
    return bool(handler.missing) and (has_gained or not wait.urls)


def _may_do_better(page: PageResult, handler: RequestHandler, rendering: Rendering) -> bool:
    # A temporary failure should not put an empty page in the place of a full one.
    if rendering.html is None:
        return page.item.earlier is not None
    failing = {
        registered_domain(host_of(url)) for url, why in handler.responder.unavailable.items() if why.is_temporary
    }
    if handler.is_cut_short or not failing:
        return False
    return registered_domain(page.host.name) in failing or looks_like_a_shell(rendering.html)
