"""Every state meets every outcome in the SQL that updatedb runs."""

from itertools import product

import pyarrow as pa
import pytest

from warcmill.config import sources
from warcmill.crawldb.parquet import conform, to_rows
from warcmill.crawldb.schemas import URLS
from warcmill.crawldb.states import Outcome, State, outcome_of_status
from warcmill.crawldb.update.merges import CHANGES

SETTINGS = sources.build({"fetch.retry_waits": [10, 100]})
DAY = 86_400_000
THEN, NOW = 20_000 * DAY, 20_050 * DAY
# Written out again, so that the test does not ask the code under test. "=" keeps the state.
EXPECTED = """
              success  not_modified  redirect  retry      gone  denied  excluded  deferred  not_attempted  blocked
    unfetched fetched  fetched       redirect  =          gone  denied  =         =         =              =
    fetched   fetched  fetched       redirect  =          gone  denied  =         =         =              =
    redirect  fetched  fetched       redirect  =          gone  denied  =         =         =              =
    gone      fetched  fetched       redirect  =          gone  denied  =         =         =              =
    denied    fetched  fetched       redirect  unfetched  gone  denied  =         =         =              unfetched
"""
HEADINGS, *LINES = (line.split() for line in EXPECTED.strip().splitlines())
NEW_STATE = {(state, outcome): new for state, *news in LINES for outcome, new in zip(HEADINGS, news, strict=True)}


def stored(url="u", **columns):
    base = {"url": url, "host_key": "h", "state": "fetched", "depth": 3, "chain": 0, "score": 1.0, "retries": 0}
    times = dict.fromkeys(("first_seen", "last_fetch", "last_change", "capture_time"), THEN) | {
        "next_fetch": THEN + 1000
    }
    return base | times | {"digest": b"old", "capture_file": "old.warc.gz"} | columns


def outcome(name, url="u", **columns):
    return {"url": url, "outcome": name, "time": NOW, "digest": b"new", "capture_file": "new.warc.gz"} | columns


def sighting(**columns):
    return {"url": "u", "host_key": "h", "depth": 5, "chain": 0, "score": 0.5, "referrer": "r", "time": NOW} | columns


def updated(old, settings=SETTINGS, **changes):
    rule = CHANGES["urls"]
    tables = {spec.name: pa.Table.from_pylist(changes.get(spec.name, []), spec.schema) for spec in rule.inputs}
    rows = to_rows(conform(rule.merge(settings, pa.Table.from_pylist(old, URLS.schema), tables), URLS.schema))
    assert len({row["url"] for row in rows}) == len(rows)
    return {row["url"]: row for row in rows}


@pytest.fixture(scope="module")
def every_pair():
    pairs = list(product(State, Outcome))
    old = [stored(f"{state} {name}", state=state) for state, name in pairs]
    return updated(old, outcomes=[outcome(name, f"{state} {name}", reason="why") for state, name in pairs])


@pytest.mark.parametrize(("state", "name"), list(product(State, Outcome)))
def test_a_state_and_an_outcome(every_pair, state, name):
    row = every_pair[f"{state} {name}"]
    assert row["state"] == NEW_STATE[state, name].replace("=", state)
    assert row["capture_file"] == ("new.warc.gz" if name == "success" else "old.warc.gz")
    assert row["last_fetch"] == (THEN if name in ("denied", "excluded", "deferred", "not_attempted") else NOW)
    assert (row["retries"], row["excluded_by"]) == (name == "retry", "why" if name == "excluded" else None)
    if name in ("excluded", "deferred", "not_attempted"):
        assert row["next_fetch"] == THEN + 1000
    elif name == "retry" and state != "gone":
        assert 10_000 <= row["next_fetch"] - NOW <= 12_000
    else:
        assert row["next_fetch"] >= NOW + DAY


def test_a_url_is_gone_when_its_retries_are_used_up_and_one_success_undoes_that():
    row, states = stored(state="unfetched"), []
    for name in "retry", "retry", "retry", "success":
        row = updated([row], outcomes=[outcome(name)])["u"]
        states.append((row["state"], row["retries"]))
    assert states == [("unfetched", 1), ("unfetched", 2), ("gone", 3), ("fetched", 0)]


def test_the_newest_request_counts_and_neither_a_hand_back_nor_old_news_undoes_it():
    outcomes = [outcome("gone", time=NOW - DAY), outcome("success"), outcome("not_attempted", time=NOW + DAY)]
    row = updated([stored(state="unfetched")], outcomes=outcomes)["u"]
    assert row["outcome"] == "success"
    assert updated([row], outcomes=outcomes[:1])["u"] == row


@pytest.mark.parametrize(
    ("digest", "fingerprint", "changed"), [(b"new", 2, True), (b"new", 1, False), (b"old", 2, False)]
)
def test_a_change_takes_both_other_bytes_and_another_fingerprint(digest, fingerprint, changed):
    page = {"url": "u", "time": NOW, "fingerprint": fingerprint, "text_length": 10}
    row = updated([stored(fingerprint=1)], outcomes=[outcome("success", digest=digest)], pages=[page])["u"]
    assert (row["fingerprint"], row["last_change"] == row["last_fetch"]) == (fingerprint, changed)


def test_a_link_that_was_followed_arrives_with_its_outcome():
    row = updated([], sightings=[sighting(), sighting(depth=2, referrer="near")], outcomes=[outcome("success")])["u"]
    assert (row["state"], row["depth"], row["referrer"]) == ("fetched", 2, "near")


def test_a_sighting_does_not_make_a_fetched_page_due_or_deeper():
    row = updated([stored(next_fetch=NOW + DAY)], sightings=[sighting()])["u"]
    assert (row["state"], row["next_fetch"], row["depth"], row["first_seen"]) == ("fetched", NOW + DAY, 3, THEN)


def test_one_way_in_that_no_trap_forbids_is_enough():
    trapped = updated([], sightings=[sighting(excluded_by="trap")])["u"]
    assert trapped["excluded_by"] == "trap"
    assert updated([trapped], sightings=[sighting(excluded_by="trap"), sighting()])["u"]["excluded_by"] is None


@pytest.mark.parametrize(
    ("statuses", "name"),
    [((200, 204), "success"), ((301, 308), "redirect"), ((403, 404, 410), "gone"), ((408, 429, 503, 999), "retry")],
)
def test_what_a_status_means(statuses, name):
    assert set(map(outcome_of_status, statuses)) == {name}
