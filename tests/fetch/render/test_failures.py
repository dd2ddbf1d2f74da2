"""A browser that hangs or dies costs one page, and none outlives its task."""

import os
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import gevent
import pytest

from tests.support.applications import script, shell
from tests.support.crawling import loopback_flags, run_crawl
from tests.support.inline_cli import command_line
from tests.support.processes import CrawlProcess, wait_until
from warcmill.cli.demo import LoopbackWeb
from warcmill.cli.demo.judge import politeness
from warcmill.cli.demo.replies import links, static_site
from warcmill.config import sources
from warcmill.fetch.render.chromium.browser import Browser, try_browser

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="it finds its own processes in /proc"),
]
FINE = shell(code="root.append('Fine')")


def _processes():
    """The parent, state and name of each."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            name, _, rest = path.read_text().partition("(")[2].rpartition(") ")
            found[int(path.parent.name)] = int(rest.split()[1]), rest[0], name
    return found


def descendants(name=""):
    """Of the test's own process, oldest generation first."""
    processes, family = _processes(), [os.getpid()]
    for member in family:
        family += [pid for pid, (parent, _, _) in processes.items() if parent == member]
    return [pid for pid in family[1:] if name in processes[pid][2]]


def alive(pids):
    return [pid for pid, (_, state, _) in _processes().items() if pid in pids and state != "Z"]


def test_each_failure_costs_its_own_page(rendering, browser, tmp_path, monkeypatch):
    met, clock = [], SimpleNamespace(lead=0)
    clock.monotonic = lambda: time.monotonic() + clock.lead
    monkeypatch.setattr("warcmill.fetch.render.chromium.browser.time", clock)

    def before_the_answer(trouble):
        def answer(_):
            met.extend(own := descendants("chrom"))
            trouble(own)
            return script("while (true);")

        return answer

    def freeze_for_an_hour(process):
        os.kill(process, signal.SIGSTOP)
        clock.lead += 3600

    troubles = {
        "/hung": lambda own: threading.Timer(0.5, freeze_for_an_hour, own[:1]).start(),
        "/killed": lambda own: os.kill(own[0], signal.SIGKILL),
    }
    pages = {path: shell(f"{path}.js") for path in troubles} | {"/fine": FINE}
    scripts = {f"{path}.js": before_the_answer(trouble) for path, trouble in troubles.items()}
    with LoopbackWeb({"app.test": static_site({"/": links(*pages), **pages, **scripts})}) as web:
        stored = run_crawl(tmp_path, web, rendering)
    reasons = {path: stored.urls()[web.url("app.test", path)]["reason"] for path in pages}
    late = "not rendered: the browser ran out of time (render.timeout is 30 s)"
    assert reasons == {"/hung": late, "/killed": "not rendered: the browser died", "/fine": "rendered"}
    assert list(stored.captured().values()) == [1] * 4
    wait_until(lambda: not alive(met), 20)


def test_a_killed_task_takes_its_browser_along_and_its_page_is_stored_once(rendering, tmp_path):
    others, is_asked = descendants("chrom"), threading.Event()

    def hanging_once(request):
        is_asked.set()
        return script("root.append('Fine')" if request.seen else "while (true);")

    choices = rendering | {"delay": 0.2}
    with LoopbackWeb({"app.test": static_site({"/": shell("/app.js"), "/app.js": hanging_once})}) as web:
        with CrawlProcess(tmp_path / "crawl", web, choices):
            assert is_asked.wait(120)
            browser = [pid for pid in descendants("chrom") if pid not in others]
        assert browser
        wait_until(lambda: not alive(browser), 20)
        stored = run_crawl(tmp_path / "crawl", web, choices)
    assert [text for _, text in stored.records("wet", "conversion")] == [b"App\nFine\n"]
    assert politeness(web.log, 0.2).too_soon == 0


def test_a_browser_that_is_closed_as_it_starts_leaves_nothing_behind(chromium, tmp_path, monkeypatch):
    """Its socket would not fit under this temporary folder, whose path is long."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / ("long" * 20)))
    others, own = descendants("chrom"), Browser(sources.build(chromium))
    starting = gevent.spawn(own.start)
    while not (starting.dead or (met := [pid for pid in descendants("chrom") if pid not in others])):
        gevent.sleep(0.02)
    starting.kill()
    own.close()
    wait_until(lambda: not alive(met), 20)
    assert not Path(own._folder).exists()


@pytest.mark.parametrize(
    ("last_words", "message"),
    [
        ("[1:1:ERROR:zygote.cc:1] No usable sandbox!", "--set render.sandbox=false"),
        ("[1:1:FATAL:main.cc:1] The disk is full.", "(The disk is full.). Check render.browser."),
    ],
)
def test_a_browser_that_cannot_start_ends_the_crawl_before_any_request(
    chromium, tmp_path, monkeypatch, capsys, last_words, message
):
    (program := tmp_path / "browser").write_text(f"#!/bin/sh\necho '{last_words}' >&2; exit 1")
    program.chmod(0o755)
    monkeypatch.setattr("warcmill.fetch.render.chromium.browser.try_browser", try_browser)
    with LoopbackWeb({"app.test": lambda _: FINE}) as web:
        flags = "--render", "--set", f"render.browser={program}", *loopback_flags(web)
        result = command_line(capsys, tmp_path / "crawl")("crawl", web.url("app.test"), *flags)
    assert (result.status, list(web.log)) == (2, [])
    assert message in " ".join(result.err.split())
