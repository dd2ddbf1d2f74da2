"""The clock by which a fetch task keeps its delays and deadlines. Setting the system's clock does not move it."""

import sys
import time

if sys.platform == "linux":
    _STEADY = time.CLOCK_BOOTTIME  # Linux's monotonic clock stands still while the machine is suspended.
else:
    _STEADY = time.CLOCK_MONOTONIC  # That of macOS does not, though time.monotonic() there does.


def steady() -> float:
    """Seconds from some fixed moment, a suspended machine's included."""
    return time.clock_gettime(_STEADY)


def _measure_offset() -> float:
    # A switch to another process between the two readings makes the difference too small.
    return max(time.time() - steady() for _ in range(3))


_offset = _measure_offset()


def synchronise() -> None:
    """Sets `now` by the system's clock. A task does so once, when it starts."""
    global _offset
    _offset = _measure_offset()


def now() -> float:
    """Seconds since 1970."""
    return _offset + time.clock_gettime(_STEADY)
