"""One attempt at one fetch list: take its lease, go on from its last checkpoint, fetch, publish."""

import math
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import gevent

from warcmill import clock
from warcmill.crawldb.crawl import Crawl
from warcmill.crawldb.segments import FetchList, Receipt, Segment, load_receipt, receipt_key, table_key
from warcmill.fetch import resume
from warcmill.fetch.clients import client_for
from warcmill.fetch.eviction import EvictedError, Eviction
from warcmill.fetch.fetcher import Ending, Fetcher
from warcmill.fetch.heartbeat import Heartbeat, check_lease
from warcmill.fetch.holds import Holds
from warcmill.fetch.output.checkpoints import Checkpoint, Checkpoints
from warcmill.fetch.output.committer import Committer
from warcmill.fetch.output.publish import publish
from warcmill.fetch.output.recorder import Recorder
from warcmill.fetch.parsing.parser_process import ParserProcess
from warcmill.fetch.task_group import TaskGroup
from warcmill.net.dns import Resolver
from warcmill.storage.damage import MissingFile
from warcmill.storage.lease import Lease, acquire


@dataclass(frozen=True)
class FetchOrder:
    """What all tasks of one fetch job share."""

    crawl: Crawl
    stop_key: str  # once this exists, tasks hand back what is left and finish
    deadline: float | None = None


def fetch_list(order: FetchOrder, segment: Segment, listed: FetchList) -> Receipt | None:
    """None if the job was stopped while another task still held the list's hosts."""
    store = order.crawl.store
    receipt = partial(load_receipt, store, listed.segment, "fetch", listed.partition)
    with Eviction() as eviction:

        def give_up() -> bool:
            return eviction.is_due() or store.exists(order.stop_key) or receipt() is not None

        lease = acquire(store, listed.lease, order.crawl.settings.fetch.lease, sleep=gevent.sleep, give_up=give_up)
        if lease is None:
            if eviction.is_due():
                raise EvictedError
            return receipt()
        # From a thread as well as the heartbeat: loading a long list and publishing keep the greenlets from running.
        with lease.kept():
            return receipt() or _fetch_and_publish(order, segment, listed, lease, eviction)


def _fetch_and_publish(
    order: FetchOrder, segment: Segment, listed: FetchList, lease: Lease, eviction: Eviction
) -> Receipt:
    store = order.crawl.store
    checkpoints = Checkpoints(store, listed.segment, listed.partition)
    # Checkpoints are cleared only after the receipt. Fetching the list again would double its captures.
    if not checkpoints.committed and store.exists(table_key(segment.name, "outcomes", "fetch", listed.partition, 0)):
        raise MissingFile.at(store, receipt_key(segment.name, "fetch", listed.partition), "is missing")
    last = checkpoints.fence(order.crawl.settings.fetch.parse)
    if not last.last and _fetch(order, segment, listed, checkpoints, last, lease, eviction) is Ending.EVICTED:
        raise EvictedError
    check_lease(lease)
    receipt = publish(order.crawl, segment, listed.partition, checkpoints)
    checkpoints.clear()
    return receipt


def _fetch(
    order: FetchOrder,
    segment: Segment,
    listed: FetchList,
    checkpoints: Checkpoints,
    last: Checkpoint,
    lease: Lease,
    eviction: Eviction,
) -> Ending:
    crawl, settings = order.crawl, order.crawl.settings
    clock.synchronise()
    with ExitStack() as cleanup:
        crew = TaskGroup()
        parser = cleanup.enter_context(closing(ParserProcess(crawl, crew))) if last.parsed else None
        client = cleanup.enter_context(closing(client_for(settings, lease.held)))
        resolver = cleanup.enter_context(closing(Resolver(settings.dns.servers, settings.dns.timeout)))
        cleanup.enter_context(crew)  # last in, so that its greenlets end before what they use is closed
        rules = crawl.url_rules()
        hosts, spare = resume.load_hosts(crawl, listed)
        frontier = cleanup.enter_context(closing(resume.load_frontier(crawl, rules, listed, checkpoints, hosts, spare)))
        recorder = Recorder(settings, segment, listed, last)
        holds = Holds(settings.delay, lease.previous_note, hosts)
        for host in holds.inherited:
            recorder.touch(host)
        fetcher = Fetcher(
            crawl,
            rules=rules,
            hosts=hosts,
            holds=holds,
            frontier=frontier,
            client=client,
            resolver=resolver,
            parser=parser,
            recorder=recorder,
            committer=Committer(recorder, checkpoints, crew, settings.fetch.checkpoint, partial(check_lease, lease)),
            heartbeat=Heartbeat(crawl.store, lease, order.stop_key),
            crew=crew,
            segment=segment.name,
        )
        ending = fetcher.run(order.deadline or math.inf, lease, eviction)
    lease.renew(fetcher.note() | {"clean": True})
    return ending
