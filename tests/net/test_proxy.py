import select
import socket
import ssl
from base64 import b64encode

import pytest
import trustme

from tests.support.raw_server import closed_port, raw_server, read_request
from warcmill.cli.demo import text
from warcmill.errors import UsageError
from warcmill.net.guard import AddressGuard
from warcmill.net.proxy import Proxy, parse_proxy
from warcmill.records import Failure

HERE = "127.0.0.1"
CREDENTIALS = b64encode(b"ann:hush/hush")


def relay(client, port):
    with socket.create_connection((HERE, port)) as server:
        client.sendall(b"HTTP/1.1 200 Connection established\r\nVia: proxy\r\n\r\n")
        while ready := select.select([client, server], [], [], 20)[0]:
            if not (data := ready[0].recv(65536)):
                return
            (server if ready[0] is client else client).sendall(data)


@pytest.fixture
def proxy(stack):
    """The setting for a proxy that answers plain requests itself and tunnels to loopback, and what it was asked."""
    requests = []

    def handle(connection):
        requests.append(request := read_request(connection))
        if CREDENTIALS not in request:
            connection.sendall(b"HTTP/1.1 407 Who?\r\nProxy-Authenticate: Basic\r\nContent-Length: 0\r\n\r\n")
        elif request.startswith(b"CONNECT"):
            relay(connection, int(request.split()[1].rpartition(b":")[2]))
        else:
            connection.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\nproxied")

    return f"http://ann:hush%2Fhush@{HERE}:{stack.enter_context(raw_server(handle))}", requests


@pytest.fixture
def secure_web(serve):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("a.test").configure_cert(tls)
    return serve(text("hi"), tls=tls)


def test_a_plain_request_goes_to_the_proxy_whole(new_client, proxy, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    setting, requests = proxy
    url = f"http://a.test:{closed_port()}/a/../b?c"
    exchange = new_client(proxy=setting).get(url, HERE)
    assert exchange.body == b"proxied"
    assert exchange.request.startswith(f"GET {url} HTTP/1.1\r\n".encode())
    assert [request.replace(b"Basic " + CREDENTIALS, b"[masked]") for request in requests] == [exchange.request]


def test_https_is_tunnelled_to_the_pinned_address(new_client, proxy, secure_web):
    setting, requests = proxy
    client = new_client(proxy=setting, verify_tls=False)
    for _ in range(2):
        exchange = client.get(secure_web.url("a.test"), HERE)
        assert (exchange.body, exchange.header("via"), exchange.protocols) == (b"hi", None, ("http/1.1", "tls/1.3"))
    assert [request.split()[:2] for request in requests] == [[b"CONNECT", f"{HERE}:{secure_web.port}".encode()]]
    assert not any(name.startswith("proxy") for visit in secure_web.log for name in visit.headers)


def test_a_bad_certificate_behind_the_tunnel_is_the_hosts_fault(new_client, proxy, secure_web):
    assert new_client(proxy=proxy[0]).get(secure_web.url("a.test"), HERE).failure is Failure.TLS


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_wrong_password_or_a_dead_proxy(new_client, proxy, scheme):
    for setting in (proxy[0].replace("%2F", ""), f"ann:hush@{HERE}:{closed_port()}"):
        exchange = new_client(proxy=setting).get(f"{scheme}://a.test:{closed_port()}/", HERE)
        assert exchange.failure is Failure.PROXY
        assert "hush" not in repr(exchange)


@pytest.mark.parametrize("host", ["127.0.0.2", "0x7f.2", "2130706434", "127.0.0.2.", "[::1]"])
def test_the_guard_also_judges_an_address_that_the_proxy_would_read_in_the_url(new_client, proxy, host):
    setting, requests = proxy
    client = new_client(proxy=setting, guard=AddressGuard(False, [HERE]))
    assert (client.get(f"http://{host}/", HERE).failure, requests) == (Failure.PRIVATE_ADDRESS, [])


def test_the_environment_names_no_proxy(new_client, serve, proxy, monkeypatch):
    for name in ("http_proxy", "all_proxy", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy[0])
    assert new_client().get(serve(text("hi")).url("a.test"), HERE).body == b"hi"


def test_the_port_follows_the_scheme():
    assert parse_proxy("proxy.test") == Proxy("http://proxy.test:80", ())
    assert parse_proxy("https://[::1]/") == Proxy("https://[::1]:443", ())


@pytest.mark.parametrize(
    "setting", ["socks5://a:hush@p.test", "http://a:hush/x@p.test", "http://a:hush@p.test:99999", "a:12#hush@p.test"]
)
def test_a_bad_setting_is_refused_without_quoting_it(setting):
    with pytest.raises(UsageError, match="proxy") as error:
        parse_proxy(setting)
    assert "hush" not in str(error.value)
