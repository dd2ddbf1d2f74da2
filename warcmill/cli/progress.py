"""Progress while stages run: a live line on a terminal, or an occasional plain line in a log."""

import time
from collections import deque
from typing import Any, Self

from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from warcmill.cli.output import counted, duration, err, fetched, show_warning
from warcmill.jobs.driver import Progress, Watcher
from warcmill.parse.seeds import BadSeed

_RATE_WINDOW = 30.0  # On S3, a task reports every 15 s.
_LOG_PERIOD = 30.0


class Terminal(Watcher):
    """Shows a driver's events on standard error. The live line is drawn while this context manager is entered."""

    def __init__(self) -> None:
        super().__init__()
        self._spinner = Spinner("dots", "starting", style="cyan")
        self._live = Live(self._spinner, console=err, transient=True, refresh_per_second=8, redirect_stdout=False)
        self._samples: deque[tuple[float, Progress]] = deque()
        self._logged = time.monotonic()

    def __enter__(self) -> Self:
        if err.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def stage(self, name: str) -> None:
        self._samples.clear()
        self._spinner.update(text=Text(name))

    def bad_seed(self, seed: BadSeed) -> None:
        where = f"{seed.file}:{seed.line}" if seed.line else seed.file
        show_warning(f"{where}: {seed.reason}: {seed.text}")

    def warning(self, message: str) -> None:
        show_warning(message)

    def outage(self, cause: str | None) -> None:
        if cause:
            show_warning(
                f"The network seems to be down ({cause}). Waiting for it; these failures count against no host."
            )
            self._spinner.update(text=Text("waiting for the network"))
        else:
            err.print("The network is back.")

    def waiting(self, seconds: float) -> None:
        self._show(f"waiting {duration(seconds)} for URLs that fall due", log=seconds > 5)

    def progress(self, progress: Progress) -> None:
        now = time.monotonic()
        if self._samples and progress.settled < self._samples[-1][1].settled:  # the next of two overlapping rounds
            self._samples.clear()
        self._samples.append((now, progress))
        while now - self._samples[0][0] > _RATE_WINDOW and len(self._samples) > 2:
            self._samples.popleft()
        then, before = self._samples[0]
        elapsed = max(now - then, 0.001)
        parts = [
            f"fetch  {counted(progress.pages, 'page')}",
            f"{(progress.pages - before.pages) / elapsed:,.1f}/s",
            counted(progress.hosts, "host"),
            counted(progress.errors, "error"),
            f"{progress.waiting:,} queued",
        ]
        if self.stop.is_set():
            parts.append("stopping")
        elif progress.is_offline:
            parts.append("waiting for the network")
        elif (pace := (progress.settled - before.settled) / elapsed) > 0:
            left = min(max(progress.waiting / pace, progress.least_seconds_left), progress.most_seconds_left)
            parts.append(f"{duration(left)} left")
        self._show(" · ".join(parts), log=now - self._logged > _LOG_PERIOD)

    def round_done(self, number: int, seconds: float, outcome: dict[str, Any]) -> None:
        line = f"{fetched(outcome['counters'])}, {counted(outcome['new_urls'], 'new URL')}, {duration(seconds)}"
        if "harvest_rate" in outcome:
            line += f"; {outcome['harvest_rate']:.0%} on topic, on {counted(outcome['on_topic_domains'], 'domain')}"
        err.print(Text.assemble((f"Round {number}: ", "bold"), line))

    def stage_done(self, name: str, outcome: dict[str, Any]) -> None:
        if name == "inject":
            bad = f", {counted(outcome['bad_lines'], 'bad line')}" if outcome["bad_lines"] else ""
            err.print(f"{counted(outcome['seeds'], 'seed')}, {outcome['new_urls']:,} new{bad}")

    def _show(self, line: str, *, log: bool) -> None:
        self._spinner.update(text=Text(line))
        if log and not err.is_terminal:
            err.print(line)
            self._logged = time.monotonic()


class QuietTerminal(Terminal):
    """Shows only warnings, since cron mails all that a command prints."""

    def round_done(self, number: int, seconds: float, outcome: dict[str, Any]) -> None:
        pass

    def stage_done(self, name: str, outcome: dict[str, Any]) -> None:
        pass

    def _show(self, line: str, *, log: bool) -> None:
        pass
