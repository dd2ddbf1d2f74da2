"""What a fetch costs in requests to S3, where a PUT or a LIST has twelve times the price of a read."""

import json
import threading
import time
from collections import Counter
from dataclasses import asdict, replace
from unittest.mock import patch

import boto3
import pytest

from tests.support.commands import EndlessWeb, wait_until
from tests.support.crawling import Stored, open_driver, run_crawl
from tests.support.flaky_proxy import FlakyProxy
from tests.support.moto_server import moto_server
from tests.support.processes import watched as with_watch
from tests.support.webs import BRISK, assert_whole, page_visits, tree_site, tree_urls
from warcmill.cli.demo import LoopbackWeb, html, static_site, text
from warcmill.config.settings import FetchSettings
from warcmill.crawldb import optouts
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.segments import FetchList, Segment
from warcmill.fetch import heartbeat
from warcmill.fetch.lease_note import UNNOTED_PAUSE, Handover, TaskProgress
from warcmill.fetch.output.checkpoints import Checkpoints
from warcmill.fetch.task import FetchOrder, fetch_list
from warcmill.jobs.driver import Watcher
from warcmill.jobs.fetch import fetch
from warcmill.jobs.generate import generate
from warcmill.jobs.inject import inject
from warcmill.jobs.progress import watched
from warcmill.storage import open_store
from warcmill.storage.lease import NoteReader, acquire, try_acquire

pytestmark = pytest.mark.slow

DEFAULTS = FetchSettings()
HASTE = 10


class Distant:
    """A folder that passes for a bucket, and notes each call. `before` may hold one up."""

    def __init__(self, store, before=lambda *_: None):
        self.store, self.before, self.calls = store, before, []

    def local_path(self, key):
        return None

    def __getattr__(self, name):
        def call(*arguments, **options):
            self.before(name, *arguments)
            self.calls.append((name, *arguments))
            return getattr(self.store, name)(*arguments, **options)

        return call if callable(getattr(self.store, name)) else getattr(self.store, name)

    def count(self, name):
        return sum(call[0] == name for call in self.calls)


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path))


def one_list(location, web, choices):
    driver = open_driver(location, web, BRISK | choices)
    inject(driver, web.seeds)
    (name,) = generate(driver)["segments"]
    segment = Segment.load(driver.crawl.store, name)
    return driver, segment, segment.lists[0]


def test_a_task_makes_at_most_a_thousand_puts_and_lists_an_hour():
    """The default periods run ten times as fast. What comes before the first page or after the last is paid once."""
    choices = {"fetch.lease": DEFAULTS.lease / HASTE, "fetch.checkpoint": DEFAULTS.checkpoint / HASTE, "delay": 0.2}
    dear = []

    def note(request, _):
        if request.command in ("PUT", "POST") or "list-type" in request.path:
            dear.append(time.time())

    with moto_server() as endpoint, FlakyProxy(endpoint, note) as proxy, EndlessWeb(hosts=2) as web:
        boto3.client("s3", endpoint_url=endpoint).create_bucket(Bucket="counted")
        choices |= {"s3.endpoint": proxy.endpoint, "generate.max_per_host": 35}
        driver, segment, listed = one_list("s3://counted/c", web, choices)
        dear.clear()
        receipt = fetch_list(FetchOrder(driver.crawl, "work/stop"), segment, listed)
    assert receipt.counters["pages"] == 70
    first, last = web.page_visits()[0].start + 2, web.page_visits()[-1].end
    meanwhile = sum(first < moment < last for moment in dear)
    each_hour = meanwhile * 3600 / HASTE / (last - first) + (len(dear) - meanwhile) * 3600 / DEFAULTS.time_limit
    assert 300 < each_hour <= 1000


def test_many_crawl_delays_cost_few_writes_and_a_successor_is_told_to_wait(tmp_path):
    def notes():
        writes = (call for call in list(store.calls) if call[0] == "write" and call[1].startswith("leases/"))
        return [Handover.of(json.loads(call[2])["note"]) for call in writes]

    def after_notes(count, answer):
        return lambda request: wait_until(lambda: len(notes()) >= count, "a note", 60) and answer(request)

    def busy(request):
        wait_until(lambda: len(page_visits(web)) >= 12, "the other hosts", 60)
        time.sleep(0.5)  # for the writes that their pauses must not cause
        return text("later", 503, [("Retry-After", "3600")])

    slow = static_site({"/robots.txt": text("User-agent: *\nCrawl-delay: 0.1"), "/": html("hello")})
    sites = {f"s{number}.test": after_notes(min(number + 1, 6), slow) for number in range(12)}
    sites |= {"busy.test": busy, "last.test": after_notes(7, tree_site(1))}
    with LoopbackWeb(sites) as web:
        driver, segment, listed = one_list(tmp_path, web, {"fetch.lease": 600})
        store = Distant(driver.crawl.store)
        with patch.object(heartbeat, "_REMOTE_PERIOD", 100):
            fetch_list(FetchOrder(replace(driver.crawl, store=store), "work/stop"), segment, listed)
    running = [note for note in notes() if not note.clean]
    # The first note, five for Crawl-delays, and one for the Retry-After.
    assert [note.unnoted_pause for note in running] == [0] * 5 + [UNNOTED_PAUSE] * 2
    assert "test.busy" in running[-1].holds
    assert notes()[-1].unnoted_pause == 0


def test_a_successor_waits_out_the_pauses_that_were_not_noted_even_after_a_stop(tmp_path):
    with LoopbackWeb({"a.test": tree_site(1)}) as web:
        driver, segment, listed = one_list(tmp_path, web, {})
        store = driver.crawl.store
        try_acquire(store, listed.lease, 60).release(Handover(unnoted_pause=1.0)._asdict())
        store.write("work/stop", b"")
        assert fetch_list(FetchOrder(driver.crawl, "work/stop"), segment, listed) is None
        started = time.time()
        assert fetch(driver)["counters"]["pages"] == 1
    assert web.log[0].start >= started + 1


def test_opt_outs_are_listed_only_when_they_have_changed(store):
    follower = optouts.Follower(distant := Distant(store))
    for change, hosts in (optouts.add, {"shy.test"}), (lambda *words: optouts.remove(*words[:2]), set()):
        change(store, "shy.test", "")
        for _ in range(5):
            follower.refresh()
        assert follower.hosts == hosts
    assert distant.count("list") == 3


def test_an_hour_of_waiting_for_a_lease_costs_fewer_than_a_thousand_listings(store):
    try_acquire(store, "job", 86_400)
    distant, pauses = Distant(store), []
    assert acquire(distant, "job", 60, sleep=pauses.append, give_up=lambda: len(pauses) == 3600) is None
    assert distant.count("list") + distant.count("now") < 1000


def test_the_driver_lists_the_leases_once_and_reads_those_that_have_changed(store):
    leases = [try_acquire(store, f"list-{number}", 60) for number in range(20)]
    for lease in leases:
        lease.renew({"pages": 1})
    reader = NoteReader(distant := Distant(store), {lease.name for lease in leases[1:]})
    assert len(reader.new_notes(lambda: False)) == 19
    leases[7].renew({"pages": 20})
    distant.calls.clear()
    assert reader.new_notes(lambda: False) == {"list-7": {"pages": 20}}
    assert Counter(call[0] for call in distant.calls) == {"list": 1, "read": 1}


def test_a_stop_does_not_wait_for_the_progress_to_be_read(tmp_path, store):
    listed = FetchList("1.0", 0, 1, 1, ["1.0"])
    try_acquire(store, listed.lease, 60).renew(TaskProgress("1.0", 1, 1)._asdict())
    reading, may_go_on, watcher = threading.Event(), threading.Event(), Watcher()

    def hold_reads(name, *_):
        if name == "read":
            reading.set()
            may_go_on.wait(60)

    crawl = replace(Crawl.open(str(tmp_path), create=True), store=Distant(store, hold_reads))
    with watched(crawl, [listed], watcher, "work/stop", 0):
        assert reading.wait(30)
        watcher.stop.set()
        wait_until(lambda: store.exists("work/stop"), "the stop", 30)
    may_go_on.set()


def test_a_fetch_that_the_first_release_began_goes_on(tmp_path, store):
    def die_at_the_third_part(moment, _, key):
        if (moment, key.rpartition("/")[2]) == ("before", "000003.part"):
            raise InterruptedError

    choices = {"delay": 0.05, "fetch.checkpoint": 0.5}
    with LoopbackWeb({"a.test": tree_site(40)}) as web:
        driver, segment, _ = one_list(tmp_path, web, choices)
        with pytest.raises(InterruptedError):
            fetch(with_watch(driver, die_at_the_third_part))
        checkpoints = Checkpoints(store, segment.name, 0)
        safe = {url for piece in checkpoints.files("outcomes") for url in checkpoints.read(piece)["url"].to_pylist()}
        store_as_the_first_release_did(store, checkpoints)
        before = len(page_visits(web))
        run_crawl(tmp_path, web, BRISK)
    assert_whole(store, tree_urls(web, 40))
    assert safe.isdisjoint(web.url(visit.host, visit.target) for visit in page_visits(web)[before:])
    assert (Stored(store).head.pages, store.list(f"work/{segment.name.partition('.')[0]}/parts")) == (40, [])


def store_as_the_first_release_did(store, checkpoints):
    """Each piece in an object of its own, and the checkpoint in a marker."""
    parts = [entry.key for entry in store.list("work") if entry.key.endswith(".part")]
    for number, (key, checkpoint) in enumerate(zip(parts, checkpoints.committed, strict=True)):
        folder = key.rpartition("/")[0]
        prefix = f"{folder}/data/{number:06d}-0123456789ab"
        for name, piece in (checkpoint.archives | checkpoint.tables).items():
            store.write(f"{prefix}.{name}", checkpoints.read_bytes(piece))
        marker = asdict(checkpoint) | {
            "attempt": "0123456789ab",
            "archives": {subset: f"{prefix}.{subset}" for subset in checkpoint.archives},
            "tables": [{"table": n, "key": f"{prefix}.{n}", "rows": one.rows} for n, one in checkpoint.tables.items()],
        }
        store.write(f"{folder}/markers/{number:06d}.json", json.dumps(marker).encode())
    store.delete(parts)
