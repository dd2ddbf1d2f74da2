"""Sites that a browser gets into and a plain HTTP client does not."""

import ctypes.util
import socket
import ssl
import threading
from contextlib import closing
from datetime import UTC, datetime, timedelta
from urllib.parse import quote, unquote

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs7

from tests.support.crawling import loopback_flags, run_crawl
from tests.support.reporting import json_of
from tests.support.webs import BRISK, asked, gaps
from warcmill.cli.demo import LoopbackWeb, Reply, html, links, nameserver, redirect, static_site, text
from warcmill.net.client import HttpClient
from warcmill.net.guard import AddressGuard

GNUTLS = ctypes.util.find_library("gnutls")
PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER
SMALL = static_site({"/": links("/1"), "/1": html("<p>One")})
QUICK = BRISK | {"fetch.retry_waits": [0.1, 3600], "fetch.max_outage": 0}


def fetched(stored):
    return sorted(url.split("/", 3)[3] for url, row in stored.urls().items() if row["state"] == "fetched")


def setting(cookie, location):
    return Reply(302, [("Location", location), ("Set-Cookie", cookie)])


def test_a_cookie_that_a_redirect_to_the_same_url_sets(tmp_path):
    def site(request):
        is_let_in = "ok=1" in request.headers.get("cookie", "") or request.target == "/robots.txt"
        return SMALL(request) if is_let_in else setting("ok=1", request.target)

    with LoopbackWeb({"a.test": site}) as web:
        assert fetched(run_crawl(tmp_path, web, BRISK)) == ["", "1"]
    assert asked(web, "a.test") == ["/", "/", "/1"]


def test_a_cookie_that_a_detour_sets(tmp_path):
    def site(request):
        if request.target.startswith("/gate?back="):
            return setting("ok=1", unquote(request.target.partition("=")[2]))
        is_let_in = "ok=1" in request.headers.get("cookie", "") or request.target == "/robots.txt"
        return SMALL(request) if is_let_in else redirect(f"/gate?back={quote(request.target)}", 302)

    with LoopbackWeb({"a.test": site}) as web:
        assert fetched(run_crawl(tmp_path, web, BRISK, [web.url("a.test"), web.url("a.test", "/1")])) == ["", "1"]


def test_a_loop_that_sets_ever_new_cookies_ends(tmp_path):
    with LoopbackWeb(
        {"a.test": static_site({}, lambda one: setting(f"c{one.seen}{len(one.target)}=1", one.target))}
    ) as web:
        assert run_crawl(tmp_path, web, BRISK).urls()[web.url("a.test")]["reason"] == "redirect_loop"
    assert len(asked(web, "a.test")) == 4


@pytest.mark.parametrize("keeps", [True, False])
def test_cookies_last_across_rounds_and_reach_no_other_host(tmp_path, keeps):
    cookies = [("Set-Cookie", one) for one in ("a=1; Domain=a.test", "b=2; Path=/in", "c=3; Max-Age=0", "d=4; Secure")]
    home = html('<a href="/in/1"></a><a href="/2"></a><a href="http://sub.a.test:{port}/"></a>', headers=cookies)
    with LoopbackWeb({"a.test": static_site({"/": home}), "sub.a.test": SMALL}) as web:
        run_crawl(tmp_path, web, BRISK | {"fetch.follow": False, "fetch.cookies": keeps}, web.seeds[:1])
    sent = {(one.host, one.target): one.headers["cookie"] for one in web.log if "cookie" in one.headers}
    assert sent == ({("a.test", "/in/1"): "b=2; a=1", ("a.test", "/2"): "a=1"} if keeps else {})


def test_a_head_that_libcurl_refuses_is_asked_for_again_after_the_delay(tmp_path):
    def sloppy(request):
        body = SMALL(request).body
        return Reply(wire=[b"HTTP/1.1 200 OK\r\nno colon\r\nContent-Type: text/html\r\n\r\n" + body])

    with LoopbackWeb({"a.test": sloppy}) as web:
        stored = run_crawl(tmp_path, web, BRISK | {"delay": 0.05})
    assert fetched(stored) == ["", "1"] and "errors" not in stored.report["counters"]
    assert [one.target for one in web.log] == ["/robots.txt", "/robots.txt", "/", "/1"]
    assert min(gaps(web, "a.test")) >= 0.05


class Certificate:
    def __init__(self, name, issuer=None, *, is_authority=True, issuer_url=None):
        self.key, now = rsa.generate_private_key(65537, 2048), datetime.now(UTC)
        self.name = x509.Name([x509.NameAttribute(x509.OID_COMMON_NAME, name)])
        issuer = issuer or self
        builder = x509.CertificateBuilder(
            issuer.name,
            self.name,
            self.key.public_key(),
            x509.random_serial_number(),
            now - timedelta(1),
            now + timedelta(1),
        ).add_extension(x509.BasicConstraints(is_authority, None), True)
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("*.a.test")]), False)
        if issuer_url:
            way = x509.AccessDescription(x509.OID_CA_ISSUERS, x509.UniformResourceIdentifier(issuer_url))
            builder = builder.add_extension(x509.AuthorityInformationAccess([way]), False)
        self.certificate = builder.sign(issuer.key, hashes.SHA256())

    def save(self, path):
        path.write_bytes(self.certificate.public_bytes(PEM))
        return str(path)

    def server(self, folder):
        key = self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / "server.pem").write_bytes(self.certificate.public_bytes(PEM) + key)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "server.pem")
        return tls


@pytest.fixture(scope="module")
def root():
    return Certificate("Root")


def crawl_without_chain(folder, root, top, choices=None, *, is_authority=True):
    """Two hosts that send only their own certificate, with two more between that and `top`."""
    files = {}
    with LoopbackWeb({"ca.test": static_site(files)}, {"ca.test": "127.0.0.2"}) as authority:
        upper = Certificate("Upper", top, is_authority=is_authority)
        lower = Certificate("Lower", upper, issuer_url=authority.url("ca.test", "/upper.p7c"))
        leaf = Certificate("Leaf", lower, is_authority=False, issuer_url=authority.url("ca.test", "/lower.der"))
        files["/upper.p7c"] = Reply(body=pkcs7.serialize_certificates([upper.certificate], DER))
        files["/lower.der"] = Reply(body=lower.certificate.public_bytes(DER))
        sites = {"x.a.test": SMALL, "y.a.test": SMALL}
        with LoopbackWeb(sites, {"ca.test": "127.0.0.2"}, tls=leaf.server(folder)) as web:
            given = BRISK | {"fetch.ca_file": root.save(folder / "root.pem"), "delay": 0.05} | (choices or {})
            return run_crawl(folder / "crawl", web, given), web, authority


def test_missing_intermediates_are_downloaded_once_and_politely(tmp_path, root):
    stored, _, authority = crawl_without_chain(tmp_path, root, root)
    assert fetched(stored) == ["", "", "1", "1"] and "errors" not in stored.report["counters"]
    assert asked(authority, "ca.test") == ["/lower.der", "/upper.p7c"] and min(gaps(authority, "ca.test")) >= 0.05
    assert len(json_of("audit", "ca.test", "--dir", tmp_path / "crawl")["requests"]) == 2


@pytest.mark.parametrize("fault", ["self-signed", "another root of that name", "no authority"])
def test_a_downloaded_certificate_is_not_trusted_for_itself(tmp_path, root, fault):
    top = {"self-signed": None, "another root of that name": Certificate("Root"), "no authority": root}[fault]
    stored, web, _ = crawl_without_chain(tmp_path, root, top, is_authority=fault != "no authority")
    assert not web.log and {row["last_failure"] for row in stored.rows("hosts")} == {"tls"}


def test_the_guard_stands_before_a_certificate_too(tmp_path, root):
    _, web, authority = crawl_without_chain(
        tmp_path, root, root, {"allow_private": False, "allow_ranges": ["127.1.0.0/16"]}
    )
    assert not web.log and not authority.log


def test_a_sites_own_authority_is_trusted_for_that_site_alone(tmp_path, root):
    tls = Certificate("Leaf", root, is_authority=False).server(tmp_path)
    with LoopbackWeb({"x.a.test": SMALL, "y.a.test": SMALL}, tls=tls) as web:
        run_crawl(tmp_path / "crawl", web, BRISK | {"sites.x.a.test.ca_file": root.save(tmp_path / "root.pem")})
    assert {one.host for one in web.log} == {"x.a.test"}


def answer_by_gnutls(listener, certificate, priority):
    """Serves one request by TLS 1.2, with a DH group of 1,024 bits. OpenSSL cannot play a server without RFC 5746."""
    gnutls, (credentials, group) = ctypes.CDLL(GNUTLS), (ctypes.c_void_p(), ctypes.c_void_p())
    gnutls.gnutls_certificate_allocate_credentials(ctypes.byref(credentials))
    gnutls.gnutls_certificate_set_x509_key_file(credentials, certificate, certificate, 1)
    gnutls.gnutls_dh_params_init(ctypes.byref(group))
    gnutls.gnutls_dh_params_generate2(group, 1024)
    gnutls.gnutls_certificate_set_dh_params(credentials, group)
    for _ in range(2):
        with listener.accept()[0] as connection:
            connection.setblocking(True)
            gnutls.gnutls_init(ctypes.byref(session := ctypes.c_void_p()), 1)
            gnutls.gnutls_priority_set_direct(session, b"NORMAL:-VERS-ALL:+VERS-TLS1.2:" + priority, None)
            gnutls.gnutls_credentials_set(session, 1, credentials)
            gnutls.gnutls_transport_set_int2(session, connection.fileno(), connection.fileno())
            if gnutls.gnutls_handshake(session) == 0:
                gnutls.gnutls_record_recv(session, ctypes.create_string_buffer(4096), ctypes.c_size_t(4096))
                reply = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"
                gnutls.gnutls_record_send(session, reply, ctypes.c_size_t(len(reply)))
                return


@pytest.mark.skipif(not GNUTLS, reason="needs the GnuTLS library")
@pytest.mark.parametrize(
    "priority", [b"%DISABLE_SAFE_RENEGOTIATION", b"-KX-ALL:+DHE-RSA:+RSA:-GROUP-DH-ALL:%SERVER_PRECEDENCE"]
)
def test_a_server_without_rfc_5746_or_with_a_weak_dh(tmp_path, root, priority):
    Certificate("Leaf", root, is_authority=False).server(tmp_path)
    options = {"timeout": 60, "max_bytes": 10, "max_connections": 2, "ca_file": root.save(tmp_path / "root.pem")}
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        closing(HttpClient(user_agent="bot", guard=AddressGuard(allow_private=True), **options)) as client,
    ):
        arguments = listener, bytes(tmp_path / "server.pem"), priority
        threading.Thread(target=answer_by_gnutls, args=arguments, daemon=True).start()
        exchange = client.get(f"https://x.a.test:{listener.getsockname()[1]}/", "127.0.0.1")
    assert (exchange.status, exchange.detail) == (200, "") and "_DHE" not in exchange.cipher


@pytest.mark.parametrize("bare", [None, "127.0.0.9"], ids=["no address", "nothing listens"])
def test_a_bare_name_that_works_only_with_www(tmp_path, bare):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("www.a.test").configure_cert(tls)
    authority.cert_pem.write_to_path(trust := tmp_path / "ca.pem")
    with LoopbackWeb({"www.a.test": SMALL}, bare and {"a.test": bare}, tls=tls) as web:
        seeds = [f"a.test:{web.port}", f"dead.test:{web.port}"]
        stored = run_crawl(tmp_path / "crawl", web, QUICK | {"fetch.ca_file": str(trust)}, seeds)
        page = json_of("inspect", seeds[0], "--delay", 0, "--set", f"fetch.ca_file={trust}", *loopback_flags(web))
    assert fetched(stored) == ["", "1"] and page["url"] == web.url("www.a.test")
    assert "www.dead.test" not in {row["host"] for row in stored.rows("urls")}


def test_a_bare_name_is_tried_over_https_at_its_second_address(tmp_path, root, monkeypatch):
    answer = nameserver.answer

    def with_a_dead_address(packet, question, addresses):
        dead, live = (answer(packet, question, {"x.a.test": one}) for one in ("127.0.0.9", addresses["x.a.test"]))
        return (
            dead[:7] + b"\2" + dead[8:] + live[-16:] if question.asks_for_ipv4 and question.name == "x.a.test" else dead
        )

    monkeypatch.setattr(nameserver, "answer", with_a_dead_address)
    trust = root.save(tmp_path / "root.pem")
    with LoopbackWeb({"x.a.test": SMALL}, tls=Certificate("Leaf", root, is_authority=False).server(tmp_path)) as web:
        stored = run_crawl(tmp_path / "crawl", web, QUICK | {"fetch.ca_file": trust}, [f"x.a.test:{web.port}"])
        flags = ["--delay", 0, "--set", f"fetch.ca_file={trust}", *loopback_flags(web)]
        assert json_of("inspect", f"x.a.test:{web.port}", *flags)["url"] == web.url("x.a.test")
    assert set(stored.urls()) == {web.url("x.a.test"), web.url("x.a.test", "/1")}


def test_tdmrep_is_read_once_unless_the_crawl_may_go_anywhere(tmp_path):
    sites = {"a.test": SMALL, "b.test": static_site({"/robots.txt": text("User-agent: *\nDisallow: /.well")}, SMALL)}
    with LoopbackWeb(sites) as web:
        run_crawl(tmp_path / "1", web, BRISK | {"discovery.tdmrep": None, "fetch.follow": False})
        assert (asked(web, "a.test"), asked(web, "b.test")) == (["/.well-known/tdmrep.json", "/", "/1"], ["/", "/1"])
        web.log.clear()
        run_crawl(tmp_path / "2", web, BRISK | {"discovery.tdmrep": None, "scope": "any", "contact": "me@a.test"})
        assert asked(web, "a.test") == ["/", "/1"]
