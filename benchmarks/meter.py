"""The CPU time and memory of a command and of all that it starts.

CPU time comes from a cgroup. `getrusage` would miss Spark's Python workers, whose parent never waits for them.
"""

import os
import re
import signal
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

_SAMPLE_PERIOD = 0.25
_ROLES = {"bin/py-spy": "profiler", "bin/java": "JVM", "warcmill.worker": "parser", "pyspark.worker": "task"}


@dataclass(frozen=True)
class Usage:
    status: int | None  # None if the time cap ended it
    output: str
    errors: str
    seconds: float
    cpu_seconds: float
    peak_mb: int  # the resident memory of all processes together, sampled
    cpu_by_role: Counter[str]  # sampled, so it lacks each process's last moment
    peak_mb_by_role: Counter[str]

    def checked(self) -> "Usage":
        if self.status:
            raise SystemExit(f"The measured command ended with status {self.status}:\n{self.errors[-3000:]}")
        return self


def role_of(command_line: str) -> str:
    return next((role for mark, role in _ROLES.items() if mark in command_line), "driver")


def measure(command: Sequence[str | Path], cap: float | None = None, until: Callable[[], object] = bool) -> Usage:
    """Runs the command to its end, or kills it after `cap` seconds or once `until` gives something true."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the command does not outlive the benchmark
    with _cgroup() as group, tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        sampler, started = _Sampler(), time.monotonic()
        joined = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', group / "cgroup.procs", *command]
        child = subprocess.Popen(joined, stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
        while child.returncode is None and not until() and (cap is None or time.monotonic() - started < cap):
            sampler.sample(_members(group))
            with suppress(subprocess.TimeoutExpired):
                child.wait(_SAMPLE_PERIOD)
        status, seconds = child.returncode, time.monotonic() - started
        _empty(group)
        child.wait()
        cpu_seconds = int((group / "cpu.stat").read_text().split()[1]) / 1e6
        output.seek(0)
        errors.seek(0)
        figures = seconds, cpu_seconds, sampler.peak_mb, sampler.cpu_by_role(), sampler.peak_mb_by_role
        return Usage(status, output.read(), errors.read(), *figures)


class _Sampler:
    def __init__(self) -> None:
        self.peak_mb = 0
        self.peak_mb_by_role: Counter[str] = Counter()
        self._ticks: dict[int, tuple[str, int]] = {}

    def sample(self, pids: list[int]) -> None:
        megabytes: Counter[str] = Counter()
        for pid in pids:
            with suppress(OSError):  # it has just ended
                fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                if command_line := Path(f"/proc/{pid}/cmdline").read_text(errors="replace"):
                    role = role_of(command_line)
                    self._ticks[pid] = role, int(fields[11]) + int(fields[12])
                    megabytes[role] += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") >> 20
        self.peak_mb = max(self.peak_mb, megabytes.total())
        self.peak_mb_by_role |= megabytes

    def cpu_by_role(self) -> Counter[str]:
        return sum((Counter({role: n / os.sysconf("SC_CLK_TCK")}) for role, n in self._ticks.values()), Counter())


@contextmanager
def _cgroup() -> Iterator[Path]:
    """A new cgroup inside our own, so that whatever limits us also limits the command."""
    mount = re.search(r"^\S+ (\S+) cgroup2 ", Path("/proc/mounts").read_text(), re.MULTILINE)
    own = re.search(r"^0::(.*)", Path("/proc/self/cgroup").read_text(), re.MULTILINE)
    if not (mount and own and os.access(mount[1] + own[1], os.W_OK)):
        raise SystemExit(
            "Counting CPU time needs a cgroup (version 2) that you may write to. "
            "Run as root, or put `systemd-run --user --scope -p Delegate=yes` before the command."
        )
    group = Path(tempfile.mkdtemp(prefix="warcmill-benchmark-", dir=mount[1] + own[1]))
    try:
        yield group
    finally:
        _empty(group)
        group.rmdir()


def _members(group: Path) -> list[int]:
    # A process that cannot be named from this namespace is listed as 0, which to `kill` would mean ourselves.
    return [pid for pid in map(int, (group / "cgroup.procs").read_text().split()) if pid]


def _empty(group: Path) -> None:
    while "populated 1" in (group / "cgroup.events").read_text():
        for pid in _members(group):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        time.sleep(0.02)
