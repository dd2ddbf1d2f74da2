"""The life of a URL: its states, the outcomes of fetching it, and the one table that joins the two."""

from enum import StrEnum

import pyarrow as pa
import pyarrow.compute as pc


class State(StrEnum):
    """What the CrawlDB knows of a URL."""

    UNFETCHED = "unfetched"
    FETCHED = "fetched"
    REDIRECT = "redirect"
    GONE = "gone"
    DENIED = "denied"


class Outcome(StrEnum):
    """What came of a URL that was in a fetch list."""

    SUCCESS = "success"
    NOT_MODIFIED = "not_modified"
    REDIRECT = "redirect"
    RETRY = "retry"
    GONE = "gone"
    BLOCKED = "blocked"  # by a bot check, a login or a demand for payment
    DENIED = "denied"  # by robots.txt
    EXCLUDED = "excluded"  # by a URL rule that is newer than the row
    DEFERRED = "deferred"  # it can be rendered only in a later round
    NOT_ATTEMPTED = "not_attempted"


class Wait(StrEnum):
    """When the URL is due next."""

    UNCHANGED = "unchanged"
    INTERVAL = "interval"
    RETRY = "retry"  # the next step of `fetch.retry_waits`
    BLOCKED = "blocked"  # a day, and twice as long each time, up to its interval
    LONG = "long"  # LONG_WAIT_FACTOR intervals


LONG_WAIT_FACTOR = 3
# What `db repair` leaves in the rows of a capture that is no longer in the archive.
CAPTURE_LOST = "capture_lost"
# The `detail` of a request that another tool made.
IMPORTED_REQUEST = "imported"


def transition(state: State, outcome: Outcome) -> tuple[State, Wait]:
    """The state that an outcome leads to, and when the URL is due again."""
    match state, outcome:
        case _, Outcome.SUCCESS | Outcome.NOT_MODIFIED:
            return State.FETCHED, Wait.INTERVAL
        case _, Outcome.REDIRECT:
            return State.REDIRECT, Wait.INTERVAL
        case _, Outcome.DENIED:
            return State.DENIED, Wait.INTERVAL
        case (_, Outcome.GONE) | (State.GONE, Outcome.RETRY):
            return State.GONE, Wait.LONG
        case _, Outcome.BLOCKED:
            return State.UNFETCHED if state is State.DENIED else state, Wait.BLOCKED
        case State.DENIED, Outcome.RETRY:
            return State.UNFETCHED, Wait.RETRY
        # A page that fails once is still the page that we hold, so it keeps its state.
        case _, Outcome.RETRY:
            return state, Wait.RETRY
        case _:
            return state, Wait.UNCHANGED


def transition_table() -> pa.Table:
    """Every state and outcome, for the update to join."""
    rows = [(state, outcome, *transition(state, outcome)) for state in State for outcome in Outcome]
    return pa.table(list(zip(*rows, strict=True)), names=["state", "outcome", "new_state", "wait"])


def outcome_of_status(status: int) -> Outcome:
    """What an HTTP response means for its URL. A redirect also needs a usable Location."""
    if status == 304:
        return Outcome.NOT_MODIFIED
    if 200 <= status < 300:
        return Outcome.SUCCESS
    if 300 <= status < 400:
        return Outcome.REDIRECT
    if 400 <= status < 500 and status not in (408, 425, 429):
        return Outcome.GONE
    return Outcome.RETRY


def is_untried(urls: pa.Table) -> pa.ChunkedArray:
    """Whether each URL has been due since it was found. It stays due if the clock is set back to before that."""
    return pc.and_(urls["last_fetch"].is_null(), pc.equal(urls["next_fetch"], urls["first_seen"]).fill_null(False))
