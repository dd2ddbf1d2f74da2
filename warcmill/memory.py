"""A task's memory budget, and the shares of it that its large consumers may take.

The budget covers the task's Python worker and its parser process. The driver works it out from the executor's
container or from the machine, and passes it to the tasks in an environment variable.
"""

import os
from contextlib import suppress
from pathlib import Path

MIB = 1 << 20
VARIABLE = "WARCMILL_TASK_MEMORY"
DEFAULT_TASK_MEMORY = 1536 * MIB
MIN_TASK_MEMORY = 512 * MIB

_MAX_LOCAL_TASK_MEMORY = 4096 * MIB
# More would not make a task quicker.
_MAX_BODY_MEMORY = 96 * MIB
_DRIVER_AND_JVM = 768 * MIB
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def task_memory() -> int:
    """The budget of the task that this process works for, in bytes."""
    return int(os.environ.get(VARIABLE) or DEFAULT_TASK_MEMORY)


def local_task_memory(slots: int) -> int:
    """The budget for each of `slots` tasks that share this machine, or its container, with the driver."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):  # no such cgroup, or "max"
            total = min(total, int(Path(path).read_text()))
    return max(MIN_TASK_MEMORY, min((total - _DRIVER_AND_JVM) // slots, _MAX_LOCAL_TASK_MEMORY))


def parser_memory() -> int:
    """What the parser process may take beyond its size at the start."""
    return task_memory() // 2


def query_memory() -> int:
    """DuckDB's limit, past which it spills to disk. A task runs no query while its parser is at work."""
    return task_memory() // 2


def body_memory() -> int:
    """The limit for bodies that are being downloaded. Those that wait for the parser get as much again."""
    return min(task_memory() // 16, _MAX_BODY_MEMORY)
