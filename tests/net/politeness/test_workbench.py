import math
import tracemalloc
from collections import Counter

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from warcmill.net.politeness.workbench import HANDSHAKE_HOLD, Workbench

HOSTS = [f"host{number}" for number in range(6)]
hosts = st.sampled_from(HOSTS)
addresses = st.sampled_from("ABC")
spans = st.sampled_from([0, 0.25, 1, 3])


class AgainstANaiveModel(RuleBasedStateMachine):
    @initialize(ip_delay=spans, places=st.lists(st.tuples(addresses, spans, st.booleans()), min_size=6, max_size=6))
    def set_up(self, ip_delay, places):
        self.bench, self.ip_delay, self.now = Workbench(ip_delay), ip_delay, 0
        self.address, self.host_free, self.address_free = {}, {}, dict.fromkeys("ABC", -math.inf)
        self.has_work, self.flying, self.connecting, self.last_sent = set(), set(), set(), {}
        self.connected = set()
        self.holder, self.taken, self.hold_of = {}, {}, dict.fromkeys(HOSTS, HANDSHAKE_HOLD)
        for host, (address, not_before, has_work) in zip(HOSTS, places, strict=True):
            self.bench.add(host, address, not_before)
            self.address[host], self.host_free[host] = address, not_before
            if has_work:
                self.wake(host)

    def waiting(self):
        held = {address: until for address, (host, until) in self.holder.items() if host in self.connecting}
        free = {address: max(when, held.get(address, when)) for address, when in self.address_free.items()}
        return {host: max(self.host_free[host], free[self.address[host]]) for host in self.has_work - self.flying}

    @rule(span=spans)
    def pass_time(self, span):
        self.now += span

    @rule(host=hosts)
    def wake(self, host):
        self.bench.wake(host)
        self.has_work.add(host)

    @precondition(lambda self: self.connecting)
    @rule(data=st.data())
    def send(self, data):
        host = data.draw(st.sampled_from(sorted(self.connecting)))
        address = self.address[host]
        may_send = self.now >= self.last_sent.get(address, -math.inf) + self.ip_delay
        assert self.bench.ready(host, self.now) == may_send
        needed = HANDSHAKE_HOLD + 2 * (self.now - self.taken[host])
        self.hold_of[host] = (min if may_send else max)(self.hold_of[host], needed)
        self.connected.add(host)
        if not may_send:
            return
        self.connecting.remove(host)
        self.last_sent[address] = self.now
        if self.ip_delay:
            self.address_free[address] = max(self.address_free[address], self.now + self.ip_delay)

    @rule(address=addresses, span=spans)
    def hold(self, address, span):
        self.bench.hold_address(address, self.now + span - 1)
        self.address_free[address] = max(self.address_free[address], self.now + span - 1)

    @rule()
    def take(self):
        allowed = [host for host, due in self.waiting().items() if due <= self.now]
        host = self.bench.take(self.now)
        assert host in (allowed or [None])
        if host:
            self.has_work.remove(host)
            self.flying.add(host)
            self.connecting.add(host)
            self.taken[host] = self.now
            if self.ip_delay:
                self.holder[self.address[host]] = host, self.now + self.hold_of[host]
            self.address_free[self.address[host]] = self.now + self.ip_delay

    @precondition(lambda self: self.flying)
    @rule(data=st.data(), span=spans, has_work=st.booleans())
    def finish(self, data, span, has_work):
        host = data.draw(st.sampled_from(sorted(self.flying)))
        self.host_free[host] = self.now + span - 0.25
        self.bench.finish(host, self.host_free[host], has_work)
        self.flying.remove(host)
        if host not in self.connected:
            self.hold_of[host] = HANDSHAKE_HOLD
        self.connected.discard(host)
        self.connecting.discard(host)
        self.has_work.discard(host)
        if has_work:
            self.has_work.add(host)

    @invariant()
    def reports_what_the_model_knows(self):
        assert self.bench.in_flight == len(self.flying)
        if waiting := self.waiting():
            assert max(self.bench.next_time(), self.now) == max(min(waiting.values()), self.now)
        else:
            assert self.bench.next_time() is None

    def teardown(self):
        """Every waiting host gets a turn, though all that were served come straight back for more."""
        if not hasattr(self, "bench"):
            return
        unserved = set(self.waiting())
        self.now += 10
        for _ in range(len(HOSTS) ** 2 if unserved else 0):
            self.now = max(self.now, self.bench.next_time())
            host = self.bench.take(self.now)
            unserved.discard(host)
            self.bench.finish(host, 0, has_work=True)
        assert not unserved


TestAgainstANaiveModel = AgainstANaiveModel.TestCase
TestAgainstANaiveModel.settings = settings(
    max_examples=120, stateful_step_count=60, derandomize=True, database=None, deadline=None
)


def busy_bench(count, ip_delay):
    bench = Workbench(ip_delay)
    for number in range(count):
        bench.add(f"host{number}", "A", 0)
        bench.wake(f"host{number}")
    return bench


def test_a_slow_handshake_neither_holds_its_neighbours_nor_breaks_their_delay_nor_starves():
    bench = busy_bench(2, ip_delay=1)
    slow, quick = bench.take(0), bench.take(HANDSHAKE_HOLD)
    assert bench.ready(quick, 4.5)
    assert not bench.ready(slow, 5)
    bench.finish(slow, 6, has_work=True)
    bench.finish(quick, 7, has_work=True)
    assert (bench.take(6), bench.take(10.9)) == (slow, None)
    assert bench.ready(slow, 11)


def test_the_hosts_of_a_crowded_address_take_equal_turns():
    bench, turns = busy_bench(10_000, ip_delay=0.25), Counter()
    for step in range(30_000):
        host = bench.take(step / 4)
        assert bench.take(step / 4) is None
        turns[host] += 1
        bench.finish(host, step / 4 + 2, has_work=True)
    assert set(turns.values()) == {3}


def test_memory_stays_flat_beside_a_host_that_waits_long():
    bench = busy_bench(1, ip_delay=0)
    bench.add("later", "A", 1e9)
    bench.wake("later")
    tracemalloc.start()
    for now in range(10_000):
        bench.finish(bench.take(now), now + 1, has_work=True)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 100_000


def test_an_address_may_be_held_before_it_has_hosts():
    bench = Workbench(1)
    bench.hold_address("A", 5)
    bench.add("host", "A", 0)
    bench.wake("host")
    assert (bench.take(4.9), bench.take(5)) == (None, "host")


def test_calls_that_would_let_a_host_in_twice_are_refused():
    bench = busy_bench(1, ip_delay=0)
    with pytest.raises(ValueError, match="already"):
        bench.add("host0", "B", 0)
    with pytest.raises(ValueError, match="not in flight"):
        bench.finish("host0", 0, has_work=True)
