"""The politeness queue, after BUbiNG's workbench: a heap of addresses, each with a heap of its hosts.

A host waits in its address's heap while it has work and is not in flight. An address is due at the later of its own
next start and its first host's turn, so the top of one heap says whether anything at all may be fetched.
"""

import heapq
import itertools
import math
from dataclasses import dataclass, field

# How long a host that is connecting keeps the others of its address waiting.
HANDSHAKE_HOLD = 2.0


@dataclass(slots=True, eq=False)
class _Address:
    next_start: float = -math.inf
    # (turn, ticket, host)
    hosts: list[tuple[float, int, "_Host"]] = field(default_factory=list)
    # Its one current entry in the heap of addresses. Any other is stale.
    entry: tuple[float, int, "_Address"] | None = None
    # The host whose request is not out yet. Until it is, nobody knows when the address's delay will begin.
    connecting: "_Host | None" = None
    held_until: float = -math.inf  # for that host
    last_sent: float = -math.inf
    active_hosts: int = 0  # queued or in flight


@dataclass(slots=True, eq=False)
class _Host:
    name: str
    address: _Address
    not_before: float
    queued: bool = False
    in_flight: bool = False
    taken: float = 0.0
    has_connected: bool = False  # in this turn
    hold: float = HANDSHAKE_HOLD


class Workbench:
    """Says which host may be asked next. It knows names and times; the caller keeps the URLs and the clock."""

    def __init__(self, ip_delay: float) -> None:
        self.in_flight = 0
        self.active_addresses = 0  # those with a host that is queued or in flight
        self._ip_delay = ip_delay
        self._hosts: dict[str, _Host] = {}
        self._addresses: dict[str, _Address] = {}
        self._due: list[tuple[float, int, _Address]] = []
        self._tickets = itertools.count()  # Equal times are served in order of arrival.
        self._last_take = -math.inf

    def add(self, host: str, address: str, not_before: float) -> None:
        """Register a host that has no work yet."""
        if host in self._hosts:
            raise ValueError(f"{host} is on the workbench already")
        self._hosts[host] = _Host(host, self._address(address), not_before)

    def wake(self, host: str) -> None:
        """Queues a host that has work. For one that is in flight, `finish` decides."""
        state = self._hosts[host]
        if not (state.queued or state.in_flight):
            self.active_addresses += not state.address.active_hosts
            state.address.active_hosts += 1
            self._enqueue(state)

    def take(self, now: float) -> str | None:
        """The host that has been due longest, if any is. It is in flight until `finish`."""
        due = self.next_time()
        if due is None or due > now:
            return None
        address = heapq.heappop(self._due)[2]
        host = heapq.heappop(address.hosts)[2]
        host.queued = False
        host.in_flight = True
        self.in_flight += 1
        self._last_take = now
        address.next_start = now + self._ip_delay
        address.connecting = host if self._ip_delay else None
        host.taken, host.has_connected, address.held_until = now, False, now + host.hold
        address.entry = None
        self._reschedule(address)
        return host.name

    def ready(self, host: str, now: float) -> bool:
        """Whether a host that has connected may send its request. If so, its IP address's delay starts.

        It may not if the handshake outlasted its hold and another request has just gone out. The host's next turn then
        holds the address for longer.
        """
        state = self._hosts[host]
        address, state.has_connected = state.address, True
        if now < address.last_sent + self._ip_delay:
            state.hold = max(state.hold, HANDSHAKE_HOLD + 2 * (now - state.taken))
            return False
        if not self._ip_delay:
            return True
        if address.connecting is state:
            address.connecting = None
        state.hold = min(state.hold, HANDSHAKE_HOLD + 2 * (now - state.taken))
        address.last_sent = now
        address.next_start = max(address.next_start, now + self._ip_delay)
        self._reschedule(address)
        return True

    def has_neighbours(self, host: str) -> bool:
        """Whether other hosts wait for this one's address."""
        return bool(self._ip_delay and self._hosts[host].address.hosts)

    def finish(self, host: str, not_before: float, has_work: bool) -> None:
        """Ends a host's turn. Its next may start at `not_before`."""
        state = self._hosts[host]
        if not state.in_flight:
            raise ValueError(f"{host} is not in flight")
        state.in_flight = False
        self.in_flight -= 1
        state.not_before = not_before
        if not state.has_connected:
            state.hold = HANDSHAKE_HOLD
        if state.address.connecting is state:
            state.address.connecting = None
            self._reschedule(state.address)
        if has_work:
            self._enqueue(state)
        else:
            state.address.active_hosts -= 1
            self.active_addresses -= not state.address.active_hosts

    def hold_address(self, address: str, until: float) -> None:
        """Start nothing on the address before `until`. It need not have a host yet."""
        state = self._address(address)
        if until > state.next_start:
            state.next_start = until
            self._reschedule(state)

    def next_time(self) -> float | None:
        """When `take` will next give a host, which may be past. None if no host is waiting."""
        due = self._due
        while due:
            first = due[0]
            if first[2].entry is first:
                return first[0]
            heapq.heappop(due)
        return None

    def _address(self, name: str) -> _Address:
        if name not in self._addresses:
            self._addresses[name] = _Address()
        return self._addresses[name]

    def _enqueue(self, host: _Host) -> None:
        # A time long past must not let a host jump the queue again and again.
        turn = host.not_before if host.not_before > self._last_take else self._last_take
        host.queued = True
        heapq.heappush(host.address.hosts, (turn, next(self._tickets), host))
        self._reschedule(host.address)

    def _reschedule(self, address: _Address) -> None:
        hosts = address.hosts
        if not hosts:
            address.entry = None
            return
        due = hosts[0][0] if hosts[0][0] > address.next_start else address.next_start
        if address.connecting:
            due = max(due, address.held_until)
        if address.entry is None or address.entry[0] != due:
            address.entry = (due, next(self._tickets), address)
            heapq.heappush(self._due, address.entry)
            if len(self._due) > 2 * len(self._addresses):
                self._drop_stale_entries()

    def _drop_stale_entries(self) -> None:
        """Those far in the future would otherwise pile up, one for each request."""
        self._due = [entry for entry in self._due if entry[2].entry is entry]
        heapq.heapify(self._due)
