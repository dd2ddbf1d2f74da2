"""Crawls on a Spark cluster into MinIO while its processes are killed and frozen, and counts the damage.

Run it from the checkout, after scripts/install-minio.sh: python -m benchmarks.chaos
"""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack
from typing import NamedTuple

from tests.support.commands import WARCMILL, Command, EndlessWeb, descendants, send, wait_until
from tests.support.crawling import Stored, loopback_flags
from tests.support.minio import Minio
from tests.support.spark_cluster import SparkCluster
from warcmill.cli.demo import politeness
from warcmill.crawldb.history import versions
from warcmill.storage import open_store

HOSTS, DELAY, CHECKPOINT, LEASE = 6, 0.5, 3, 8
# Of every 30 faults. Those whose recovery starts JVMs are rarer, as they take most of the run's time.
MIX = {
    "kill driver": 3,
    "kill executor": 2,
    "kill machine": 2,
    "kill worker": 9,
    "freeze driver": 4,
    "freeze executor": 4,
    "freeze worker": 6,
}
OUTAGE = "S3 outage"
MAX_RESTARTS = 30


class Fault(NamedTuple):
    start: float
    end: float
    may_lose_work: bool


class Chaos:
    def __init__(self, stack: ExitStack, seed: int, overlap: bool) -> None:
        self.overlap = overlap
        self.random = random.Random(seed)
        self.minio = stack.enter_context(Minio())
        os.environ.update(self.minio.env)
        self.cluster = stack.enter_context(SparkCluster())
        self.web = stack.enter_context(EndlessWeb(HOSTS))
        self.location = f"s3://{self.minio.make_bucket()}/crawl"
        self.faults: list[Fault] = []
        self.starts = 0
        self._stack = stack
        self._start_driver()

    def strike(self, kind: str) -> None:
        """Waits for the crawl to get going again, or the faults would only ever meet starting JVMs."""
        since = time.time()
        wait_until(lambda: self._keep_driving() and self.web.log and self.web.log[-1].start > since, "a request", 900)
        time.sleep(self.random.uniform(0, 3 * CHECKPOINT))
        action, _, target = kind.partition(" ")
        victims = [] if kind == OUTAGE else wait_until(lambda: self._keep_driving() and self._pick(target), target)
        start = time.time()
        if kind == OUTAGE:
            self.minio.stop()
            time.sleep(2 * LEASE)
            self.minio.start()
        elif action == "kill":
            send(victims, signal.SIGKILL)
        else:
            send(victims, signal.SIGSTOP)
            time.sleep(self.random.uniform(0.5, 1.5 * LEASE))
            send(victims, signal.SIGCONT)
        self.faults.append(Fault(start, time.time(), kind not in ("freeze driver", "freeze executor")))
        print(
            f"{len(self.faults):3} {kind:16} {time.time() - start:4.1f} s, at request {len(self.web.log)}", flush=True
        )

    def finish(self) -> None:
        self.web.end()
        wait_until(lambda: not self._keep_driving(), "the crawl's end", 900)

    def damage(self) -> dict[str, int]:
        """Each count must be 0."""
        stored, pages = Stored(open_store(self.location)), self.web.pages
        copies = [stored.captured(subset) for subset in ("warc", "wat", "wet")]
        rows = stored.rows("urls")
        copies.append(Counter(row["url"] for row in rows if row["state"] == "fetched"))
        manners = politeness(self.web.log, DELAY, DELAY / 10)
        return {
            "pages lost": sum(any(url not in copy for copy in copies) for url in pages),
            "captures doubled": sum(any(copy[url] > 1 for copy in copies) for url in pages),
            "broken delays": manners.too_soon + manners.address_too_soon + manners.before_robots,
            "refetched beyond the checkpoint": sum(not self.may_be_lost(visit.end) for visit in self.web.refetched()),
        }

    def rounds(self) -> Counter[bool]:
        """The rounds, by whether an earlier one was still pending when they were generated."""
        generated = (one for one in versions(open_store(self.location)) if one.operation == "generate")
        return Counter(bool(one.summary["pending_segments"]) for one in generated)

    def may_be_lost(self, moment: float) -> bool:
        costly = [fault for fault in self.faults if fault.may_lose_work]
        return any(fault.start - CHECKPOINT <= moment <= fault.end + DELAY for fault in costly)

    def _pick(self, target: str) -> list[int]:
        if target == "driver":
            return [self._driver.pid, *descendants(self._driver.pid)]
        candidates = self.cluster.python_workers() if target == "worker" else self.cluster.executors()
        if not candidates:
            return []
        chosen = self.random.choice(candidates)
        # With its Python processes first, so that none has the time to flush.
        return [*reversed(descendants(chosen)), chosen] if target == "machine" else [chosen]

    def _keep_driving(self) -> bool:
        """Runs the same command again after a failure. False once the crawl is done."""
        status = self._driver.process.poll()
        if status:
            print(f"    the driver ended with status {status}: {self._driver.output[-300:] * (status > 0)}", flush=True)
            if self.starts > MAX_RESTARTS:
                sys.exit("The driver keeps failing.")
            self._start_driver()
        return status != 0

    def _start_driver(self) -> None:
        self.starts += 1
        settings = [f"fetch.checkpoint={CHECKPOINT}", f"fetch.lease={LEASE}", "fetch.time_limit=30"]
        if self.overlap:  # A round takes half of the hosts, which leaves the others for the next.
            settings += ["generate.max_per_host=1", f"generate.max_urls={HOSTS // 2}"]
        options = ["--master", self.cluster.master, "--delay", DELAY, *(f"--set={one}" for one in settings)]
        command = [*WARCMILL, "crawl", *self.web.seeds, "--dir", self.location, *options, *loopback_flags(self.web)]
        # The executors have the libraries installed, as on EMR, which spares each new one the unpacking.
        environment = self.cluster.env | {"PYSPARK_PYTHON": sys.executable}
        self._driver = self._stack.enter_context(Command(*command, env=environment))


def plan(count: int, chance: random.Random) -> list[str]:
    deck = list(Counter(MIX).elements())
    kinds = [kind for _ in range(0, count, len(deck)) for kind in chance.sample(deck, len(deck))][:count]
    kinds.insert(chance.randrange(count), OUTAGE)
    return kinds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=30, help="kills and freezes, besides one S3 outage")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--overlap", action="store_true", help="make the rounds so small that they overlap")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the cluster is taken down
    started = time.time()
    with ExitStack() as stack:
        chaos = Chaos(stack, arguments.seed, arguments.overlap)
        for kind in plan(max(1, arguments.faults), chaos.random):
            chaos.strike(kind)
        chaos.finish()
        damage, rounds = chaos.damage(), chaos.rounds()
    allowed = sum(chaos.may_be_lost(visit.end) for visit in chaos.web.page_visits())
    print(f"\n{len(chaos.web.pages)} pages, {chaos.starts} starts of the driver, {time.time() - started:.0f} s")
    print(f"{rounds.total()} rounds, of which {rounds[True]} overlapped the one before")
    fetches = len(chaos.web.page_visits())
    print(f"refetched: {len(chaos.web.refetched())} of {fetches} fetches, where the checkpoint allows {allowed}")
    for name, count in damage.items():
        print(f"{name}: {count}")
    sys.exit(any(damage.values()))


if __name__ == "__main__":
    main()
