"""Logging from inside Spark tasks, to the executor's standard error. A local run relays it to the driver's log."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

log = logging.getLogger(__name__)

_FORMAT = "%(asctime)s %(levelname)s %(name)s: [%(task)s] %(message)s"
_LINE = re.compile(r"\S+ \S+ (DEBUG|INFO|WARNING|ERROR) (warcmill[\w.]*): (.*)")
_SILENT = logging.CRITICAL + 1


def task_level(*, is_local: bool) -> int:
    """The level at which tasks log. A local executor's standard error may be the terminal, so it is silent."""
    if log.isEnabledFor(logging.DEBUG):
        return logging.DEBUG
    return _SILENT if is_local else logging.INFO


def logged(job: str, level: int, work: Callable[[Any], Iterable[Any]], number: int, items: Any) -> Iterator[Any]:
    """Runs one task with warcmill's logger set up. Spark reuses workers, so each task replaces the handler."""
    handler, logger = logging.StreamHandler(), logging.getLogger("warcmill")
    handler.setFormatter(logging.Formatter(_FORMAT, defaults={"task": f"{job}, task {number}"}))
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(level)
    log.info("started")
    started = time.monotonic()
    try:
        yield from work(items)
    except Exception as error:
        log.info("failed with %s", type(error).__name__)  # a library's message may quote a secret
        raise
    log.info("finished in %.1f s", time.monotonic() - started)


def relay(file: Path, done: threading.Event) -> None:
    """Follows the file that takes the JVM's standard error until `done`, and logs the tasks' lines in it here."""
    with file.open(errors="replace") as stream:
        unfinished, is_last = "", False
        while not is_last:
            is_last = done.wait(0.2)
            *lines, unfinished = (unfinished + stream.read()).split("\n")
            for found in filter(None, map(_LINE.fullmatch, lines)):
                logging.getLogger(found[2]).log(getattr(logging, found[1]), found[3])
