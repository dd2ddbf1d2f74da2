"""Child processes, in which a crash or an endless loop in anybody's code costs only one page.

Every child has a socket to its parent as standard input, and each message on it is a pickle that follows its length.
Run as a module, this is the child that calls one function for each message: a parser, an extractor or a preview.
"""

import contextlib
import gc
import os
import pickle
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, Self, TypeVar

from warcmill.confinement import confine, time_limit
from warcmill.errors import WarcmillError

T = TypeVar("T")

LENGTH_BYTES = 4
READY = ""  # A worker's first message, unless that is the error for which it cannot start.

_SOCKET_BUFFER, _FILE_BUFFER = 4 << 20, 1 << 18
# A page makes thousands of short-lived objects and next to no cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_OUT_OF_TIME = "ran out of time"
# A tree is many small nodes, and with huge pages glibc spares the processor most TLB misses.
_HUGE_PAGES = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


class ChildProcess:
    """A process that runs a module and can import what this one can. With gevent's `socketpair`, waits yield."""

    def __init__(
        self, module: str, environment: Mapping[str, str] = os.environ, socketpair: Any = socket.socketpair
    ) -> None:
        self.socket, theirs = socketpair()
        self.socket.settimeout(None)  # whatever default the caller's program has set
        with theirs:
            os.set_blocking(theirs.fileno(), True)
            for end in self.socket, theirs:
                with contextlib.suppress(OSError):  # Linux trims a size over its limit, but macOS refuses it.
                    end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SOCKET_BUFFER)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", module],
                stdin=theirs.fileno(),
                stdout=2,  # A plug-in's print() must not garble a command's output.
                env={**environment, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                # Out of reach of Ctrl-C, and of the signal that tells a task to flush, for which it needs its child.
                start_new_session=True,
            )

    def send(self, message: object) -> None:
        """Sends a message. If the child has died, `messages` tells of it."""
        with contextlib.suppress(ConnectionError):
            self.socket.sendall(pack(message))

    def messages(self) -> Iterator[Any]:
        """The child's messages, until it ends."""
        with self.socket.makefile("rb", _FILE_BUFFER) as stream:
            yield from _unpack(stream)

    def kill(self) -> int:
        """Ends the child if it still runs, and returns its exit status."""
        self.process.kill()
        self.socket.close()
        return self.process.wait()


def start_worker(socketpair: Any = socket.socketpair) -> ChildProcess:
    """A child that runs this module."""
    return ChildProcess(__name__, _HUGE_PAGES | dict(os.environ), socketpair)


class Worker(Generic[T]):
    """Calls a function in a child process, with `timeout` seconds of CPU for each call.

    The child starts with the first call, and gets the function from `make`. `name` is the subject of its messages.
    """

    def __init__(self, make: Callable[[], Callable[..., T]], timeout: float, name: str = "extraction") -> None:
        self._name = name
        self._orders = make, timeout, name
        self._child: ChildProcess | None = None
        self._answers: Iterator[Any] = iter(())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def call(self, *arguments: object) -> T | str:
        """The function's result, or why there is none. A call gets two tries, as anything may have killed the child."""
        for _ in range(2):
            if self._child is None:
                self._start()
            if (answer := self._ask(arguments)) is not None:
                return answer
            if (cause := cause_of_death(self.stop(), self._name)).endswith(_OUT_OF_TIME):
                break
        return cause

    def stop(self) -> int:
        """Ends the child, and returns its exit status."""
        child, self._child, self._answers = self._child, None, iter(())
        return child.kill() if child else 0

    def _start(self) -> None:
        self._child = start_worker()
        self._answers = self._child.messages()
        if (error := self._ask(self._orders)) != READY:
            status = self.stop()
            raise WarcmillError(f"The process for {self._name} does not start: {error or f'exit status {status}'}")

    def _ask(self, question: object) -> Any:
        assert self._child
        try:
            self._child.send(question)
            return next(self._answers, None)
        except BaseException:
            self.stop()  # Its late answer would be taken for the next question's.
            raise


def pack(message: object) -> bytes:
    """A message as it goes over the socket."""
    data = pickle.dumps(message)
    return len(data).to_bytes(LENGTH_BYTES) + data


def cause_of_death(exit_status: int, name: str) -> str:
    """A child's exit status in words."""
    is_late = -exit_status in (signal.SIGPROF, signal.SIGALRM)
    return f"{name} {_OUT_OF_TIME}" if is_late else f"{name} crashed with exit status {exit_status}"


def _unpack(stream: Any) -> Iterator[Any]:
    with contextlib.suppress(ConnectionError, EOFError, pickle.UnpicklingError):
        while length := int.from_bytes(stream.read(LENGTH_BYTES)):
            yield pickle.loads(stream.read(length))


def _serve(parent: socket.socket) -> None:
    """Answers each tuple of arguments with the result or an error's text."""
    questions = _unpack(parent.makefile("rb", _FILE_BUFFER))
    make, timeout, name = next(questions)
    confine()  # only now, so that the modules that `make` has imported take nothing from the limit
    try:
        function = make()
    except WarcmillError as error:
        parent.sendall(pack(str(error)))
        return
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    parent.sendall(pack(READY))
    for arguments in questions:
        try:
            with time_limit(timeout):
                answer = pack(function(*arguments))
        except (Exception, SystemExit) as error:
            answer = pack(f"{name} failed: {ascii(error)[:200]}")
        parent.sendall(answer)


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError, StopIteration):
        _parent = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that no program that a plug-in starts holds the socket open
        _serve(_parent)
    os._exit(0)
