"""Carries messages between a driver in the cluster and its submitter, through a folder of the crawl's store.

The stage is wanted for as long as the object `wanted` is there, and the submitter stops it by deleting that. The driver
writes what it prints, and at last its exit status, as messages, which the submitter shows and deletes.
"""

import io
import json
import signal
import sys
import threading
import time
import traceback
import uuid
from collections import deque
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass, field
from typing import Any, TextIO

from warcmill.cli import main
from warcmill.errors import StorageError, UsageError
from warcmill.storage import Store, open_store

PERIOD = 1.0

_FOLDER = "submitted"
_ABANDONED = 30 * 86_400
_LAST_TRIES = 30


@dataclass(frozen=True)
class Relay:
    """The folder of one submitted stage."""

    store: Store
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def open(self) -> None:
        """Mark the stage as wanted, and delete what killed submitters have left."""
        oldest = self.store.now() - _ABANDONED
        self.store.delete(entry.key for entry in self.store.list(_FOLDER) if entry.modified < oldest)
        self.store.write(self._wanted, b"")

    def is_wanted(self) -> bool:
        return self.store.exists(self._wanted)

    def withdraw(self) -> None:
        self.store.delete([self._wanted])

    def send(self, printed: Sequence[tuple[str, str]], status: int | None = None) -> None:
        """Write a message of ("stdout" or "stderr", text) pairs. Its name is the time, so attempts stay in order."""
        message = json.dumps({"printed": printed, "status": status})
        self.store.write(f"{self._messages}/{time.time_ns():020d}.json", message.encode())

    def deliver(self) -> int | None:
        """Print the messages that have come. Returns the driver's exit status, if that was among them."""
        keys = [entry.key for entry in self.store.list(self._messages)]
        messages = [json.loads(self.store.read(key)) for key in keys]
        self.store.delete(keys)
        for stream, text in (pair for message in messages for pair in message["printed"]):
            print(text, end="", file=sys.stdout if stream == "stdout" else sys.stderr, flush=True)
        return next((one["status"] for one in reversed(messages) if one["status"] is not None), None)

    @property
    def _wanted(self) -> str:
        return f"{_FOLDER}/{self.name}/wanted"

    @property
    def _messages(self) -> str:
        return f"{_FOLDER}/{self.name}/messages"


def drive(location: str, endpoint: str | None, name: str, arguments: list[str]) -> int:
    """Run a command as the driver of a submitted stage. Returns the exit status that the cluster should see."""
    relay = Relay(open_store(location, endpoint), name)
    if not relay.is_wanted():
        print(f"The stage has been stopped or refused, or this machine does not see {location}.")
        return 1
    sender = _Sender(relay)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # until the stage handles it
    sender.start()
    with redirect_stdout(sender.copying("stdout", sys.stdout)), redirect_stderr(sender.copying("stderr", sys.stderr)):
        status = _status_of(arguments)
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sender.finish(status)
    # YARN starts a driver that failed once more. That helps after a lost machine, but not after a stop or a refusal.
    if status == UsageError.exit_status:
        relay.withdraw()
    return 0 if sender.has_stopped_it and status > 128 else status


def _status_of(arguments: list[str]) -> int:
    try:
        main(arguments)
    except SystemExit as ending:
        return int(ending.code or 0)
    except Exception:
        traceback.print_exc()
        return 1
    return 0


class _Sender(threading.Thread):
    """The driver's end of a relay. It sends on what is printed, and turns a withdrawal into SIGTERM."""

    def __init__(self, relay: Relay) -> None:
        super().__init__(daemon=True)
        self.has_stopped_it = False
        self._relay = relay
        self._unsent: deque[tuple[str, str]] = deque()
        self._done = threading.Event()

    def copying(self, name: str, stream: TextIO) -> Any:
        unsent = self._unsent

        class Copying(io.TextIOBase):
            def write(self, text: str) -> int:
                unsent.append((name, text))
                return stream.write(text)

        return Copying()

    def run(self) -> None:
        while not self._done.wait(PERIOD):
            with suppress(StorageError):  # the stage meets the same trouble, and reports it
                if not self.has_stopped_it and not self._relay.is_wanted():
                    self.has_stopped_it = True
                    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
                if self._unsent:
                    self._send()

    def finish(self, status: int) -> None:
        self._done.set()
        self.join()
        for _ in range(_LAST_TRIES):
            with suppress(StorageError):
                return self._send(status)
            time.sleep(PERIOD)
        return None

    def _send(self, status: int | None = None) -> None:
        printed = list(self._unsent.copy())
        self._relay.send(printed, status)
        for _ in printed:
            self._unsent.popleft()
