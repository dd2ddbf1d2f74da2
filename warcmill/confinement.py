"""The limits under which a parser's own process runs."""

import contextlib
import os
import resource
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from warcmill.memory import parser_memory

# Catches a plug-in that waits for something, which uses no CPU time.
_WALL_TIME_FACTOR = 30
_SIZES, _DATA_PAGES = Path("/proc/self/statm"), 5


def child_command(module: str) -> tuple[list[str], dict[str, str]]:
    """The arguments and environment of a process that runs `module` and can import what this one can."""
    path = os.pathsep.join(filter(None, sys.path))
    return [sys.executable, "-P", "-m", module], dict(os.environ) | {"PYTHONPATH": path}


def confine() -> BinaryIO:
    """Limits this process's memory, and returns its standard output, which a print() can then no longer garble."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS has no such limit
        limit = _data_size() + parser_memory()
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    answers = os.fdopen(os.dup(1), "wb", 1 << 20)
    os.dup2(2, 1)
    return answers


@contextlib.contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Both signals end the process, which is the only way to stop native code."""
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


def cause_of_death(exit_status: int, name: str = "the parser") -> str:
    is_late = -exit_status in (signal.SIGPROF, signal.SIGALRM)
    return f"{name} ran out of time" if is_late else f"{name} crashed with exit status {exit_status}"
