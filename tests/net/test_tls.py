import ssl
from datetime import UTC, datetime

import pytest
import trustme

from warcmill.cli.demo import Reply, text
from warcmill.errors import UsageError
from warcmill.net.tls import iana_cipher_name
from warcmill.records import Failure, Truncation

HERE = "127.0.0.1"
AUTHORITY = trustme.CA()


@pytest.fixture
def ca_file(tmp_path):
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    return str(tmp_path / "ca.pem")


def context(name="a.test", authority=AUTHORITY, **validity):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.set_alpn_protocols(["h2", "http/1.1"])
    authority.issue_cert(name, **validity).configure_cert(tls)
    return tls


def test_a_pinned_address_gets_the_hosts_name_and_one_handshake(serve, new_client, ca_file):
    names, tls = [], context()
    tls.sni_callback = lambda connection, name, _: names.append(name)
    web, client = serve(text("hi"), tls=tls), new_client(ca_file=ca_file)
    for _ in range(3):
        exchange = client.get(web.url("a.test"), HERE)
        assert (exchange.body, exchange.protocols) == (b"hi", ("http/1.1", "tls/1.3"))
        assert exchange.cipher in {suite["name"] for suite in tls.get_ciphers()}
    assert names == ["a.test"]


def test_a_connection_is_not_reused_for_another_name(serve, new_client, ca_file):
    web, client = serve(text("hi"), tls=context()), new_client(ca_file=ca_file)
    assert [client.get(web.url(host), HERE).failure for host in ("a.test", "b.test")] == [None, Failure.TLS]


def test_tls_12(serve, new_client, ca_file):
    tls = context()
    tls.maximum_version = ssl.TLSVersion.TLSv1_2
    tls.set_ciphers("ECDHE-ECDSA-AES128-GCM-SHA256")
    exchange = new_client(ca_file=ca_file).get(serve(text("hi"), tls=tls).url("a.test"), HERE)
    assert (exchange.protocols[1], exchange.cipher) == ("tls/1.2", "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256")


@pytest.mark.parametrize(
    "fault",
    [
        {"not_before": datetime(2001, 1, 1, tzinfo=UTC), "not_after": datetime(2002, 1, 1, tzinfo=UTC)},
        {"name": "b.test"},
        {"authority": trustme.CA()},
    ],
    ids=["expired", "wrong name", "unknown authority"],
)
def test_a_bad_certificate_gets_no_request_unless_checks_are_off(serve, new_client, ca_file, fault):
    web = serve(text("hi"), tls=context(**fault))
    exchange = new_client(ca_file=ca_file).get(web.url("a.test"), HERE)
    assert (exchange.failure, exchange.request, web.log) == (Failure.TLS, b"", [])
    assert new_client(verify_tls=False).get(web.url("a.test"), HERE).body == b"hi"


def test_the_default_trust_does_not_come_from_the_environment(serve, new_client, ca_file, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", ca_file)
    monkeypatch.setenv("CURL_CA_BUNDLE", ca_file)
    assert new_client().get(serve(text("hi"), tls=context()).url("a.test"), HERE).failure is Failure.TLS


def test_the_certificates_are_read_once(serve, new_client, ca_file):
    client = new_client(ca_file=ca_file)
    for _ in range(2):
        assert client.get(serve(text("hi"), tls=context()).url("a.test"), HERE).body == b"hi"
        open(ca_file, "w").close()


def test_a_server_that_wants_a_client_certificate(serve, new_client, ca_file):
    tls = context()
    tls.verify_mode = ssl.CERT_REQUIRED
    exchange = new_client(ca_file=ca_file).get(serve(text("hi"), tls=tls).url("a.test"), HERE)
    assert exchange.failure in (Failure.TLS, Failure.DISCONNECTED)  # its reset may overtake its alert


@pytest.mark.parametrize(("head", "truncated"), [(b"", None), (b"Content-Length: 9\r\n", Truncation.DISCONNECT)])
def test_closing_without_a_goodbye(serve, new_client, ca_file, head, truncated):
    web = serve(Reply(wire=[b"HTTP/1.1 200 OK\r\n%b\r\nhi" % head]), tls=context())
    exchange = new_client(ca_file=ca_file).get(web.url("a.test"), HERE)
    assert (exchange.body, exchange.truncated) == (b"hi", truncated), exchange.detail


def test_a_dead_reused_connection(serve, new_client, ca_file):
    web = serve(lambda request: Reply(wire=[]) if request.seen else text("hi"), tls=context())
    client = new_client(ca_file=ca_file)
    failures = [client.get(web.url("a.test"), HERE).failure for _ in range(3)]
    assert (failures, len(web.log)) == ([None, Failure.STALE_CONNECTION, Failure.DISCONNECTED], 3)


def test_a_lease_lost_during_the_handshake(serve, new_client, ca_file):
    greeted, tls = [], context()
    tls.sni_callback = lambda *_: greeted.append(True)
    web = serve(text("hi"), tls=tls)
    exchange = new_client(ca_file=ca_file, may_send=lambda: not greeted).get(web.url("a.test"), HERE)
    assert (exchange.failure, web.log) == (Failure.CANCELLED, [])


@pytest.mark.parametrize("content", [None, "", "not a certificate"])
def test_a_bad_ca_file_is_named(new_client, tmp_path, content):
    if content is not None:
        (tmp_path / "ours.pem").write_text(content)
    with pytest.raises(UsageError, match=r"ours\.pem"):
        new_client(ca_file=str(tmp_path / "ours.pem"))


@pytest.mark.parametrize(
    ("openssl", "iana"),
    [
        ("TLS_AES_256_GCM_SHA384", "TLS_AES_256_GCM_SHA384"),
        ("ECDHE-RSA-CHACHA20-POLY1305", "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256"),
        ("DHE-RSA-AES256-SHA256", "TLS_DHE_RSA_WITH_AES_256_CBC_SHA256"),
        ("AES128-SHA", "TLS_RSA_WITH_AES_128_CBC_SHA"),
        ("ECDHE-ECDSA-AES128-CCM", ""),
    ],
)
def test_cipher_names(openssl, iana):
    assert iana_cipher_name(openssl) == iana
