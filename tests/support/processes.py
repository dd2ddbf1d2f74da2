"""Crawls in processes of their own, which a test can kill, freeze, or have die at a chosen write."""

import json
import multiprocessing
import os
import re
import signal
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from tests.support.crawling import InlineEngine, loopback_choices
from warcmill.config import sources
from warcmill.crawldb.crawl import Crawl
from warcmill.errors import WarcmillError
from warcmill.fetch.heartbeat import WORKER_VARIABLE
from warcmill.jobs.crawl import crawl_loop
from warcmill.jobs.driver import Driver
from warcmill.jobs.updatedb import updatedb

# Forks of a process that has done the imports and has none of the test's threads.
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "pyarrow.dataset"])


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


class WatchedStore:
    """Calls `watch(moment, operation, key)` before and after everything that changes the store."""

    def __init__(self, store, watch):
        self._store, self._watch = store, watch

    def __getattr__(self, name):
        return getattr(self._store, name)

    @contextmanager
    def _around(self, operation, key):
        self._watch("before", operation, key)
        yield
        self._watch("after", operation, key)

    def write(self, key, data, **options):
        with self._around("write", key):
            self._store.write(key, data, **options)

    def create(self, key, data):
        with self._around("create", key):
            return self._store.create(key, data)

    def compose(self, key, parts):
        with self._around("compose", key):
            self._store.compose(key, parts)

    @contextmanager
    def writer(self, key, **options):
        with self._store.writer(key, **options) as sink:
            yield sink
            self._watch("before", "write", key)
        self._watch("after", "write", key)

    def delete(self, keys):
        for key in list(keys):
            with self._around("delete", key):
                self._store.delete([key])


def watched(driver, watch):
    return replace(driver, crawl=replace(driver.crawl, store=WatchedStore(driver.crawl.store, watch)))


def kind_of(key):
    """A key without its numbers and random parts."""
    return re.sub(r"[0-9a-f]{12,}|\d+", "#", key)


class Fuse:
    """Kills the process at the first point that it has not been killed at before. `folder` remembers those."""

    def __init__(self, folder, stages):
        self._memory, self._stages = Path(folder, "blown"), stages
        self._stage = "start"

    def attach(self, driver):
        self._blown, self._lock = set(self.blown()), threading.Lock()
        driver = watched(driver, self._watch)
        driver.watcher.stage = lambda name: setattr(self, "_stage", name)
        return driver

    def blown(self):
        return self._memory.read_text().splitlines() if self._memory.exists() else []

    def _watch(self, moment, operation, key):
        # What is deleted is garbage whatever its kind, so its top folder tells such points apart well enough.
        kind = key.partition("/")[0] if operation == "delete" else kind_of(key)
        point = f"{self._stage}: {moment} {operation} {kind}"
        with self._lock:
            if self._stage in self._stages and point not in self._blown:
                with self._memory.open("a") as file:
                    file.write(point + "\n")
                os.kill(os.getpid(), signal.SIGKILL)


class CrawlProcess:
    """A context manager. The tasks run in the process's main thread, as they do in a Spark worker."""

    def __init__(self, location, web, choices=None, *, seeds=None, fuse=None, orphan=False):
        self._result = Path(f"{location}.result")
        self._result.unlink(missing_ok=True)
        arguments = str(location), loopback_choices(web) | (choices or {}), seeds or web.seeds, fuse, self._result
        self._process = _FORKS.Process(target=_crawl_in_a_child if orphan else _crawl, args=arguments)

    def __enter__(self):
        self._process.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def send(self, number):
        os.kill(self._process.pid, number)

    def kill(self):
        self._process.kill()
        self._process.join()

    def wait(self):
        """The exit status, which is negative after a signal."""
        self._process.join(200)
        return self._process.exitcode

    @property
    def result(self):
        """The loop's report, or {"error": message}, once there is one."""
        with suppress(FileNotFoundError, ValueError):
            return json.loads(self._result.read_text())


def _crawl(location, choices, seeds, fuse, result):
    os.environ[WORKER_VARIABLE] = "none"
    driver = Driver(Crawl.open(location, sources.checked(choices, "the test"), create=True), InlineEngine())
    try:
        driver = fuse.attach(driver) if fuse else driver
        report = crawl_loop(driver, seeds)
        if fuse:
            updatedb(driver)  # its garbage collection, which a kill after the last commit would leave untried
    except WarcmillError as error:
        report = {"error": str(error)}
    result.write_text(json.dumps(report))
    os._exit("error" in report)


def _crawl_in_a_child(*arguments):
    if os.fork():
        os.wait()
    else:
        signal.alarm(200)  # the test cannot end a process whose parent it has killed
        _crawl(*arguments)
