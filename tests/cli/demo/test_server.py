import http.client
import socket
import threading
from contextlib import closing

import pytest

from warcmill.cli.demo import LoopbackWeb, Reply, html, links, redirect, static_site, text
from warcmill.errors import UsageError


def connect(web, host):
    return closing(http.client.HTTPConnection(web.addresses[host], web.port, timeout=20))


def get(connection, host, target):
    connection.request("GET", target, headers={"Host": host})
    answer = connection.getresponse()
    return answer.status, answer.getheader("Location") or answer.read().decode()


def test_sites_are_served_and_logged_on_one_connection():
    site = static_site({"/": [text("busy", 503), html("on {port}")], "//b?c": links("/x")})
    with LoopbackWeb({"a.test": site}, latency=0.01) as web, connect(web, "a.test") as connection:
        answers = [get(connection, f"A.test:{web.port}", target) for target in ("/", "/", "/", "/no", "//b?c")]
        assert get(connection, "b.test", "/")[0] == 404
    assert answers[:4] == [(503, "busy"), (200, f"on {web.port}"), (200, f"on {web.port}"), (404, "Not found")]
    assert 'href="/x"' in answers[4][1]
    assert [(visit.host, visit.status) for visit in web.log[:5]] == [("a.test", status) for status, _ in answers]
    assert all(visit.end - visit.start > 0.009 and visit.address == web.addresses["a.test"] for visit in web.log)


def test_a_redirect_names_the_port():
    site = static_site({}, default=redirect("http://b.test:{port}/", 302))
    with LoopbackWeb({"a.test": site}) as web, connect(web, "a.test") as connection:
        assert get(connection, "a.test", "/any") == (302, web.url("b.test"))


def test_a_wire_is_sent_as_it_is_and_then_closed():
    site = static_site({"/": Reply(wire=lambda: [b"HTTP/1.0 418 {port}\n\n", b"tea"])})
    with LoopbackWeb({"127.0.0.1": site}) as web, socket.create_connection(("127.0.0.1", web.port)) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        with client.makefile("rb") as incoming:
            assert incoming.read() == b"HTTP/1.0 418 {port}\n\ntea"
    assert web.log[0].status == 418


def test_an_address_that_is_not_loopback_is_named_but_never_bound():
    with LoopbackWeb({"a.test": static_site({}), "b.test": static_site({})}, {"b.test": "0.0.0.0"}) as web:
        assert web.addresses["b.test"] == "0.0.0.0"
        bound = [sock.getsockname()[0] for sock in web._listener._sockets if sock.family == socket.AF_INET]
    assert bound and all(address.startswith("127.") for address in bound)


def test_leaving_ends_the_threads_and_frees_the_port():
    threads = set(threading.enumerate())
    sites = {"a.test": static_site({})}
    with LoopbackWeb(sites) as web:
        idle = http.client.HTTPConnection(web.addresses["a.test"], web.port)
        get(idle, "a.test", "/")
        with pytest.raises(UsageError, match=str(web.port)), LoopbackWeb(sites, port=web.port):
            pass
    idle.close()
    assert set(threading.enumerate()) <= threads
    with LoopbackWeb(sites, port=web.port) as again:
        assert again.seeds == web.seeds
