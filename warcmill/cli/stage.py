"""Sets up what a stage needs: the crawl, Spark, the terminal, and a Ctrl-C that stops cleanly."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from warcmill.cli.output import err
from warcmill.cli.progress import QuietTerminal, Terminal
from warcmill.crawldb.crawl import Crawl
from warcmill.jobs.driver import Driver
from warcmill.spark.master import open_engine

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_SHOW_CURSOR = "\x1b[?25h"


@contextmanager
def open_driver(crawl: Crawl, *, save: bool = True, warm_up: bool = False, quiet: bool = False) -> Iterator[Driver]:
    """Start the engine and the progress line, and yield a driver. With `save`, the given settings are saved first."""
    crawl.check_settings()
    if save:
        crawl.save_settings()
    terminal = QuietTerminal() if quiet and not err.is_terminal else Terminal()
    with (
        stop_on_signal(terminal.stop),
        open_engine(crawl.settings, crawl.store, terminal.warning, warm_up=warm_up) as engine,
        terminal,
    ):
        yield Driver(crawl, engine, terminal)


def exit_if_stopped(driver: Driver) -> None:
    """Exit with status 130 if a signal asked the stage to stop."""
    if driver.watcher.stop.is_set():
        raise typer.Exit(128 + signal.SIGINT)


@contextmanager
def stop_on_signal(stop: threading.Event) -> Iterator[None]:
    """Make SIGINT and SIGTERM set `stop`, instead of ending the process, while the block runs."""
    heard: set[int] = set()

    def on_signal(number: int, _: object) -> None:
        """Only a repeated signal quits: one Ctrl-C can arrive twice, the second time as a parent script's SIGTERM."""
        # Straight to the descriptor, since the interrupted code may be in the middle of printing.
        if number in heard:
            os.write(2, f"{_SHOW_CURSOR * sys.stderr.isatty()}\nStopped. The same command resumes.\n".encode())
            os._exit(128 + number)
        heard.add(number)
        if not stop.is_set():
            stop.set()
            os.write(2, b"\nStopping: what has been fetched is being stored. Press Ctrl-C again to quit at once.\n")

    before = {number: signal.signal(number, on_signal) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
