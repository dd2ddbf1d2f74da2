"""What the jobs tell whoever started them, and the one thing that they are told."""

import threading
from dataclasses import dataclass
from typing import Any

from warcmill.parse.seeds import BadSeed


@dataclass(frozen=True)
class Progress:
    """Of the fetch that is running."""

    pages: int = 0
    errors: int = 0
    bytes: int = 0
    hosts: int = 0  # those with URLs left
    waiting: int = 0  # URLs
    settled: int = 0  # URLs
    least_seconds_left: float = 0.0  # what the delay alone makes the longest queue take
    most_seconds_left: float = 0.0  # the time limit
    is_offline: bool = False


class Watcher:
    """Ignores everything; the terminal overrides what it shows. `progress` is called from another thread."""

    def __init__(self) -> None:
        self.stop = threading.Event()  # set it to end the run early, with everything fetched so far published

    def stage(self, name: str) -> None:
        pass

    def bad_seed(self, seed: BadSeed) -> None:
        pass

    def warning(self, message: str) -> None:
        pass

    def progress(self, progress: Progress) -> None:
        pass

    def outage(self, cause: str | None) -> None:
        """Our own network is down, or with None, is back."""

    def waiting(self, seconds: float) -> None:
        pass

    def stage_done(self, name: str, outcome: dict[str, Any]) -> None:
        pass

    def round_done(self, number: int, seconds: float, outcome: dict[str, Any]) -> None:
        pass
