import subprocess
import sys

import pytest

from warcmill.urls import host_key, is_address, parse_host, registered_domain


@pytest.mark.parametrize(
    ("host", "key", "domain"),
    [
        ("www.shop.co.uk", "uk.co.shop.www", "shop.co.uk"),
        ("a.me.github.io", "io.github.me.a", "me.github.io"),
        ("a.b.xn--55qx5d.cn", "cn.xn--55qx5d.b.a", "b.xn--55qx5d.cn"),
        ("1.a.test", "test.a.1", "a.test"),
        ("co.uk", "uk.co", "co.uk"),
        ("localhost", "localhost", "localhost"),
    ],
)
def test_names(host, key, domain):
    assert (is_address(host), host_key(host), registered_domain(host)) == (False, key, domain)


@pytest.mark.parametrize("host", ["127.0.0.1", "[::1]"])
def test_an_address_is_its_own_key_and_domain(host):
    assert (is_address(host), host_key(host), registered_domain(host)) == (True, host, host)


@pytest.mark.parametrize(
    ("text", "host"),
    [
        (" A.Test. ", "a.test"),
        ("HTTPS://Bücher.test:8443/x?y", "xn--bcher-kva.test"),
        ("a.test:81/x", "a.test"),
        ("0:0::1", "[::1]"),
        ("[::1]:81", "[::1]"),
        *[(junk, None) for junk in ["", "a b", "*.a.test", "a.test,b.test", "ftp://a.test", "a..test"]],
    ],
)
def test_a_persons_spelling(text, host):
    assert parse_host(text) == host


def test_importing_loads_no_slow_library():
    code = (
        "import sys, warcmill.parse.seeds; print({'ada_url', 'openpyxl', 'publicsuffixlist', 'regex'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
