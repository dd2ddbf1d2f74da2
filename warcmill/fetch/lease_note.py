"""What a fetch task writes in its lease's note: its progress, and the pauses that its successor must keep.

The fields of `TaskProgress` and `Handover` are the keys of the stored note.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

from warcmill import clock
from warcmill.fetch.host import Host
from warcmill.storage.lease import Note

# Long enough for nearly every Crawl-delay, and short enough for a successor to wait out.
UNNOTED_PAUSE = 60.0


class TaskProgress(NamedTuple):
    """How far a task has got, for the driver's display and `warcmill status`."""

    segment: str
    hosts: int  # that have URLs left
    waiting: int  # URLs
    longest_queue: int = 0
    counters: Mapping[str, int] = {}
    outage: str | None = None  # its cause

    @classmethod
    def of(cls, note: Note) -> Self:
        return cls(**{name: note[name] for name in cls._fields if name in note})


class Handover(NamedTuple):
    """What the next holder of the lease needs in order to be polite, beyond what the checkpoints hold."""

    holds: Mapping[str, tuple[float, float]] = {}  # by host key: its next request, and its Crawl-delay
    unrecorded_until: float = 0.0  # Up to then, a task that died may have sent requests that no checkpoint holds.
    clean: bool = False  # The task has ended, and has committed all its requests.
    unnoted_pause: float = 0.0  # Any host may have asked for a pause of up to this many seconds that `holds` lacks.

    @classmethod
    def of(cls, note: Note | None) -> Self:
        return cls(**{name: note[name] for name in cls._fields if name in note}) if note else cls(clean=True)


class PauseLog:
    """Keeps the hosts' long pauses from when they are noticed until a checkpoint holds them."""

    def __init__(self, usual_delay: float, previous: Handover, hosts: Mapping[str, Host]) -> None:
        """Pauses `hosts` for whatever the lease's earlier holders may have done without recording it."""
        now = clock.now()
        self._usual_delay = usual_delay
        self._unnoted_pause = 0.0
        self._unrecorded_until = min(previous.unrecorded_until, now) if previous.clean else now
        self._own = {key: (now, hold) for key, hold in previous.holds.items() if key in hosts}  # with when noticed
        self._of_other_lists = {key: hold for key, hold in previous.holds.items() if key not in hosts}
        for key, host in hosts.items():
            host.inherit_pause(self._unrecorded_until, *previous.holds.get(key, (0, 0)))
        # These must be recorded even if they get no request now, since the next round has only their rows to go by.
        self.inherited = [
            host for key, host in hosts.items() if key in self._own or self._unrecorded_until + host.delay > now
        ]

    def notice(self, host: Host) -> bool:
        """Notes the host's pause, and returns whether it is longer than a successor would assume."""
        now = clock.now()
        if host.next_request - now <= self._usual_delay and host.crawl_delay <= self._usual_delay:
            return False
        is_news = host.next_request - now > host.delay or host.key not in self._own
        self._own[host.key] = now, (host.next_request, host.crawl_delay)
        asked_for = max(host.earliest_request - now, host.crawl_delay)
        return is_news and (not self._unnoted_pause or asked_for > self._unnoted_pause)

    def expect_many(self) -> None:
        """From the next note on, a successor assumes a short pause of every host, so only a longer one is news."""
        self._unnoted_pause = UNNOTED_PAUSE

    def forget_before(self, checkpoint_time: float) -> None:
        """Drops the pauses that a checkpoint now holds."""
        self._own = {key: own for key, own in self._own.items() if own[0] >= checkpoint_time}

    def handover(self, *, clean: bool) -> Handover:
        holds = self._of_other_lists | {key: hold for key, (_, hold) in self._own.items()}
        return Handover(holds, self._unrecorded_until, clean, 0.0 if clean else self._unnoted_pause)
