"""Limits on the memory and time of a child process."""

import contextlib
import resource
import signal
from collections.abc import Iterator
from pathlib import Path

from warcmill.memory import parser_memory

# Catches a plug-in that waits for something, which uses no CPU time.
_WALL_TIME_FACTOR = 30
_SIZES, _DATA_PAGES = Path("/proc/self/statm"), 5


def confine() -> None:
    """Limits this process's memory to what it has now and a parser's share of the task's budget."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        limit = _data_size() + parser_memory()
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Ends the process after so many seconds of CPU time. That is the only way to stop native code."""
    signal.setitimer(signal.ITIMER_PROF, seconds)
    signal.setitimer(signal.ITIMER_REAL, seconds * _WALL_TIME_FACTOR)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_REAL, 0)


@contextlib.contextmanager
def growth_limit(size: int) -> Iterator[None]:
    """Lets a confined process on Linux take only so many more bytes. Any other process is left as it is."""
    before = resource.getrlimit(resource.RLIMIT_DATA)
    if before[1] == resource.RLIM_INFINITY or not _SIZES.exists():
        yield
        return
    resource.setrlimit(resource.RLIMIT_DATA, (min(_data_size() + size, before[1]), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)


def _data_size() -> int:
    return int(_SIZES.read_text().split()[_DATA_PAGES]) * resource.getpagesize()
