"""Pauses that a successor must know of though no checkpoint holds them yet. They travel in the lease's note."""

from collections.abc import Mapping

from warcmill import clock
from warcmill.fetch.host import Host
from warcmill.storage.lease import Note


class Holds:
    def __init__(self, usual_delay: float, previous: Note | None, hosts: Mapping[str, Host]) -> None:
        """Pauses `hosts` for whatever the lease's earlier holders may have done without recording it."""
        now = clock.now()
        previous = previous or {"clean": True}
        inherited = previous.get("holds", {})
        self._usual_delay = usual_delay
        self._unrecorded_until = min(previous.get("unrecorded_until", 0.0), now) if previous.get("clean") else now
        self._own = {key: (now, *hold) for key, hold in inherited.items() if key in hosts}  # noticed, until, delay
        self._of_other_lists = {key: hold for key, hold in inherited.items() if key not in hosts}
        for key, host in hosts.items():
            until, crawl_delay = inherited.get(key, (0, 0))
            host.crawl_delay = max(host.crawl_delay, crawl_delay)
            host.hold_until(max(until, self._unrecorded_until + host.delay))
        # These must be recorded even if they get no request now, since the next round has only their rows to go by.
        self.inherited = [
            host for key, host in hosts.items() if key in self._own or self._unrecorded_until + host.delay > now
        ]

    def notice(self, host: Host) -> bool:
        """Returns whether the host has just asked for more than a successor would assume."""
        now = clock.now()
        if host.next_request - now <= self._usual_delay and host.crawl_delay <= self._usual_delay:
            return False
        is_news = host.next_request - now > host.delay or host.key not in self._own
        self._own[host.key] = now, host.next_request, host.crawl_delay
        return is_news

    def note(self, safe_until: float) -> Note:
        """What was noticed before `safe_until` is in a checkpoint."""
        self._own = {key: hold for key, hold in self._own.items() if hold[0] >= safe_until}
        holds = self._of_other_lists | {key: hold[1:] for key, hold in self._own.items()}
        return {"holds": holds, "unrecorded_until": self._unrecorded_until}
