import os
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.clocks import LaterStore, renewing_until, stopped_lease_clock
from warcmill.storage import StorageError, open_store
from warcmill.storage.lease import acquire, inspect_lease, live_leases, try_acquire

TTL = 86_400  # No lease runs out on the real clock. A test that needs one to moves a clock forward.
HOLDER = f"""
    from warcmill import clock
    lease = try_acquire(store, "job", {TTL})
    lease.renew({{"pages": 7}})
    with lease.kept():
        print("holding")
        later = clock.steady() + float(input())
        clock.steady = lambda: later
        print(lease.held(), lease.renew())
    """


@pytest.fixture
def clock():
    with stopped_lease_clock() as clock:
        yield clock


@pytest.fixture(autouse=True)
def lock_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))


@pytest.fixture
def folder(tmp_path):
    return open_store(str(tmp_path / "crawl"))


class Intercepted:
    """A store that runs `before` ahead of each call of one method."""

    def __init__(self, store, method, before):
        self.store, self.method, self.before = store, method, before

    def __getattr__(self, name):
        if name == self.method:
            self.before()
        return getattr(self.store, name)


def fail():
    raise StorageError("outage")


def wait_for(later):
    return acquire(later, "job", TTL, sleep=lambda _: later.advance(TTL / 4), give_up=lambda: later.elapsed > 2 * TTL)


def test_one_holds_until_it_releases_and_hands_on_its_note(store):
    assert inspect_lease(store, "job") is None
    first = try_acquire(store, "job", TTL)
    assert first.previous_note is None
    assert first.renew({"pages": 1}) and first.renew()
    assert try_acquire(store, "job", TTL) is None
    state = inspect_lease(store, "job")
    assert state.alive and state.note == {"pages": 1} and state.holder.startswith("process ")
    first.release({"pages": 2})
    assert not first.held() and not first.renew()
    assert not inspect_lease(store, "job").alive
    assert try_acquire(store, "job", TTL).previous_note == {"pages": 2}


def test_names_are_independent_even_when_nested(store):
    leases = {name: try_acquire(store, name, TTL) for name in ("fetch", "fetch/1", "fetch/10", "loop")}
    leases["fetch/10"].release()
    assert live_leases(store) == ["fetch", "fetch/1", "loop"]


def test_a_note_outlives_silent_holders_and_old_epochs_go(folder, tmp_path):
    try_acquire(folder, "job", TTL).release({"hold": 1})
    for _ in range(5):
        lease = try_acquire(folder, "job", TTL)
        assert lease.previous_note == {"hold": 1}
        assert inspect_lease(folder, "job").note is None
        lease.release()
    assert len(folder.list("leases")) == 2
    assert not list(tmp_path.rglob("*.lock"))


def test_acquire_gives_up_when_told(folder):
    try_acquire(folder, "job", TTL)
    pauses = []
    assert acquire(folder, "job", TTL, sleep=pauses.append, give_up=lambda: len(pauses) == 20) is None
    assert max(pauses) <= 1


def test_a_holder_killed_on_this_machine_is_succeeded_at_once(store, spawn):
    holder = spawn(store, HOLDER)
    holder.stdout.readline()
    assert try_acquire(store, "job", TTL) is None
    assert f"process {holder.pid} " in inspect_lease(store, "job").holder
    holder.kill()
    holder.wait()
    assert live_leases(store) == []
    assert try_acquire(store, "job", TTL).previous_note == {"pages": 7}


def test_a_holder_killed_elsewhere_is_waited_for(folder, spawn, tmp_path):
    holder = spawn(folder, HOLDER)
    holder.stdout.readline()
    holder.kill()
    holder.wait()
    [lock] = tmp_path.rglob("*.lock")
    lock.unlink()  # As another machine sees it.
    renewed = inspect_lease(folder, "job").renewed
    later = LaterStore(folder)
    assert wait_for(later).held()
    assert later.now() > renewed + TTL


def test_a_frozen_holder_is_waited_for_and_wakes_without_the_lease(store, spawn):
    holder = spawn(store, HOLDER)
    holder.stdout.readline()
    holder.send_signal(signal.SIGSTOP)
    assert try_acquire(store, "job", TTL) is None
    later = LaterStore(store)
    successor = wait_for(later)
    holder.send_signal(signal.SIGCONT)
    assert holder.communicate(f"{later.elapsed}\n")[0] == "False False\n"
    assert successor.renew()
    assert try_acquire(store, "job", TTL) is None


def test_a_contenders_wrong_clock_steals_nothing(store, spawn):
    lease = try_acquire(store, "job", TTL)
    code = f"""
        true_time = time.time
        time.time = lambda: true_time() + {10 * TTL}
        print(try_acquire(store, "job", {TTL}))
        """
    assert spawn(store, code).communicate()[0] == "None\n"
    assert lease.renew()


def test_a_kept_lease_outlasts_the_ttl_and_is_free_when_its_block_ends(folder, clock):
    lease = try_acquire(folder, "job", TTL)
    with renewing_until(clock, 2 * TTL) as reached, lease.kept():
        reached.wait()
        assert lease.held()
    assert not lease.held()
    assert try_acquire(folder, "job", TTL)


def test_a_failed_renewal_is_survived_until_the_ttl_ends(folder, clock):
    flaky = Intercepted(folder, None, fail)
    lease = try_acquire(flaky, "job", TTL)
    flaky.method = "write"
    assert lease.renew() and "outage" in str(lease.failure)
    clock.advance(TTL)
    flaky.method = None
    assert not lease.renew()


def test_a_renewal_that_finishes_late_does_not_revive(folder, clock):
    lease = try_acquire(Intercepted(folder, "write", lambda: clock.advance(0.6 * TTL)), "job", TTL)
    clock.advance(0.6 * TTL)
    assert not lease.renew()


def test_a_failed_release_or_claim_does_not_block_this_machine(folder):
    lease = try_acquire(Intercepted(folder, "write", fail), "job", TTL)
    lease.release()
    assert lease.failure
    with pytest.raises(StorageError):
        try_acquire(Intercepted(folder, "list", lambda: len(folder.list("leases")) > 1 and fail()), "job", TTL)
    assert try_acquire(folder, "job", TTL).epoch == 3


def test_a_superseded_holder_learns_it_at_its_next_renewal(folder):
    lease = try_acquire(folder, "job", TTL)
    folder.create(f"leases/job/{lease.epoch + 1:012}.json", b"{}")
    assert not lease.renew()


def test_a_holder_whose_successors_were_cleaned_away_learns_it_too(folder):
    lease = try_acquire(folder, "job", TTL)
    folder.create(f"leases/job/{lease.epoch + 5:012}.json", b"{}")
    assert not all(lease.renew() for _ in range(10))


@pytest.mark.parametrize("earlier", [0, 1])
@pytest.mark.parametrize("overtakers", [0, 1, 2, 4])
def test_a_contender_that_stalls_before_creating_its_epoch_loses(folder, earlier, overtakers):
    def come_and_go(times):
        for _ in range(times):
            try_acquire(folder, "job", TTL).release()

    def overtake():
        come_and_go(overtakers)
        holders.append(try_acquire(folder, "job", TTL))

    holders = []
    come_and_go(earlier)
    assert try_acquire(Intercepted(folder, "create", overtake), "job", TTL) is None
    assert holders[0].renew()
    assert live_leases(folder) == ["job"]


def test_a_record_emptied_by_a_power_cut_expires(folder):
    folder.write("leases/job/000000000007.json", b"")
    written = folder.list("leases")[0].modified
    folder.now = lambda: written  # Such a record has a short ttl of its own.
    assert try_acquire(folder, "job", TTL) is None
    os.utime(folder.local_path("leases/job/000000000007.json"), (0, 0))
    assert try_acquire(folder, "job", TTL).epoch == 8


def test_racing_processes_never_lose_an_update(atomic_store, spawn):
    atomic_store.write("count", b"0")
    code = """
        store.exists("warm-up")
        print("ready")
        input()
        for _ in range(10):
            lease = acquire(store, "job", 86_400, sleep=lambda _: time.sleep(0.002), give_up=lambda: False)
            count = int(store.read("count"))
            assert count == (lease.previous_note or {"count": 0})["count"]
            store.write("count", b"%d" % (count + 1))
            lease.release({"count": count + 1})
        """
    racers = [spawn(atomic_store, code) for _ in range(3)]
    for racer in racers:
        racer.stdout.readline()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda racer: racer.communicate("\n"), racers))
    assert atomic_store.read("count") == b"30"
