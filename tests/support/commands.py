"""warcmill's commands as real processes, and a web that lasts until a test has done its damage."""

import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from warcmill.cli.demo import LoopbackWeb, links, text

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
WARCMILL = [sys.executable, "-P", "-m", "warcmill"]
SPARK_4 = Path(find_spec("pyspark").origin).parent
SPARK_3 = ROOT / ".tools/spark3/pyspark"  # scripts/install-yarn.sh puts it there
CRAWL_SH = ROOT / "scripts" / "crawl.sh"
PATIENCE = 280


def wait_until(condition, what, seconds=PATIENCE):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


def processes():
    """(parent, command line) of each live process, by id."""
    listing = subprocess.check_output(["ps", "-axww", "-o", "pid=,ppid=,stat=,command="], text=True, errors="replace")
    rows = (line.split(None, 3) for line in listing.splitlines())
    return {int(row[0]): (int(row[1]), row[-1]) for row in rows if not row[2].startswith("Z")}


def descendants(pid):
    """Command lines by process id, parents first."""
    everyone, found, parents = processes(), {}, [pid]
    for parent in parents:
        children = {child: command for child, (its_parent, command) in everyone.items() if its_parent == parent}
        found |= children
        parents += children
    return found


def send(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class Command:
    """Runs in a process group of its own, as a shell's job does. Standard output and error go to one file."""

    def __init__(self, *words, env=None, cwd=None):
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_")}
        self.process = subprocess.Popen(
            list(map(str, words)),
            env=inherited | {"COLUMNS": "400"} | {name: str(value) for name, value in (env or {}).items()},
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=self._file,
            stderr=subprocess.STDOUT,
            process_group=0,
        )
        self.pid = self.process.pid

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            send([self.pid, *descendants(self.pid)], signal.SIGKILL)
            self.process.wait()
        self._file.close()

    @property
    def output(self):
        return os.pread(self._file.fileno(), 1 << 26, 0).decode(errors="replace")

    def wait(self):
        return self.process.wait(PATIENCE)

    def wait_until(self, condition, what, seconds=PATIENCE):
        wait_until(lambda: self.process.poll() is not None or condition(), what, seconds)
        assert self.process.poll() is None, f"it ended before {what}:\n{self.output}"

    def ctrl_c(self):
        os.killpg(self.pid, signal.SIGINT)


def run(*words, status=0, **options):
    """Returns the output, which must hold no traceback of Python or Java."""
    with Command(*words, **options) as command:
        assert command.process.wait(3 * PATIENCE) == status, command.output
        assert_calm(command.output)
        return command.output


def assert_calm(output):
    for noise in "Traceback", "\tat ", " INFO ", " WARN ", " ERROR ", "log4j":
        assert noise not in output, output


class EndlessWeb(LoopbackWeb):
    """Each page links to the next three, until `end` fixes every site's last page."""

    def __init__(self, hosts, tls=None):
        super().__init__({f"site{number}.test": self._page for number in range(hosts)}, tls=tls)
        self._last = Counter()
        self._has_ended = False
        self._growing = threading.Lock()

    def end(self, at_least=0):
        with self._growing:
            self._has_ended = True
            self._last = {host: max(self._last[host], at_least) for host in self.sites}

    @property
    def pages(self):
        return Counter(self.url(host, f"/{n or ''}") for host in self.sites for n in range(self._last[host] + 1))

    def page_visits(self):
        return [visit for visit in list(self.log) if visit.target[1:].isdigit() or visit.target == "/"]

    def refetched(self):
        """The visits whose page was asked for again later."""
        visits = self.page_visits()
        last = {(visit.host, visit.target): visit for visit in visits}
        return [visit for visit in visits if last[visit.host, visit.target] is not visit]

    def is_busy_since(self, moment, pages=1):
        """Whether every site has given out so many pages since."""
        counts = Counter(visit.host for visit in self.page_visits() if visit.start > moment)
        return all(counts[host] >= pages for host in self.sites)

    def _page(self, request):
        if not (request.target[1:] or "0").isdigit():
            return text("Not found", 404)
        number = int(request.target[1:] or 0)
        with self._growing:
            if not self._has_ended:
                self._last[request.host] = max(self._last[request.host], number + 3)
            return links(*(f"/{n}" for n in range(number + 1, min(number + 3, self._last[request.host]) + 1)))
