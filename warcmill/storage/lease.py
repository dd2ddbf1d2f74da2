"""One holder at a time, across machines, from create-if-absent alone.

Each holder creates the next numbered object, `leases/<name>/<epoch>.json`, and overwrites only that one.
The highest epoch is the lease, and is never deleted. A successor starts only when the holder has certainly stopped:

- it released the lease; or
- it died on this machine (see `_Presence`); or
- the store's clock says that its last write is older than its ttl plus a margin. The holder counts the ttl on its own
  clock from before that write, so it stops first, and no two machines need to agree on the time.
"""

import fcntl
import json
import logging
import os
import re
import socket
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from warcmill import clock
from warcmill.errors import StorageError
from warcmill.storage.concurrent import concurrently
from warcmill.storage.store import Entry, NotFound, Store

log = logging.getLogger(__name__)

Note = dict[str, Any]

_KEY = re.compile(r"leases/(?P<name>.+)/(?P<epoch>[0-9]{12})\.json")
_FIRST_POLL, _MAX_POLL = 0.05, 1.0
_MAX_REMOTE_POLL = 10.0
RENEWALS_IN_TTL = 3
_CHECKS_IN_A_LISTING = 10


@dataclass(frozen=True)
class LeaseState:
    """A lease as an onlooker sees it."""

    alive: bool  # False when a successor may start.
    holder: str  # In words: "process 4711 on worker-3".
    note: Note | None
    renewed: float  # Seconds since 1970 on the store's clock.


@dataclass(frozen=True)
class _Record:
    """The stored object. The defaults stand in for one that a power cut left unreadable."""

    token: str = ""
    holder: str = "an unknown process"
    presence: str = ""
    ttl: float = 60.0
    released: bool = False
    note: Note | None = None
    inherited_note: Note | None = None  # So that a holder that dies before its first note loses nobody else's.

    def encode(self) -> bytes:
        return json.dumps(vars(self)).encode()

    @property
    def last_note(self) -> Note | None:
        return self.inherited_note if self.note is None else self.note


class Lease:
    """A lease that this process has acquired. Ask `held()` before each act that needs it."""

    def __init__(self, store: Store, name: str, epoch: int, ttl: float, previous_note: Note | None) -> None:
        self.name = name
        self.epoch = epoch
        self.ttl = ttl
        self.previous_note = previous_note
        self.failure: StorageError | None = None  # Why the last renewal or the release was not stored.
        self._store = store
        self._key = _key(name, epoch)
        self._presence = _Presence()
        holder = f"process {os.getpid()} on {socket.gethostname()}"
        self._record = _Record(uuid.uuid4().hex, holder, self._presence.path, ttl, inherited_note=previous_note)
        self._deadline = clock.steady() + ttl
        self._lost = False
        self._writing = threading.Lock()
        self._new_note: Note | None = None
        self._checks = count(1)

    def held(self) -> bool:
        """Costs one look at the clock. Once False, it stays False."""
        if clock.steady() >= self._deadline:
            self._lost = True
        return not self._lost

    def leave_note(self, note: Note) -> None:
        """Have the next write carry this note. It never waits."""
        self._new_note = json.loads(json.dumps(note))  # A copy, as the caller may change its own meanwhile.

    def renew(self, note: Note | None = None) -> bool:
        """Extend the lease, and return `held()`. No note keeps the last one. A storage error goes to `failure`."""
        with self._writing:
            started = clock.steady()
            self._set_note(note)
            if not self.held():
                return False
            try:
                self._store.write(self._key, self._record.encode(), durable=False)
                if self._is_superseded():
                    self._lost = True
            except StorageError as failure:
                log.info("could not renew the lease %s: %s", self.name, failure)
                self.failure = failure
            else:
                self.failure = None
                if self.held():
                    self._deadline = started + self.ttl
            return self.held()

    def release(self, note: Note | None = None) -> None:
        """Let a successor start at once. A storage error goes to `failure`, and the lease ends as if we had died."""
        self._lost = True
        with self._writing:
            if self._record.released:
                return
            self._set_note(note)
            self._record = replace(self._record, released=True)
            try:
                self._store.write(self._key, self._record.encode())
                _forget(self._presence.path)
            except StorageError as failure:
                self.failure = failure
            finally:
                self._presence.end()

    @contextmanager
    def kept(self) -> Iterator["Lease"]:
        """Renew from a thread while the block runs, and release when it ends."""
        done = threading.Event()

        def renew_until_done() -> None:
            # Someone else's renewal counts too, and one that failed is soon tried again.
            while not done.wait(max(self._until_renewal(), self.ttl / 30)):
                if self._until_renewal() <= 0 and not self.renew():
                    return

        threading.Thread(target=renew_until_done, name=f"lease {self.name}", daemon=True).start()
        try:
            yield self
        finally:
            done.set()
            self.release()

    def _until_renewal(self) -> float:
        return self._deadline - self.ttl + self.ttl / RENEWALS_IN_TTL - clock.steady()

    def _is_superseded(self) -> bool:
        """Only a wrong clock lets a successor start this early.

        A read costs far less than a listing, but it misses a successor that later holders have cleaned away.
        """
        if next(self._checks) % _CHECKS_IN_A_LISTING:
            return self._store.exists(_key(self.name, self.epoch + 1))
        return max(_epochs(self._store, self.name), default=0) != self.epoch

    def _set_note(self, note: Note | None) -> None:
        if note is not None:
            self.leave_note(note)
        if self._new_note is not None:
            self._record = replace(self._record, note=self._new_note, inherited_note=None)

    def _claim(self, predecessor: _Record) -> bool:
        """Create our epoch, and make sure that it is not an old one whose number the cleaning set free."""
        if not self._store.create(self._key, self._record.encode()):
            _forget(self._presence.path)
            self._presence.end()
            return False
        epochs = _epochs(self._store, self.name)
        before = epochs.get(self.epoch - 1)
        # Read again, for the predecessor may have written once more between our look and its end.
        final = _read(self._store, before.key) if before else _Record()
        if final is None or final.token != predecessor.token or max(epochs, default=0) != self.epoch:
            self.release()
            return False
        self.previous_note = final.last_note
        self._record = replace(self._record, inherited_note=final.last_note)
        _forget(final.presence)
        with suppress(StorageError):  # The next holder cleans what we cannot.
            self._store.delete(entry.key for epoch, entry in epochs.items() if epoch < self.epoch - 1)
        return True


def try_acquire(store: Store, name: str, ttl: float) -> Lease | None:
    """The lease for `ttl` seconds, or None if someone else may still be at work under it."""
    now = store.now()
    epoch, predecessor = 0, _Record()
    if latest := _latest(store, name):
        epoch, entry, predecessor = latest
        if _may_be_working(predecessor, now - entry.modified):
            return None
    lease = Lease(store, name, epoch + 1, ttl, predecessor.last_note)
    try:
        return lease if lease._claim(predecessor) else None
    except BaseException:
        lease._presence.end()  # Our epoch may have been stored. It must not keep out our own next attempt.
        raise


def acquire(
    store: Store,
    name: str,
    ttl: float,
    *,
    sleep: Callable[[float], object] = time.sleep,
    give_up: Callable[[], bool],
) -> Lease | None:
    """Wait for the lease. `give_up` is asked after each attempt that fails, and at least once a second."""
    pause, waited, next_attempt = _FIRST_POLL, 0.0, 0.0
    lease = try_acquire(store, name, ttl)
    while lease is None and not give_up():
        if pause == _FIRST_POLL:
            log.info("waiting for the lease %s", name)
        sleep(pause)
        waited, pause = waited + pause, min(pause * 1.5, _MAX_POLL)
        # On S3 an attempt costs two listings, and a wait may last as long as a whole round.
        if waited >= next_attempt or store.local_path(""):
            lease, next_attempt = try_acquire(store, name, ttl), waited + min(waited / 10, _MAX_REMOTE_POLL)
    if pause > _FIRST_POLL:
        log.info("%s the lease %s", "acquired" if lease else "gave up waiting for", name)
    return lease


def inspect_lease(store: Store, name: str) -> LeaseState | None:
    """The present or last holder, or None if there never was one. Needs no right to write."""
    now = store.now()
    latest = _latest(store, name)
    if latest is None:
        return None
    _, entry, record = latest
    return LeaseState(_may_be_working(record, now - entry.modified), record.holder, record.note, entry.modified)


def live_leases(store: Store) -> list[str]:
    """The sorted names of the leases under which someone may be at work."""
    now = store.now()
    newest = {name: entry for name, _, entry in _parse(store.list("leases"))}
    return sorted(
        name
        for name, entry in newest.items()
        # An epoch vanishes only when newer ones have been taken.
        if (record := _read(store, entry.key)) is None or _may_be_working(record, now - entry.modified)
    )


class NoteReader:
    """Follows the notes of many leases. A look costs one listing, and a read of each lease that has changed."""

    def __init__(self, store: Store, names: Container[str]) -> None:
        self._store = store
        self._names = names
        self._seen: dict[str, Entry] = {}

    def new_notes(self, give_up: Callable[[], bool]) -> dict[str, Note]:
        """The notes written since the last call, by the lease's name. Once `give_up` is true, no more are read."""
        newest = {name: entry for name, _, entry in _parse(self._store.list("leases")) if name in self._names}
        changed = [name for name, entry in newest.items() if self._seen.get(name) != entry]
        keys = (newest[name].key for name in changed)
        records = concurrently(self._store, lambda key: None if give_up() else _read(self._store, key), keys)
        self._seen = newest
        return {name: record.note for name, record in zip(changed, records, strict=True) if record and record.note}


def _key(name: str, epoch: int) -> str:
    return f"leases/{name}/{epoch:012d}.json"


def _may_be_working(record: _Record, age: float) -> bool:
    """`age` counts up to a moment before the listing, so no renewal up to that moment can have been missed."""
    # S3 stamps whole seconds; the rest is for clocks that run at different rates and for an act just begun.
    margin = 1.5 + record.ttl / 10
    return not (record.released or age > record.ttl + margin or _has_ended(record.presence))


def _latest(store: Store, name: str) -> tuple[int, Entry, _Record] | None:
    epochs = _epochs(store, name)
    if not epochs:
        return None
    epoch = max(epochs)
    # If it has been cleaned away since the listing there is a newer holder, whom the defaults count as alive.
    return epoch, epochs[epoch], _read(store, epochs[epoch].key) or _Record(token="superseded")


def _epochs(store: Store, name: str) -> dict[int, Entry]:
    return {epoch: entry for found, epoch, entry in _parse(store.list(f"leases/{name}")) if found == name}


def _parse(entries: Iterable[Entry]) -> Iterator[tuple[str, int, Entry]]:
    for entry in entries:
        if match := _KEY.fullmatch(entry.key):
            yield match["name"], int(match["epoch"]), entry


def _read(store: Store, key: str) -> _Record | None:
    try:
        return _Record(**json.loads(store.read(key)))
    except NotFound:
        return None
    except (ValueError, TypeError):
        return _Record()


# Paths come back from the store, so only a file that is plainly ours is opened or removed.
_OUR_PATH = re.compile(r"/(?:[^\0]*/)?warcmill-\d+/[0-9a-f]{32}\.lock")


class _Presence:
    """An flock that proves this process's death to others on its machine: the kernel drops it, however that comes.

    Unlike a pid, the file's name is never reused and means the same in every pid namespace. Without a usable temp
    folder `path` is empty, and a death cannot be proved.
    """

    def __init__(self) -> None:
        self.path = ""
        self._descriptor: int | None = None
        with suppress(OSError):
            path = _private_folder() / f"{uuid.uuid4().hex}.lock"
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            self.path = str(path)

    def end(self) -> None:
        """Count as dead from now on."""
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _has_ended(path: str) -> bool:
    """True only when certain. A missing file says nothing: its owner may be on another machine."""
    if not _OUR_PATH.fullmatch(path):
        return False
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)  # Shared, so that askers do not fool each other.
        return os.fstat(descriptor).st_uid == os.getuid()
    except OSError:
        return False
    finally:
        os.close(descriptor)


def _forget(path: str) -> None:
    """Remove a lock file that nobody will ask about again."""
    if _OUR_PATH.fullmatch(path):
        with suppress(OSError):
            os.unlink(path)


def _private_folder() -> Path:
    folder = Path(tempfile.gettempdir(), f"warcmill-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise PermissionError(f"{folder} belongs to another user")
    return folder
