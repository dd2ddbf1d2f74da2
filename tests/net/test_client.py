import gc
import os
import socket
import subprocess
import sys
import threading
import time

import gevent
import pytest

from tests.support.raw_server import closed_port, raw_server, read_request
from warcmill.cli.demo import LoopbackWeb, Reply, redirect, static_site, text
from warcmill.errors import UsageError
from warcmill.net.guard import AddressGuard
from warcmill.records import Failure, Truncation

HERE = "127.0.0.1"
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi"


@pytest.fixture
def recorder(stack):
    """The origin of a keep-alive server, and for each of its connections the requests that came."""
    connections = []

    def handle(connection):
        connections.append(requests := [])
        while request := read_request(connection):
            requests.append(request)
            if request.startswith(b"GET /drop"):
                return
            connection.sendall(ANSWER)

    return f"http://a.test:{stack.enter_context(raw_server(handle))}", connections


@pytest.fixture
def stalled(serve):
    """A web that answers nothing until the test is over."""
    over = threading.Event()
    yield serve(lambda _: text(str(over.wait(20))))
    over.set()


def wait_until(condition):
    with gevent.Timeout(20):
        while not condition():
            gevent.sleep(0.005)


@pytest.mark.parametrize("target", ["/", "/a/../b/./c", "//x//y", "/%7e%2f%zz?b=1+2&a&", "/?", "/[a]{b}|\\^", "/é"])
def test_the_recorded_request_is_the_one_sent(new_client, recorder, target):
    origin, connections = recorder
    client = new_client(headers={"accept": "text/html", "From": "zoë@a.test", "X-Empty": "", "X-Pad": "  a "})
    exchange = client.get(origin + target, HERE, headers=[("If-None-Match", '"\xe9"'), ("from", "other@a.test")])
    assert connections == [[exchange.request]]
    assert exchange.request.startswith(f"GET {target} HTTP/1.1\r\nHost: {origin[7:]}\r\n".encode())
    assert b'If-None-Match: "\xe9"\r\n' in exchange.request
    assert exchange.request.lower().count(b"\naccept:") == exchange.request.lower().count(b"\nfrom:") == 1


def test_neither_password_nor_fragment_of_a_url_is_sent(new_client, recorder):
    origin, connections = recorder
    exchange = new_client().get(origin.replace("//", "//ann:hush@") + "?q#part", HERE)
    assert connections == [[exchange.request]]
    assert exchange.request.startswith(b"GET /?q HTTP/1.1\r\nHost: a.test:")


def test_credentials_are_sent_but_not_recorded(new_client, recorder):
    origin, connections = recorder
    names = ["Authorization", "Cookie", "Proxy-Foo", "X-Api-Key", "X-TOKEN", "Client-Secret"]
    exchange = new_client(headers=dict.fromkeys(names, "hush")).get(origin, HERE)
    assert connections[0][0].count(b"hush") == len(names)
    assert connections[0][0].replace(b"hush", b"[masked]") == exchange.request


def test_a_header_of_one_request_stays_with_it_and_cannot_add_lines(new_client, serve):
    web, client = serve(text("hi")), new_client()
    client.get(web.url("a.test"), HERE, headers=[("A", "1"), ("B", "1\r\nC: 1"), ("D", "\0"), ("Host", "b.test")])
    client.get(web.url("a.test"), HERE)
    usual = {"host", "user-agent", "accept", "accept-encoding"}
    assert [(visit.host, set(visit.headers) - usual) for visit in web.log] == [("a.test", {"a"}), ("a.test", set())]


@pytest.mark.parametrize("header", [("A b", "1"), ("", "1"), ("A", "1\n2"), ("Connection", "close"), ("host", "x")])
def test_a_bad_configured_header_is_named(new_client, header):
    with pytest.raises(UsageError, match=repr(header[0])):
        new_client(headers=dict([header]))


@pytest.mark.parametrize("url", ["file:///x", "ftp://a.test/", "a.test", "http:///", "ORIGIN/a b", "ORIGIN/\r\nA: 1"])
def test_a_url_that_makes_no_request(new_client, recorder, url):
    origin, connections = recorder
    assert new_client().get(url.replace("ORIGIN", origin), HERE).failure is Failure.PROTOCOL
    assert connections == []


def test_no_redirect_is_followed_and_no_cookie_kept(new_client, serve):
    web = serve(static_site({"/": redirect("/next"), "/set": text("", headers=[("Set-Cookie", "a=1")])}))
    client = new_client()
    assert [client.get(web.url("a.test", path), HERE).status for path in ("/set", "/")] == [200, 301]
    assert [(visit.target, "cookie" in visit.headers) for visit in web.log] == [("/set", False), ("/", False)]


def test_the_guard_refuses_before_any_connection(new_client, recorder):
    origin, connections = recorder
    for address in (HERE, "::ffff:127.0.0.1", "localhost", ""):
        exchange = new_client(guard=AddressGuard(False)).get(origin, address)
        assert (exchange.failure, exchange.request) == (Failure.PRIVATE_ADDRESS, b"")
    assert connections == []


@pytest.mark.parametrize("host", ["127.0.0.2", "0x7f.2", "2130706434", "[::1]", "localhost", "A.test.", "a_b.test"])
def test_the_pinned_address_wins_over_the_host_of_the_url(new_client, serve, host):
    web = serve(text("hi"))
    new_client().get(web.url(host), HERE)
    assert [(visit.address, visit.headers["host"]) for visit in web.log] == [(HERE, f"{host}:{web.port}")]


def test_a_host_that_moves_gets_a_new_connection(new_client, stack):
    web = stack.enter_context(LoopbackWeb({"a.test": static_site({}), "b.test": static_site({})}))
    client = new_client()
    for address in web.addresses.values():
        client.get(web.url("a.test"), address)
    assert [visit.address for visit in web.log] == list(web.addresses.values())


def test_ipv6(new_client, stack):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    site = static_site({"/": text("six")})
    web = stack.enter_context(LoopbackWeb({"[::1]": site, "six.test": site}, {"six.test": "::1"}))
    assert [new_client().get(url, "::1").body for url in web.seeds] == [b"six", b"six"]


def test_refused(new_client):
    exchange = new_client().get(f"http://a.test:{closed_port()}/", HERE)
    assert (exchange.failure, exchange.request) == (Failure.REFUSED, b"")


def test_a_dead_reused_connection_is_not_followed_by_a_second_request(new_client, recorder):
    origin, connections = recorder
    client = new_client()
    failures = [client.get(origin + path, HERE).failure for path in ("/", "/", "/drop", "/drop")]
    assert failures == [None, None, Failure.STALE_CONNECTION, Failure.DISCONNECTED]
    assert [len(requests) for requests in connections] == [3, 1]


def test_nor_is_the_request_sent_again_on_another_idle_connection(new_client, serve):
    both_came = threading.Barrier(2, timeout=20)
    web = serve(lambda request: Reply(wire=[]) if request.target == "/drop" else text(str(both_came.wait())))
    client = new_client()
    gevent.joinall([gevent.spawn(client.get, web.url("a.test"), HERE) for _ in range(2)], raise_error=True)
    assert client.get(web.url("a.test", "/drop"), HERE).failure is Failure.STALE_CONNECTION
    assert [visit.target for visit in web.log] == ["/", "/", "/drop"]


def test_a_connection_that_closed_while_idle_costs_nothing(new_client, stack):
    closed = threading.Event()

    def answer_once(connection):
        read_request(connection)
        connection.sendall(ANSWER)
        connection.close()
        closed.set()

    url, client = f"http://a.test:{stack.enter_context(raw_server(answer_once))}/", new_client()
    for _ in range(3):
        assert client.get(url, HERE).body == b"hi"
        assert closed.wait(20)
        closed.clear()


def test_the_times_enclose_the_servers(new_client, serve):
    web = serve(text("hi"), latency=0.02)
    exchange = new_client().get(web.url("a.test"), HERE)
    assert exchange.started <= web.log[0].start < web.log[0].end <= exchange.ended


def test_a_request_may_have_its_own_cap(new_client, serve):
    web, client = serve(text("abcdef")), new_client(max_bytes=4)
    exchanges = [client.get(web.url("a.test"), HERE, max_bytes=cap) for cap in (6, 0, None)]
    expected = [(b"abcdef", None), (b"", Truncation.LENGTH), (b"abcd", Truncation.LENGTH)]
    assert [(exchange.body, exchange.truncated) for exchange in exchanges] == expected


def test_many_greenlets_share_few_connections(new_client, serve):
    web, client = serve(lambda request: text(request.target)), new_client(max_connections=5)
    jobs = [gevent.spawn(client.get, web.url("a.test", f"/{n}"), HERE) for n in range(200)]
    assert [job.get().body for job in jobs] == [b"/%d" % n for n in range(200)]
    assert len(web._connections) <= 5


def test_each_request_times_out_by_its_own_clock(new_client, stalled):
    client = new_client(timeout=0.2)
    jobs = [gevent.spawn_later(n / 20, client.get, stalled.url("a.test"), HERE) for n in range(4)]
    for job in jobs:
        assert job.get(timeout=10).failure is Failure.TIMEOUT
        assert job.get().ended - job.get().started > 0.19


def test_cancel_all_ends_running_and_waiting_requests_but_not_later_ones(new_client, stalled, serve):
    client = new_client(max_connections=2)
    jobs = [gevent.spawn(client.get, stalled.url("a.test"), HERE) for _ in range(5)]
    wait_until(lambda: len(stalled.log) == 2)
    client.cancel_all()
    assert {job.get(timeout=5).failure for job in jobs} == {Failure.CANCELLED}
    assert len(stalled.log) == 2
    assert client.get(serve(text("hi")).url("a.test"), HERE).body == b"hi"


def test_a_killed_greenlet_frees_its_turn(new_client, stalled, serve):
    client = new_client(max_connections=1)
    job = gevent.spawn(client.get, stalled.url("a.test"), HERE)
    wait_until(lambda: stalled.log)
    job.kill()
    assert client.get(serve(text("hi")).url("a.test"), HERE).body == b"hi"


@pytest.mark.parametrize("reused", [False, True])
@pytest.mark.parametrize("checks_passed", [0, 1])
def test_nothing_is_sent_once_the_lease_is_lost(new_client, recorder, reused, checks_passed):
    origin, connections = recorder
    verdicts = iter(lambda: True, None)
    client = new_client(may_send=lambda: next(verdicts, False))
    if reused:
        client.get(origin, HERE)
    verdicts = iter([True] * checks_passed)
    exchange = client.get(origin, HERE)
    assert (exchange.failure, exchange.request) == (Failure.CANCELLED, b"")
    gevent.sleep(0.05)
    assert sum(map(len, connections)) == reused


def test_closing_leaves_nothing_behind(new_client, stack):
    server = stack.enter_context(socket.create_server((HERE, 0)))  # never accepts, so it opens no files of its own
    url = f"http://a.test:{server.getsockname()[1]}/"
    gevent.sleep(0.1)  # the hub opens its files, and the servers of earlier tests close theirs
    gc.collect()
    before = set(os.listdir("/dev/fd"))
    client = new_client()
    jobs = [gevent.spawn(client.get, url, HERE) for _ in range(5)]
    gevent.sleep(0.05)
    client.close()
    assert {job.get().failure for job in jobs} == {client.get(url, HERE).failure} == {Failure.CANCELLED}
    assert gevent.wait(timeout=2)
    assert len(os.listdir("/dev/fd")) <= len(before)


def test_the_limit_on_open_files_is_raised_and_respected():
    code = """
import resource
from warcmill.net.client import AddressGuard, HttpClient
resource.setrlimit(resource.RLIMIT_NOFILE, (100, 700))
client = HttpClient(user_agent="a", guard=AddressGuard(False), timeout=1, max_bytes=1, max_connections=2000)
print(client.max_connections, resource.getrlimit(resource.RLIMIT_NOFILE)[0])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["444", "700"]


@pytest.mark.parametrize(("scheme", "limit"), [("https", "connect_timeout"), ("http", "first_byte_timeout")])
def test_a_silent_server_is_given_up_before_the_whole_timeout(stack, new_client, scheme, limit):
    """The server would end the wait itself, with another failure."""
    port = stack.enter_context(raw_server(read_until_closed))
    exchange = new_client(timeout=1000, **{limit: 0.2}).get(f"{scheme}://a.test:{port}/", HERE)
    assert (exchange.failure, bool(exchange.request)) == (Failure.TIMEOUT, scheme == "http")


def read_until_closed(connection):
    while connection.recv(65536):
        pass


def test_an_answer_that_has_begun_may_outlast_the_limit_for_its_first_byte(stack, new_client):
    def handle(connection):
        read_request(connection)
        connection.sendall(ANSWER[:-2])
        time.sleep(1.5)
        connection.sendall(ANSWER[-2:])

    port = stack.enter_context(raw_server(handle))
    assert new_client(first_byte_timeout=1).get(f"http://a.test:{port}/", HERE).body == b"hi"


def test_requests_may_be_cancelled_just_as_their_time_for_a_first_byte_ends(stack, new_client):
    port = stack.enter_context(raw_server(read_until_closed))
    client = new_client(first_byte_timeout=1, max_connections=120)

    def get():
        exchange = client.get(f"http://a.test:{port}/", HERE)
        time.sleep(0.01)  # holds up the hub, so that the others' timers fall due before they hear of the end
        return exchange.failure

    requests = [gevent.spawn(get) for _ in range(120)]
    gevent.sleep(0.8)
    client.cancel_all()
    assert {request.get() for request in requests} <= {Failure.CANCELLED, Failure.TIMEOUT}
