"""The trusted certificates, and the names that WARC gives to what a handshake agreed on."""

import ctypes
import re
import ssl
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import certifi
import pycurl

from warcmill.errors import UsageError

# pycurl has no call that tells the version and the cipher; libcurl's log does.
_AGREED = re.compile(rb"SSL connection using TLSv(1(?:\.[0-9])?) / ([-\w]+)")
_OPENSSL_NAME = re.compile(r"(?:(\w*DHE-\w+)-)?(?:AES(128|256)(-GCM)?|(CHACHA20-POLY1305))(?:-(SHA\d*))?")


class Handshake(NamedTuple):
    """The protocol version and cipher that a TLS handshake agreed on."""

    protocol: str
    cipher: str


def trusted_certificates(ca_file: str | None) -> str:
    """The path of the certificates to trust: the user's file, checked, or else certifi's."""
    if ca_file is None:
        return certifi.where()
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(ca_file)
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read certificates from {ca_file!r}: {error}. Name a PEM file in ca_file.") from None
    return ca_file


@cache
def allow_servers_without_rfc_5746() -> None:
    """Has libcurl connect to servers that lack the renegotiation extension, as browsers do.

    libcurl has no option for it, and pycurl's build of it reads no OpenSSL configuration, so we load one ourselves.
    A pycurl that shares Python's OpenSSL is left alone, since the setting would hold for S3 too.
    """
    with suppress(OSError, AttributeError, KeyError):
        names = "_ssl", getattr(pycurl, "_pycurl", pycurl).__name__
        of_python, of_curl = (ctypes.CDLL(getattr(sys.modules[name], "__file__", None)) for name in names)
        if _address(of_curl, "CONF_modules_load_file") != _address(of_python, "CONF_modules_load_file"):
            of_curl.OPENSSL_load_builtin_modules()
            of_curl.CONF_modules_load_file(bytes(Path(__file__).with_name("openssl.cnf")), None, ctypes.c_ulong(0))


def _address(library: ctypes.CDLL, name: str) -> int | None:
    return ctypes.cast(getattr(library, name), ctypes.c_void_p).value if hasattr(library, name) else None


def read_handshake(log_line: bytes) -> Handshake | None:
    """Reads what was agreed from a line of libcurl's log."""
    match = _AGREED.match(log_line)
    return Handshake("tls/" + match[1].decode(), iana_cipher_name(match[2].decode())) if match else None


def iana_cipher_name(name: str) -> str:
    """The IANA name of a cipher suite that OpenSSL names, or "" if we cannot translate it."""
    match = _OPENSSL_NAME.fullmatch(name)
    if match is None:
        return name if name.startswith("TLS_") else ""
    key_exchange, bits, gcm, chacha, digest = match.groups()
    cipher = chacha or f"AES_{bits}_{'GCM' if gcm else 'CBC'}"
    return f"TLS_{key_exchange or 'RSA'}_WITH_{cipher}_{digest or 'SHA256'}".replace("-", "_")
